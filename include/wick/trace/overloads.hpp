// Choosing the declared method that a name and specs ask for.
#pragma once

#include <wick/module/reflection.hpp>
#include <wick/trace/inputs.hpp>

namespace wick::detail {

/// A method's name in a program. The overloads of `f` are `f__0`, `f__1`, ... in the order of their declarations.
template <class M, class Method>
constexpr const auto& compiled_name() {
  if constexpr (Method::kind == ItemKind::overload) return kept_text<ListedEntry<M, Method>::name>;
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
                         describe_leading<ParametersOf<decltype(Method::pointer)>, Specs...>()>;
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
}(mp::mp_take_c<ParametersOf<decltype(Method::pointer)>, sizeof...(Specs)>{});

template <class... Specs>
struct IsCloser {
  template <class A, class B>
  using fn = mp::mp_bool<(distance_from<A, Specs...> < distance_from<B, Specs...>)>;
};

/// The closest of the methods that take `Specs`, and of equally close ones the first.
template <class Fitting, class... Specs>
using Closest = mp::mp_min_element_q<mp::mp_reverse<Fitting>, IsCloser<Specs...>>;

template <class M, class... Methods>
constexpr Text list_schemas() {
  Text text;
  ((text << (text.empty() ? "" : "; ") << ListedEntry<M, Methods>::schema()), ...);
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

template <Literal Candidates>
constexpr void reject_specs() {
#ifdef __clang__
  no_overload_takes_these_specs_among<Candidates>();
#else
  static_assert(sizeof(no_overload_takes_these_specs<Candidates>) == 0);
#endif
}

}  // namespace wick::detail
