// Tracing one method: calling it on symbolic arguments, keeping the names of its results and structs, and checking that
// it left the module's type alone.
#pragma once

#include <wick/graph/ir.hpp>
#include <wick/module/call.hpp>
#include <wick/module/schema.hpp>
#include <wick/trace/overloads.hpp>

namespace wick {

/// Asks for the method `Name`, with a spec for each argument: `compile(net, method<"encode">(spec<float, 1, 64>))`.
///
/// A tensor takes a spec or an example. A `Scalar` takes a number of the right kind and stays symbolic, and so does a
/// `Size` that is given a `wick::dim`. A C++ number is fixed at the value given. Nested arguments take nested specs.
/// An argument with a default needs no spec. The specs choose among overloads, and `"f__1"` names one.
template <detail::Literal Name, class... Specs>
constexpr auto method(const Specs&... specs) {
  return detail::MethodRequest<Name, std::decay_t<const Specs>...>{
      detail::make_pack(static_cast<const std::decay_t<const Specs>&>(specs)...)};
}

namespace detail {

template <class T>
inline constexpr bool is_request = false;
template <Literal Name, class... Specs>
inline constexpr bool is_request<MethodRequest<Name, Specs...>> = true;

/// What `trace(module, arguments...)` asks for: one request, or else `forward` with those specs.
template <class... Arguments>
constexpr auto request_for(const Arguments&... arguments) {
  if constexpr (sizeof...(Arguments) == 1 && (is_request<Arguments> && ...)) return (arguments, ...);
  else return wick::method<"forward">(arguments...);
}

/// Names each leaf of `value` by its path, which starts with `name`.
template <class T>
constexpr void name_outputs(Ir& ir, const Text& name, const T& value) {
  if constexpr (TensorLike<T> || ScalarLike<T>) {
    ir.output_names.push(store_text(ir.characters, name.view()));
  } else if constexpr (Optional<T>) {
    if (value) name_outputs(ir, name, *value);
  } else if constexpr (HasParts<T>) {
    for_each_part(value, [&](auto suffix, const auto& part) { name_outputs(ir, Text{name}.write('.', suffix), part); });
  }
}

/// Adds each reflected struct in `T` to the graph's classes, in the order in which they are met. `listed` has the full
/// names of those that are there.
template <class T>
constexpr void list_classes(Ir& ir, Pool<std::string_view>& listed) {
  all_leaf_types<T>([&]<class Leaf>(std::type_identity<Leaf>) {
    if constexpr (!std::is_same_v<Leaf, std::remove_cvref_t<Leaf>>) {
      list_classes<std::remove_cvref_t<Leaf>>(ir, listed);
    } else if constexpr (Record<Leaf>) {
      if (ranges::count(listed, type_name<Leaf>.view()) != 0) return true;
      listed.push(type_name<Leaf>.view());
      const Leaf record{};
      const int first = ir.field_names.size();
      for_each_field(record,
                     [&](const char* name, const auto&) { ir.field_names.push(store_text(ir.characters, name)); });
      ir.classes.push({store_text(ir.characters, unqualified_name<Leaf>()), {first, ir.field_names.size() - first}});
      for_each_field(record, [&]<class Field>(const char*, const Field&) { list_classes<Field>(ir, listed); });
    }
    return true;
  });
}

/// Calls a method with symbolic arguments, notes what it takes and returns, and returns the leaves of its result.
template <class Method, class M, class... Specs, std::size_t... Index>
constexpr Leaves call_on_placeholders(GraphTracer& tracer, M& module, [[maybe_unused]] const Pack<Specs...>& specs,
                                      std::index_sequence<Index...>) {
  [[maybe_unused]] InputBuilder inputs{tracer};
  mp::mp_rename<MethodParameters<Method>, hana::basic_tuple> arguments{inputs.argument_of<Method, Index>(specs)...};
  const auto call = [&] { return call_method<Method::name, Method::pointer>(module, hana::at_c<Index>(arguments)...); };
  Ir& ir = tracer.ir();
  ir.method.schema = store_text(ir.characters, schema_of<Method>(ir.frames[0].method).view());
  Pool<std::string_view> listed;
  list_classes<mp::mp_list<MethodParameters<Method>, decltype(call())>>(ir, listed);
  Leaves results;
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
  } else {
    const auto result = call();
    results.add(result);
    name_outputs(ir, Text{}.write("output"), result);
  }
  return results;
}

/// A change to anything but a slot would happen once, while tracing, and never when the program runs.
constexpr void check_unchanged(GraphTracer& tracer, const ConcreteType& after) {
  const ConcreteType& before = tracer.ir().module;
  const int member = before.first_difference(after);
  if (member < 0) {
    Text cause = first_ignored_difference(before, after, true);
    if (cause.empty()) return;
    cause << ": the method changes this ignored member, which a graph cannot record; keep a tensor that changes in a "
             "wick::State, and a number in a wick::Attribute";
    return tracer.fail({}, cause.view());
  }
  const MemberRecord& record = before.members[member];
  Text cause;
  cause.write(before.path(member), ": the method changes this member from ", before.describe(member), " to ",
              after.describe(member), ", which a graph cannot record; ");
  const bool is_number = record.kind == MemberKind::constant && record.form == MemberRecord::Form::number;
  tracer.fail({}, (cause << (is_number ? "make it a wick::Attribute" : "keep what changes in a wick::State")).view());
}

/// Swapping or moving a container also changes a module, but assigns none of its members.
constexpr void check_unchanged(GraphTracer& tracer, const Tree& after) {
  check_unchanged(tracer, after.type);
  if (tracer.has_failed()) return;
  if (const int member = tracer.first_replaced(after); member >= 0)
    tracer.fail({}, (after.type.path(member) << ": the method moves or replaces this member, which a graph cannot "
                                                "record; assign each tensor instead of what holds it")
                        .view());
}

/// Of the bytes of a mutable lambda or another function object, which has no members to compare.
template <class F>
constexpr std::uint64_t hash_of_captures([[maybe_unused]] const F& function) {
  if constexpr (!Module<F> && std::is_class_v<F> && !std::is_empty_v<F>) {
    if (!std::is_constant_evaluated()) return hash_text({reinterpret_cast<const char*>(&function), sizeof function});
  }
  return 0;
}

constexpr void finish(GraphTracer& tracer, const Leaves& results) {
  const Pool<Value> values = tracer.values_of(results.tensors, {"return"});
  if (tracer.has_failed()) return tracer.fail({}, "");
  tracer.ir().output_layout = results.layout;
  tracer.recorder.finish(values);
}

struct Recording {
  Ir ir;
  Text error;  ///< Only in constant evaluation.
};

/// Traces `module`, which is the tracer's own copy. `Method` is what `choose_method` returned.
template <class Method, class M, class... Specs>
constexpr Recording record(M& module, const Pack<Specs...>& specs, GroupRecorder* groups, Link* link = nullptr) {
  if constexpr (std::is_void_v<Method>) {
    return {};
  } else {
    GraphTracer tracer{tree_of(module), compiled_name<M, Method>().letters, link};
    tracer.groups = groups;
    // Not const, or a new compiler would take the hash that constant evaluation gives.
    std::uint64_t captures = hash_of_captures(module);
    const Leaves results = call_on_placeholders<Method>(tracer, module, specs, ParameterIndices<Method>{});
    if (hash_of_captures(module) != captures)
      tracer.fail({},
                  "the function changes what it has captured, which a graph cannot record; make it a module, with a "
                  "wick::State or a wick::Attribute");
    check_unchanged(tracer, tree_of(module));
    finish(tracer, results);
    return {std::move(tracer.ir()), tracer.error()};
  }
}

}  // namespace detail
}  // namespace wick
