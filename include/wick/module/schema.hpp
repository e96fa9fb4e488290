// A method's schema: its parameter and result types from its member pointer, and the names and defaults declared for
// it.
#pragma once

#include <wick/module/nesting.hpp>

namespace wick::detail {

template <class Result, class... Parameters>
struct Signature {
  using result = Result;
  using parameters = mp::mp_list<std::remove_cvref_t<Parameters>...>;
};

template <class Result, class... Parameters>
Signature<Result, Parameters...> signature_of(Result (*)(Parameters...));
template <class Result, class Class, class... Parameters>
Signature<Result, Parameters...> signature_of(Result (Class::*)(Parameters...));
template <class Result, class Class, class... Parameters>
Signature<Result, Parameters...> signature_of(Result (Class::*)(Parameters...) const);

template <class Pointer>
using ParametersOf = typename decltype(signature_of(std::declval<Pointer>()))::parameters;

/// The declared `Argument`s of a method item, as a tuple.
template <class Method>
constexpr auto declared_arguments() {
  return typename Method::extra{}();
}

/// The declared names of a method's arguments, which may be fewer than it has.
template <class Method>
constexpr Pool<const char*> argument_names() {
  Pool<const char*> names;
  std::apply([&](const auto&... arguments) { (names.push(arguments.name), ...); }, declared_arguments<Method>());
  return names;
}

template <class Method, std::size_t Index>
constexpr bool has_default() {
  using Declared = decltype(declared_arguments<Method>());
  if constexpr (Index < std::tuple_size_v<Declared>)
    return !std::is_same_v<std::tuple_element_t<Index, Declared>, Argument<>>;
  else return false;
}

/// How many arguments a call must give.
template <class Method>
inline constexpr std::size_t required_arguments = []<std::size_t... Index>(std::index_sequence<Index...>) {
  std::size_t required = 0;
  ((required = has_default<Method, Index>() ? required : Index + 1), ...);
  return required;
}(std::make_index_sequence<mp::mp_size<ParametersOf<decltype(Method::pointer)>>::value>{});

template <Literal Name>
struct IsNamed {
  template <class T>
  using fn = mp::mp_bool<T::name.view() == Name.view()>;
};

/// The methods and overloads that `M` declares under `Name`.
template <class M, Literal Name>
using MethodsNamed = mp::mp_filter_q<IsNamed<Name>, Items<M, ItemKind::method, ItemKind::overload>>;

}  // namespace wick::detail
