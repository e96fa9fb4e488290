// Calls that are not traced through: each is one `call_method` node, and an effect.
#pragma once

#include <wick/module/any_module.hpp>
#include <wick/trace/regions.hpp>

namespace wick {
namespace detail {

/// `results` may hold symbolic sizes, and labelled dimensions of which only the bound is known.
constexpr Pool<Tensor> record_call(GraphTracer& tracer, int member, std::string_view name, const Pool<Value>& operands,
                                   const Pool<i64>& attributes, const Types& results, const Origin& origin) {
  if (tracer.has_failed()) return Pool<Tensor>{results.size(), tracer.poison()};
  Ir& ir = tracer.ir();
  const Node node = tracer.recorder.append({.kind = NodeKind::call_method,
                                            .target = member,
                                            .name = store_text(ir.characters, name),
                                            .frame = tracer.frame(),
                                            .origin = origin});
  for (const Value operand : operands) ir.add_operand(node, operand);
  for (const i64 word : attributes) ir.add_attribute(node, word);
  Pool<Tensor> tensors;
  for (const Type& type : results) tensors.push(tracer.add_result(node, tracer.with_unknown_sizes(type)));
  tracer.recorder.order_as_effect(node);
  if (!std::is_constant_evaluated() && context.observer) {
    Pool<Tensor> given;
    for (const Value operand : operands)
      given.push(tracer.tensor_for(operand, tracer.with_unknown_sizes(ir.type(operand))));
    context.observer->left("the call of ", name, given, tensors, origin.where);
  }
  return tensors;
}

/// A call of an erased member, while it is being recorded.
struct MemberCall {
  ModuleScope scope;
  int member;

  MemberCall(GraphTracer& tracer, const ErasedMember& receiver, std::uint64_t class_id, const char* method,
             const Origin& origin)
      : scope{tracer, &receiver, class_id, method}, member{tracer.receiver_at(&receiver, class_id, origin)} {}
};

/// What a call of C++ shares with the program: it is given their values, and unless it is const it gives them back.
constexpr bool is_shared_with_host(MemberKind kind) { return has_slot(kind) && kind != MemberKind::parameter; }

/// The types of the tensors that a method gives.
struct Returns {
  Types types;
};

template <class T>
struct SymbolicLeaf : std::conditional<Arithmetic<T>, Scalar, T> {};
/// `T` with a `Scalar` for each C++ number.
template <class T>
using Symbolic = Mapped<SymbolicLeaf, T>;

/// The type that a call records for a number among its results.
template <class T>
constexpr Type number_type() {
  if constexpr (Arithmetic<T>) return {Number{T{}}.dtype};
  else return {DType::f64};
}

/// A `Scalar` that a method gives is recorded as a real, whatever it holds.
inline Tensor as_declared(const Tensor& result, const Type& declared) {
  return declared == Type{DType::f64} && result.dim() == 0 ? cast(result, DType::f64, {}) : result;
}

/// What `body` gives, or false with the cause in `error` if it throws.
template <class Body>
bool report_exceptions(Text& error, Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& exception) {
    error << exception.what();
  } catch (...) {
    error << "it threw an exception";
  }
  return false;
}

/// The type of each leaf of a `Result`. A tensor has the next type that was declared, or else the first operand's.
template <class Result>
constexpr Types result_types(const Leaves& arguments, const Returns& declared, const Origin& origin) {
  Types types;
  if constexpr (!std::is_void_v<Result>) {
    int next = 0;
    const auto add = [&]<class Leaf>(const Leaf&) {
      if constexpr (!TensorLike<Leaf>) types.push(number_type<Leaf>());
      else if (next < declared.types.size()) types.push(declared.types[next++]);
      else if (next == 0 && !arguments.tensors.empty()) types.push(content_of(arguments.tensors[0]).type);
      else reject(Symbol{}, origin, "the type of a result is unknown: end the call with wick::returns(spec, ...)");
    };
    for_each_leaf(Result{}, add, [&](int) {
      reject(Symbol{}, origin, "a result that is not traced cannot hold a vector or an optional");
    });
  }
  return types;
}

/// Its attributes are whether it writes the shared slots, and then the layout of the arguments.
WICK_LAZY constexpr Pool<Tensor> record_host_call(GraphTracer& tracer, int member, const Leaves& arguments,
                                                  Types results, bool writes, const Origin& origin) {
  if (tracer.has_failed()) return Pool<Tensor>{results.size(), tracer.poison()};
  const int own_results = results.size();
  Pool<Value> operands = tracer.values_of(arguments.tensors, origin);
  Pool<int> written;
  const Pool<MemberRecord>& members = tracer.ir().module.members;
  for (int slot = member; slot < members[member].end; ++slot) {
    if (!is_shared_with_host(members[slot].kind)) continue;
    operands.push(tracer.recorder.read(slot));
    if (writes) results.push(members[written[written.push(slot)]].type);
  }
  Pool<i64> attributes{1, writes};
  for (const int length : arguments.layout) attributes.push(length);
  Pool<Tensor> tensors = record_call(tracer, member, origin.operation, operands, attributes, results, origin);
  for (int index = 0; index < written.size() && !tracer.has_failed(); ++index)
    tracer.recorder.write(
        {.kind = NodeKind::set_attr, .target = written[index], .frame = tracer.frame(), .origin = origin},
        tracer.value_of(tensors[own_results + index], origin), true);
  tensors.resize(own_results);
  return tensors;
}

WICK_LAZY constexpr Pool<Tensor> record_unused_call(GraphTracer& tracer, const Types& results, const Origin& origin) {
  tracer.check(tensor_of(false, DType::boolean, origin.where), Op::check, {},
               Text{}.write("the method ", origin.operation, " is listed as unused and must not be reached").view(),
               origin.where);
  Pool<Tensor> tensors;
  for (const Type& type : results) {
    Sizes sizes;
    for (const i64 size : type.shape) {
      const std::optional<Size> known = tracer.rebuild(size);
      if (known) sizes.push(*known);
      else sizes.push(tracer.sizes.bounds(size).high);
    }
    tensors.push(tracer.lift(zeros(sizes, type.dtype, origin.where)));
  }
  return tensors;
}

template <class Method, class M>
constexpr auto call_untraced(M& module, const Leaves& arguments, const Returns& declared, Location where) {
  using Entry = EntryOf<Method>;
  const Origin origin{Method::name.letters, where};
  const ModuleScope scope{module, Method::name.letters, where, arguments};
  Leaves results;
  if (Handler* handler = scope.tracer()) {
    auto& tracer = static_cast<GraphTracer&>(*handler);
    const Types types = result_types<typename Entry::Result>(arguments, declared, origin);
    if constexpr (Method::kind == ItemKind::unused) results.tensors = record_unused_call(tracer, types, origin);
    else
      results.tensors = record_host_call(tracer, tracer.receiver_at(&module, type_id<std::remove_const_t<M>>, origin),
                                         arguments, types, !Entry::is_const, origin);
  } else if (const std::optional<Leaves> given = Entry::call(module, arguments)) {
    results = *given;
    if (context.observer)
      context.observer->left("the call of ", origin.operation, arguments.tensors, results.tensors, where);
  } else {
    raise_at(origin, "the arguments do not fit its parameters");
  }
  return LeafReader{results, where}.read<Symbolic<typename Entry::Result>>();
}

template <Literal Method, bool Holds>
concept method_is_listed_in_WICK_MODULE_as_host_or_unused_or_else_call_it_directly = Holds;
template <Literal Method, bool Holds>
concept method_takes_and_gives_only_tensors_and_numbers_and_gets_every_argument = Holds;

}  // namespace detail

