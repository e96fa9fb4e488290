// Tracing one method: choosing it, calling it on symbolic arguments, and checking that it left the module's type alone.
#pragma once

#include <wick/module/call.hpp>
#include <wick/trace/inputs.hpp>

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

template <class Parameters, class... Specs>
constexpr bool describe_leading() {
  if constexpr (sizeof...(Specs) > mp::mp_size<Parameters>::value) {
    return false;
  } else {
    return []<class... Leading>(mp::mp_list<Leading...>) {
      return (describes<Leading, Specs>() && ...);
    }(mp::mp_take_c<Parameters, sizeof...(Specs)>{});
  }
}

template <class... Specs>
struct Takes {
  template <class Method>
  using fn = mp::mp_bool<sizeof...(Specs) >= required_arguments<Method> &&
                         describe_leading<ParametersOf<decltype(Method::pointer)>, Specs...>()>;
};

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

// The compiler prints the arguments of a constraint that fails, so these name the method.
template <Literal Method, bool Holds>
concept method_is_listed_in_WICK_MODULE_as_method_or_overload = Holds;  // NOLINT(readability-identifier-naming)
template <Literal Method, class Specs, bool Holds>
concept there_is_one_spec_for_each_argument_and_it_fits_its_type = Holds;

/// Calls `invoke` with symbolic arguments of the types `Parameters`, and gives the leaves of its result.
template <class... Parameters, class... Specs, class Invoke>
constexpr Leaves call_on_placeholders(Tracer& tracer, Pool<const char*> names, mp::mp_list<Parameters...>,
                                      const Pack<Specs...>& specs, Invoke invoke) {
  InputBuilder inputs{tracer, std::move(names)};
  auto arguments = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::tuple<Parameters...>{inputs.argument<Parameters>(item_of<Index>(specs))...};
  }(std::index_sequence_for<Specs...>{});
  Leaves results;
  if constexpr (std::is_void_v<decltype(std::apply(invoke, arguments))>) std::apply(invoke, arguments);
  else results.add(std::apply(invoke, arguments));
  return results;
}

/// Calls a declared method, with the declared defaults for the arguments that are left out.
template <class Method, class M, class... Arguments>
constexpr auto call_declared(M& module, Arguments&... arguments) {
  using Parameters = ParametersOf<decltype(Method::pointer)>;
  if constexpr (sizeof...(Arguments) < mp::mp_size<Parameters>::value) {
    mp::mp_at_c<Parameters, sizeof...(Arguments)> next(
        std::get<sizeof...(Arguments)>(declared_arguments<Method>()).fallback);
    return call_declared<Method>(module, arguments..., next);
  } else if constexpr (Method::name.view() == "forward") {
    return hooked_forward(module, arguments...);
  } else {
    return (module.*Method::pointer)(arguments...);
  }
}

template <class M, Literal Name>
constexpr auto declared_methods() {
  if constexpr (Module<M>) return MethodsNamed<M, Name>{};
  else return mp::mp_list<>{};
}

template <class M, class... Parameters>
constexpr bool is_callable_with(mp::mp_list<Parameters...>) {
  if constexpr (Module<M>) return requires(M& module, Parameters&... arguments) { module.forward(arguments...); };
  else return std::is_invocable_v<M&, Parameters&...>;
}

template <class M, Literal Name, class... Specs>
constexpr Leaves call_request(Tracer& tracer, M& module, const MethodRequest<Name, Specs...>& request) {
  using Declared = decltype(declared_methods<M, Name>());
  using Fitting = mp::mp_filter_q<Takes<Specs...>, Declared>;
  using Own = decltype(own_parameters<M, Specs...>());
  constexpr std::size_t count = sizeof...(Specs);
  if constexpr (!mp::mp_empty<Fitting>::value) {
    using Method = mp::mp_front<Fitting>;
    return call_on_placeholders(tracer, argument_names<Method>(),
                                mp::mp_take_c<ParametersOf<decltype(Method::pointer)>, count>{}, request.specs,
                                [&](auto&... arguments) { return call_declared<Method>(module, arguments...); });
  } else if constexpr (Name.view() != "forward" || !describe_leading<Own, Specs...>()) {
    constexpr bool exists = Name.view() == "forward" || !mp::mp_empty<Declared>::value;
    static_assert(method_is_listed_in_WICK_MODULE_as_method_or_overload<Name, exists>);
    static_assert(there_is_one_spec_for_each_argument_and_it_fits_its_type<Name, Pack<Specs...>, !exists>);
    return {};
  } else if constexpr (!is_callable_with<M>(mp::mp_take_c<Own, count>{})) {
    static_assert(there_is_one_spec_for_each_argument_and_it_fits_its_type<Name, Pack<Specs...>, false>);
    return {};
  } else {
    return call_on_placeholders(tracer, {}, mp::mp_take_c<Own, count>{}, request.specs, [&](auto&... arguments) {
      if constexpr (Module<M>) return hooked_forward(module, arguments...);
      else return module(arguments...);
    });
  }
}

/// A change to anything but a slot would happen once, while tracing, and never when the program runs.
constexpr void check_unchanged(Tracer& tracer, const ConcreteType& after) {
  const ConcreteType& before = tracer.ir().module;
  const int member = before.first_difference(after);
  if (member < 0) return;
  const MemberRecord& record = before.members[member];
  Text cause;
  cause.write(before.path(member), ": the method changes this member from ", before.describe(member), " to ",
              after.describe(member), ", which a graph cannot record; ");
  const bool is_number = record.kind == MemberKind::constant && record.form == MemberRecord::Form::number;
  tracer.fail({}, (cause << (is_number ? "make it a wick::Attribute" : "keep what changes in a wick::State")).view());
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
  if constexpr (require_traceable<M>()) {
    Tracer tracer{tree_of(module), Name.letters, link};
    const Leaves results = call_request(tracer, module, request);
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
template <detail::Literal Name, class... Specs>
constexpr auto method(const Specs&... specs) {
  return detail::MethodRequest<Name, std::decay_t<const Specs>...>{
      detail::make_pack(static_cast<const std::decay_t<const Specs>&>(specs)...)};
}

}  // namespace wick
