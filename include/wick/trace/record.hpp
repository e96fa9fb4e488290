// Tracing one method: choosing it, calling it on symbolic arguments, and checking that it left the module's type alone.
#pragma once

#include <wick/module/call.hpp>
#include <wick/trace/overloads.hpp>
#include <wick/trace/signature.hpp>

namespace wick {
namespace detail {

/// A method by name, with a spec for each argument.
template <Literal Name, class... Specs>
struct MethodRequest {
  Pack<Specs...> specs;
};

template <class T>
inline constexpr bool is_request = false;
template <Literal Name, class... Specs>
inline constexpr bool is_request<MethodRequest<Name, Specs...>> = true;

/// What `trace(module, arguments...)` asks for: one request, or else `forward` with those specs.
template <class... Arguments>
constexpr auto request_for(const Arguments&... arguments) {
  if constexpr (sizeof...(Arguments) == 1 && (is_request<Arguments> && ...)) return (arguments, ...);
  else
    return MethodRequest<"forward", std::decay_t<const Arguments>...>{
        make_pack(static_cast<const std::decay_t<const Arguments>&>(arguments)...)};
}

template <class M>
concept HasOneForward = requires { &M::forward; };

/// The parameters of `forward` or of a function, if it is no template and has no overloads.
template <class M, class... Specs>
constexpr auto own_parameters() {
  if constexpr (HasOneForward<M>) return ParametersOf<decltype(&M::forward)>{};
  else if constexpr (FunctionPointer<M>) return ParametersOf<M>{};
  else if constexpr (!Module<M> && requires { &M::operator(); }) return ParametersOf<decltype(&M::operator())>{};
  else return mp::mp_list<Deduced<Specs>...>{};
}

// The compiler prints the arguments of a constraint that fails, so this names the method.
template <Literal Method, bool Holds>
concept method_is_listed_in_WICK_MODULE_as_method_or_overload = Holds;

/// Calls `invoke` with symbolic arguments, notes what it takes and gives, and returns the leaves of its result.
template <class... Parameters, class Invoke>
constexpr Leaves call_on(Ir& ir, const Text& schema, std::tuple<Parameters...> arguments, Invoke invoke) {
  using Result = decltype(std::apply(invoke, arguments));
  ir.method.schema = store_text(ir.characters, schema.view());
  ClassLister{ir}.add_all(mp::mp_list<Parameters..., Result>{});
  Leaves results;
  if constexpr (std::is_void_v<Result>) {
    std::apply(invoke, arguments);
  } else {
    const Result result = std::apply(invoke, arguments);
    results.add(result);
    name_outputs(ir, Text{}.write("output"), result);
  }
  return results;
}

/// Argument `Index` of a declared method, from its spec or else from its default.
template <class Method, std::size_t Index, class P, class... Specs>
constexpr P declared_argument(InputBuilder& inputs, const Pack<Specs...>& specs) {
  if constexpr (!has_default<Method, Index>()) {
    return inputs.argument<P>(item_of<Index>(specs));
  } else {
    const auto fallback = std::get<Index>(declared_arguments<Method>()).fallback;
    if constexpr (Index < sizeof...(Specs)) return inputs.argument<P>(item_of<Index>(specs), fallback);
    else return inputs.omitted<P>(fallback);
  }
}

template <class Method, class M, class... Specs, class... Parameters>
constexpr Leaves call_declared(Tracer& tracer, M& module, const Pack<Specs...>& specs, mp::mp_list<Parameters...>) {
  const auto& name = compiled_name<M, Method>();
  tracer.ir().frames[0].method = name.letters;
  InputBuilder inputs{tracer, argument_names<Method>()};
  auto placeholders = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::tuple<Parameters...>{declared_argument<Method, Index, Parameters>(inputs, specs)...};
  }(std::index_sequence_for<Parameters...>{});
  return call_on(tracer.ir(), schema_of<Method>(name.view()), std::move(placeholders), [&](auto&... arguments) {
    if constexpr (Method::name.view() == "forward") return hooked_forward(module, arguments...);
    else return (module.*Method::pointer)(arguments...);
  });
}

/// Calls a `forward` that is not listed, or a function.
template <class M, class... Specs, class... Parameters>
constexpr Leaves call_unlisted(Tracer& tracer, M& module, const Pack<Specs...>& specs, mp::mp_list<Parameters...>) {
  InputBuilder inputs{tracer, {}};
  auto placeholders = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::tuple<Parameters...>{inputs.argument<Parameters>(item_of<Index>(specs))...};
  }(std::index_sequence_for<Specs...>{});
  const auto invoke = [&](auto&... arguments) {
    if constexpr (Module<M>) return hooked_forward(module, arguments...);
    else return module(arguments...);
  };
  using Result = decltype(std::apply(invoke, placeholders));
  return call_on(tracer.ir(), schema_of<Result (*)(Parameters...)>("forward"), std::move(placeholders), invoke);
}

template <class M, class... Parameters>
constexpr bool is_callable_with(mp::mp_list<Parameters...>) {
  if constexpr (Module<M>) return requires(M& module, Parameters&... arguments) { module.forward(arguments...); };
  else return std::is_invocable_v<M&, Parameters&...>;
}

