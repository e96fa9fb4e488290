// A method's schema: the types from its member pointer, and the names and defaults declared for it.
#pragma once

#include <wick/module/nesting.hpp>

namespace wick::detail {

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

/// The schema of a function or member function, given a tuple of `Argument`s for its leading parameters.
template <class Pointer, class... Declared>
constexpr Text schema_with(std::string_view name, const std::tuple<Declared...>& declared) {
  using Parameters = ParametersOf<Pointer>;
  Text text;
  text << name << '(';
  mp::mp_for_each<mp::mp_iota<mp::mp_size<Parameters>>>([&]<class Index>(Index) {
    using P = mp::mp_at<Parameters, Index>;
    write_type<P>(text << (Index::value > 0 ? ", " : "")) << ' ';
    if constexpr (Index::value < sizeof...(Declared)) {
      const auto& argument = std::get<Index::value>(declared);
      text << argument.name;
      if constexpr (!std::is_same_v<decltype(argument.fallback), NoDefault>)
        write_default<P>(text << '=', argument.fallback);
    } else {
      text << "input";
      if (Index::value > 0) text << '_' << Index::value;
    }
  });
  write_type<ResultOf<Pointer>>(text << ") -> ");
  return text;
}

/// The schema of a method item: `encode(Tensor x, int k=3) -> Tensor`. An overload may be given its own name.
template <class Method>
  requires std::is_class_v<Method>
constexpr Text schema_of(std::string_view name = Method::name.view()) {
  return schema_with<decltype(Method::pointer)>(name, declared_arguments<Method>());
}

/// The schema of what is not listed, from the type of a pointer to it: `schema_of<decltype(&M::forward)>("forward")`.
template <class Pointer, std::convertible_to<const char*>... Names>
  requires std::is_pointer_v<Pointer> || std::is_member_function_pointer_v<Pointer>
constexpr Text schema_of(std::string_view name, Names... arguments) {
  return schema_with<Pointer>(name, std::tuple{Argument<>{arguments, {}}...});
}

}  // namespace wick::detail