/// The last argument of a call that is not traced: a spec or an example for each tensor that it gives.
template <class... Specs>
constexpr detail::Returns returns(const Specs&... specs) {
  detail::Returns declared;
  const auto add = [&]<class S>(const S& given) {
    if constexpr (detail::TensorLike<S>) {
      declared.types.push(detail::content_of(given).type);
    } else {
      const Spec spec = given;
      detail::Type type{spec.dtype, spec.shape()};
      for (int dim = 0; dim < type.shape.rank; ++dim)
        if (spec.dimensions.list[dim].is_dynamic()) type.set_label(dim, detail::Type::unnamed);
      declared.types.push(type);
    }
  };
  (add(specs), ...);
  return declared;
}

/// Calls a method that is listed as `host` or `unused`: `wick::call<"log">(*this, x)`. A plain C++ call cannot be
/// intercepted, and so is traced through.
///
/// Eagerly the method just runs. A program calls a `host` method in C++, on the instance's own copy of the module, and
/// fails if it reaches an `unused` one. A number comes back as a `Scalar`. A tensor must have the type of the first
/// argument, unless the call ends with `wick::returns(...)`.
template <detail::Literal Name, Module M, class... Arguments>
constexpr auto call(M& module, const Arguments&... arguments) {
  namespace mp = detail::mp;
  using Listed =
      mp::mp_filter_q<detail::IsNamed<Name>, detail::Items<M, detail::ItemKind::host, detail::ItemKind::unused>>;
  static_assert(
      detail::method_is_listed_in_WICK_MODULE_as_host_or_unused_or_else_call_it_directly<Name,
                                                                                         !mp::mp_empty<Listed>::value>);
  if constexpr (!mp::mp_empty<Listed>::value) {
    using Entry = detail::EntryOf<mp::mp_front<Listed>>;
    constexpr std::size_t count =
        sizeof...(Arguments) - mp::mp_count<mp::mp_list<Arguments...>, detail::Returns>::value;
    constexpr bool fits = Entry::is_callable && count == mp::mp_size<typename Entry::Parameters>::value;
    static_assert(detail::method_takes_and_gives_only_tensors_and_numbers_and_gets_every_argument<Name, fits>);
    if constexpr (fits) {
      detail::Leaves leaves;
      detail::Returns declared;
      [[maybe_unused]] const auto add = [&]<class T>(const T& argument) {
        if constexpr (std::is_same_v<T, detail::Returns>) declared = argument;
        else leaves.add(argument);
      };
      (add(arguments), ...);
      return detail::call_untraced<mp::mp_front<Listed>>(module, leaves, declared, {});
    }
  }
}

}  // namespace wick