template <class M, Literal Name, class... Specs>
constexpr auto missed_overloads(std::type_identity<MethodRequest<Name, Specs...>>) {
  using Declared = decltype(declared_methods<M, Name>());
  constexpr bool is_overloaded = mp::mp_any_of_q<Declared, IsKind<ItemKind::overload>>::value;
  return mp::mp_if_c<is_overloaded && mp::mp_none_of_q<Declared, Takes<Specs...>>::value, Declared, mp::mp_list<>>{};
}

/// The overloads that a request names, if none of them takes its specs.
template <class M, class Request>
using MissedOverloads = decltype(missed_overloads<M>(std::type_identity<Request>{}));

/// Whether a `forward` that is not listed, or a function, takes the specs.
template <class M, class... Specs>
constexpr bool unlisted_takes() {
  using Own = decltype(own_parameters<M, Specs...>());
  if constexpr (describe_leading<Own, Specs...>()) return is_callable_with<M>(mp::mp_take_c<Own, sizeof...(Specs)>{});
  else return false;
}

/// A compile error unless the method exists and takes the specs. The callers that users see ask first, since each
/// function on the way adds three lines to the error.
template <class M, Literal Name, class... Specs>
constexpr bool require_specs(std::type_identity<MethodRequest<Name, Specs...>>) {
  using Declared = decltype(declared_methods<M, Name>());
  if constexpr (mp::mp_any_of_q<Declared, Takes<Specs...>>::value) {
    return true;
  } else if constexpr (!mp::mp_empty<MissedOverloads<M, MethodRequest<Name, Specs...>>>::value) {
    reject_specs<candidates<M>(Declared{})>();
    return false;
  } else if constexpr (Name.view() != "forward" && mp::mp_empty<Declared>::value) {
    static_assert(method_is_listed_in_WICK_MODULE_as_method_or_overload<Name, false>,
                  "there is no such method: list it in WICK_MODULE as method(name) or overload(name, Signature)");
    return false;
  } else if constexpr (Name.view() == "forward" && unlisted_takes<M, Specs...>()) {
    return true;
  } else {
    static_assert(!std::is_same_v<M, M>,
                  "a spec is missing or does not fit: give one for each argument of the method, such as "
                  "wick::spec<float, 1, 64> or an example for a tensor, and a number for a number");
    return false;
  }
}

template <class M, Literal Name, class... Specs>
constexpr Leaves call_request(Tracer& tracer, M& module, const MethodRequest<Name, Specs...>& request) {
  using Fitting = mp::mp_filter_q<Takes<Specs...>, decltype(declared_methods<M, Name>())>;
  if constexpr (!mp::mp_empty<Fitting>::value) {
    using Method = Closest<Fitting, Specs...>;
    return call_declared<Method>(tracer, module, request.specs, ParametersOf<decltype(Method::pointer)>{});
  } else {
    using Own = decltype(own_parameters<M, Specs...>());
    return call_unlisted(tracer, module, request.specs, mp::mp_take_c<Own, sizeof...(Specs)>{});
  }
}

/// A change to anything but a slot would happen once, while tracing, and never when the program runs.
constexpr void check_unchanged(Tracer& tracer, const ConcreteType& after) {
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

/// Of the bytes of a mutable lambda or another function object, which has no members to compare.
template <class F>
constexpr std::uint64_t hash_of_captures([[maybe_unused]] const F& function) {
  if constexpr (!Module<F> && std::is_class_v<F> && !std::is_empty_v<F>) {
    if (!std::is_constant_evaluated()) return hash_text({reinterpret_cast<const char*>(&function), sizeof function});
  }
  return 0;
}

constexpr void finish(Tracer& tracer, const Leaves& results) {
  Pool<Value> values;
  for (const Tensor& tensor : results.tensors) values.push(tracer.value_of(tensor, {"return"}));
  if (tracer.has_failed()) return tracer.fail({}, "");
  tracer.ir().output_layout = results.layout;
  tracer.recorder.finish(values);
}

/// What can be traced: a module, a function or a lambda.
template <class M>
constexpr bool require_traceable() {
  if constexpr (FunctionPointer<M> || (std::is_class_v<M> && !Module<M> && !HasOneForward<M>)) return true;
  else return require_module<M>();
}

struct Recording {
  Ir ir;
  Text error;  ///< Only in constant evaluation.
};

/// Traces `module`, which is the tracer's own copy.
template <class M, Literal Name, class... Specs>
constexpr Recording record(M& module, const MethodRequest<Name, Specs...>& request, Link& link) {
  if constexpr (!require_traceable<M>()) {
    return {};
  } else if constexpr (require_specs<M>(std::type_identity<MethodRequest<Name, Specs...>>{})) {
    Tracer tracer{tree_of(module), Name.letters, link};
    const std::uint64_t captures = hash_of_captures(module);
    const Leaves results = call_request(tracer, module, request);
    if (hash_of_captures(module) != captures)
      tracer.fail({},
                  "the function changes what it has captured, which a graph cannot record; make it a module, with a "
                  "wick::State or a wick::Attribute");
    check_unchanged(tracer, tree_of(module).type);
    finish(tracer, results);
    return {std::move(tracer.ir()), tracer.error()};
  } else {
    return {};
  }
}

}  // namespace detail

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

}  // namespace wick
