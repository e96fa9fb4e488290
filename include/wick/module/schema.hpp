// A method's schema: the types from its member pointer, and the names and defaults declared for it.
#pragma once

#include <boost/hana/at.hpp>

#include <wick/module/nesting.hpp>

namespace wick::detail {

struct NoArguments {
  constexpr hana::basic_tuple<> operator()() const { return {}; }
};

/// Stands in for the item of a function or a `forward` that WICK_MODULE does not list. Only its pointer's type counts.
template <class Pointer, Literal Name = "forward">
using Unlisted = Item<ItemKind::method, Name, Pointer{}, NoArguments>;

/// The declared `Argument`s of a method, which may be fewer than its parameters.
template <class Method>
constexpr auto declared_arguments() {
  return typename Method::extra{}();
}

template <class Method>
inline constexpr std::size_t declared_count = mp::mp_size<decltype(declared_arguments<Method>())>::value;

/// The declared name of an argument, or an empty text.
template <class Method, std::size_t Index>
constexpr std::string_view argument_name() {
  if constexpr (Index < declared_count<Method>) return hana::at_c<Index>(declared_arguments<Method>()).name;
  else return {};
}

template <class Method, std::size_t Index>
constexpr auto default_argument() {
  if constexpr (Index < declared_count<Method>) return hana::at_c<Index>(declared_arguments<Method>()).fallback;
  else return NoDefault{};
}

template <class Method, std::size_t Index>
inline constexpr bool has_default = !std::is_same_v<decltype(default_argument<Method, Index>()), NoDefault>;

template <class Method>
using MethodParameters = ParametersOf<decltype(Method::pointer)>;
template <class Method>
using ParameterIndices = std::make_index_sequence<mp::mp_size<MethodParameters<Method>>::value>;

/// How many arguments a call must give.
template <class Method>
inline constexpr std::size_t required_arguments = []<std::size_t... Index>(std::index_sequence<Index...>) {
  std::size_t required = 0;
  ((required = has_default<Method, Index> ? required : Index + 1), ...);
  return required;
}(ParameterIndices<Method>{});

template <Literal Name>
struct IsNamed {
  template <class T>
  using fn = mp::mp_bool<T::name.view() == Name.view()>;
};

/// The methods and overloads that `M` declares under `Name`.
template <class M, Literal Name>
using MethodsNamed = mp::mp_filter_q<IsNamed<Name>, Items<M, ItemKind::method, ItemKind::overload>>;

/// A class's name without its namespaces, which compilers spell differently.
template <class T>
constexpr std::string_view unqualified_name() {
  const std::string_view name = type_name<T>.view();
  const std::size_t scope = name.substr(0, name.find('<')).rfind("::");
  return scope == std::string_view::npos ? name : name.substr(scope + 2);
}

/// Writes the type of an argument or a result as TorchScript does.
template <class Type>
constexpr Text& write_type(Text& text) {
  using T = std::remove_cvref_t<Type>;
  if constexpr (std::is_void_v<T> || std::is_same_v<T, std::nullopt_t>) {
    return text << "None";
  } else if constexpr (TensorLike<T>) {
    return text << "Tensor";
  } else if constexpr (std::is_same_v<T, bool>) {
    return text << "bool";
  } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, Size> || std::is_same_v<T, Integer>) {
    return text << "int";
  } else if constexpr (std::is_floating_point_v<T>) {
    return text << "float";
  } else if constexpr (ScalarLike<T>) {
    return text << "Scalar";
  } else if constexpr (String<T>) {
    return text << "str";
  } else if constexpr (Optional<T>) {
    return write_type<typename T::value_type>(text) << '?';
  } else if constexpr (Vector<T>) {
    return write_type<typename T::value_type>(text) << "[]";
  } else if constexpr (is_array<T>) {
    return write_type<typename T::value_type>(text) << '[' << std::tuple_size_v<T> << ']';
  } else if constexpr (Mapping<T>) {
    write_type<typename T::key_type>(text << "Dict(") << ", ";
    return write_type<typename T::mapped_type>(text) << ')';
  } else if constexpr (TupleLike<T>) {
    text << '(';
    mp::mp_for_each<mp::mp_iota<std::tuple_size<T>>>(
        [&](auto index) { write_type<std::tuple_element_t<index, T>>(text << (index > 0 ? ", " : "")); });
    return text << ')';
  } else {
    return text << unqualified_name<T>();
  }
}

/// Writes a default of an argument of type `P` as Python does, or `...` if it has no literal.
template <class P, class T>
constexpr void write_default(Text& text, const T& value) {
  if constexpr (std::is_same_v<T, std::nullopt_t>) {
    text << "None";
  } else if constexpr (Optional<T>) {
    if (value) write_default<P>(text, *value);
    else text << "None";
  } else if constexpr (Optional<P>) {
    write_default<typename P::value_type>(text, value);
  } else if constexpr (Arithmetic<T>) {
    using Shown = std::conditional_t<Arithmetic<P>, P, T>;
    if constexpr (std::is_same_v<Shown, bool>) text << (value != T{} ? "True" : "False");
    else if constexpr (std::is_integral_v<Shown>) text << static_cast<i64>(value);
    else text.real(static_cast<double>(value), std::is_same_v<T, float> ? 7 : 15);
  } else if constexpr (std::is_enum_v<T>) {
    if constexpr (std::is_same_v<T, DType>) text << value;
    else text << static_cast<i64>(value);
  } else if constexpr (String<T>) {
    text << '"' << std::string_view{value} << '"';
  } else {
    text << "...";
  }
}

/// Writes an argument's declared name, or without one `input`, `input_1`, ...
constexpr Text& write_argument_name(Text& text, std::string_view declared, int index) {
  if (!declared.empty()) return text << declared;
  return index == 0 ? text << "input" : text << "input_" << index;
}

/// The schema of a method item: `encode(Tensor x, int k=3) -> Tensor`. An overload may be given its own name.
template <class Method>
constexpr Text schema_of(std::string_view name = Method::name.view()) {
  Text text;
  text << name << '(';
  mp::mp_for_each<mp::mp_iota<mp::mp_size<MethodParameters<Method>>>>([&]<class Index>(Index) {
    constexpr int index = Index::value;
    using P = mp::mp_at<MethodParameters<Method>, Index>;
    write_type<P>(text << (index > 0 ? ", " : "")) << ' ';
    write_argument_name(text, argument_name<Method, index>(), index);
    if constexpr (has_default<Method, index>) write_default<P>(text << '=', default_argument<Method, index>());
  });
  return write_type<ResultOf<decltype(Method::pointer)>>(text << ") -> ");
}

}  // namespace wick::detail
