// Choosing the method that a name and specs ask for.
#pragma once

#include <wick/module/hooks.hpp>
#include <wick/module/reflection.hpp>
#include <wick/trace/inputs.hpp>

namespace wick::detail {

template <class M, class Method>
constexpr const auto& compiled_name() {
  if constexpr (Method::kind == ItemKind::overload) return kept_text<entry_name<M, Method>>;
  else return Method::name;
}

template <class M, Literal Name>
struct AnswersTo {
  template <class Method>
  using fn = mp::mp_bool<Method::name.view() == Name.view() || compiled_name<M, Method>().view() == Name.view()>;
};

template <class M, Literal Name>
constexpr auto declared_methods() {
  if constexpr (Module<M>) return mp::mp_filter_q<AnswersTo<M, Name>, Items<M, ItemKind::method, ItemKind::overload>>{};
  else return mp::mp_list<>{};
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
                         describe_leading<MethodParameters<Method>, Specs...>()>;
};

/// How far a spec is from a parameter that it describes. As in C++, the same type is best, then a number of the same
/// kind, then any number, then a conversion to a class.
template <class P, class S>
constexpr int conversion_rank() {
  if constexpr (std::is_same_v<P, Deduced<S>>) return 0;
  else if constexpr (Arithmetic<P> && Arithmetic<S>) return Number{P{}}.dtype == Number{S{}}.dtype ? 1 : 2;
  else if constexpr (Optional<P>) return 3 + conversion_rank<typename P::value_type, S>();
  else return 3;
}

template <class Method, class... Specs>
inline constexpr int distance_from = []<class... Leading>(mp::mp_list<Leading...>) {
  return (0 + ... + conversion_rank<Leading, Specs>());
}(mp::mp_take_c<MethodParameters<Method>, sizeof...(Specs)>{});

template <class... Specs>
struct IsCloser {
  template <class A, class B>
  using fn = mp::mp_bool<(distance_from<A, Specs...> < distance_from<B, Specs...>)>;
};

template <class M, class... Methods>
constexpr Text list_schemas() {
  Text text;
  ((text << (text.empty() ? "" : "; ") << entry_schema<M, Methods>()), ...);
  return text;
}

template <class M, class... Methods>
constexpr const auto& candidates(mp::mp_list<Methods...>) {
  return kept_text<list_schemas<M, Methods...>>;
}

// As for `tracing_failed`, each compiler prints the whole text in only one of these.
template <Literal Candidates>
struct no_overload_takes_these_specs;  // NOLINT(readability-identifier-naming)
template <Literal Candidates>
  requires(Candidates.view().empty())
void no_overload_takes_these_specs_among();

// The compiler prints the arguments of a constraint that fails, so this names the method.
template <Literal Method, bool Holds>
concept method_is_listed_in_WICK_MODULE_as_method_or_overload = Holds;

template <class M>
concept PlainFunction = FunctionPointer<M> || (std::is_class_v<M> && !Module<M> && !HasPlainForward<M>);

/// What can be traced: a module, a function or a lambda.
template <class M>
constexpr bool require_traceable() {
  if constexpr (PlainFunction<M>) return true;
  else return require_module<M>();
}

/// The parameters of `forward` or of a function, if it is no template and has no overloads. A wrapper has those of
/// the module that it forwards to.
template <class M, class... Specs>
constexpr auto own_parameters() {
  if constexpr (HasPlainForward<M>) return ParametersOf<decltype(&M::forward)>{};
  else if constexpr (requires { typename M::wick_forwards_to; })
    return own_parameters<typename M::wick_forwards_to, Specs...>();
  else if constexpr (FunctionPointer<M>) return ParametersOf<M>{};
  else if constexpr (!Module<M> && requires { &M::operator(); }) return ParametersOf<decltype(&M::operator())>{};
  else return mp::mp_list<Deduced<Specs>...>{};
}

template <class M, class... Parameters>
constexpr bool is_callable_with(mp::mp_list<Parameters...>) {
  if constexpr (Module<M>) return requires(M& module, Parameters&... arguments) { module.forward(arguments...); };
  else return std::is_invocable_v<M&, Parameters&...>;
}

/// Whether a `forward` that is not listed, or a function, takes the specs.
template <class M, class... Specs>
constexpr bool unlisted_takes() {
  using Own = decltype(own_parameters<M, Specs...>());
  if constexpr (describe_leading<Own, Specs...>()) return is_callable_with<M>(mp::mp_take_c<Own, sizeof...(Specs)>{});
  else return false;
}

template <class M, class... Parameters>
auto unlisted_taking(mp::mp_list<Parameters...>)
    -> Unlisted<decltype(hooked_forward(std::declval<M&>(), std::declval<Parameters&>()...)) (*)(Parameters...)>;

/// A method by name, with a spec for each argument.
template <Literal Name, class... Specs>
struct MethodRequest {
  Pack<Specs...> specs;
};

/// Returns the item of the method that takes the specs: the closest overload, and of equally close ones the first. If
/// there is none, it is a compile error and returns nothing. The functions that users see call this themselves, since
/// each function on the way adds three lines to the error.
template <class M, Literal Name, class... Specs>
constexpr auto choose_method(const MethodRequest<Name, Specs...>&) {
  using Declared = decltype(declared_methods<M, Name>());
  using Fitting = mp::mp_filter_q<Takes<Specs...>, Declared>;
  if constexpr (!require_traceable<M>()) {
    return;
  } else if constexpr (!mp::mp_empty<Fitting>::value) {
    return mp::mp_min_element_q<mp::mp_reverse<Fitting>, IsCloser<Specs...>>{};
  } else if constexpr (!mp::mp_empty<decltype(of_kind<ItemKind::overload>(Declared{}))>::value) {
#ifdef __clang__
    no_overload_takes_these_specs_among<candidates<M>(Declared{})>();
#else
    static_assert(sizeof(no_overload_takes_these_specs<candidates<M>(Declared{})>) == 0);
#endif
  } else if constexpr (Name.view() != "forward" && mp::mp_empty<Declared>::value) {
    static_assert(method_is_listed_in_WICK_MODULE_as_method_or_overload<Name, !std::is_same_v<M, M>>,
                  "there is no such method: list it in WICK_MODULE as method(name) or overload(name, Signature)");
  } else if constexpr (Name.view() == "forward" && unlisted_takes<M, Specs...>()) {
    return decltype(unlisted_taking<M>(mp::mp_take_c<decltype(own_parameters<M, Specs...>()), sizeof...(Specs)>{})){};
  } else {
    static_assert(!std::is_same_v<M, M>,
                  "a spec is missing or does not fit: give one for each argument of the method, such as "
                  "wick::spec<float, 1, 64> or an example for a tensor, and a number for a number");
  }
}

/// Whether `choose_method` finds one.
template <class M, Literal Name, class... Specs>
constexpr bool has_method_for(const MethodRequest<Name, Specs...>&) {
  if constexpr (Module<M> || PlainFunction<M>) {
    using Declared = decltype(declared_methods<M, Name>());
    if constexpr (mp::mp_any_of_q<Declared, Takes<Specs...>>::value) return true;
    else if constexpr (Name.view() == "forward" &&
                       mp::mp_empty<decltype(of_kind<ItemKind::overload>(Declared{}))>::value)
      return unlisted_takes<M, Specs...>();
  }
  return false;
}

}  // namespace wick::detail
