// `signature_of<F>`: what a method, a function or a lambda takes and gives, as a constant.
#pragma once

#include <wick/module/reflection.hpp>

namespace wick {
namespace detail {

struct ParameterInfo {
  std::string_view name;  ///< Empty unless WICK_MODULE declares it.
  std::string_view type;  ///< As in a schema.
  bool has_default;       ///< In WICK_MODULE.
};

/// What `has_default` and `schema_of` take, for a callable that nothing is declared of.
template <class Pointer, Literal Name>
struct Undeclared {
  static constexpr const auto& name = Name;
  static constexpr Pointer pointer = nullptr;
  using extra = decltype([] { return std::tuple{}; });
};

template <Literal Method, bool Holds>
concept signature_of_needs_one_function_that_is_no_template_and_has_no_overloads = Holds;

template <class F, Literal Name>
constexpr auto find_callable() {
  if constexpr (Module<F>) {
    using Listed = MethodsNamed<F, Name>;
    if constexpr (Name.view() == "forward" && HasPlainForward<F> && !lists_forward<F>(MethodsNamed<F, "forward">{}))
      return Undeclared<decltype(&F::forward), Name>{};
    else if constexpr (mp::mp_size<Listed>::value == 1) return mp::mp_front<Listed>{};
    else static_assert(signature_of_needs_one_function_that_is_no_template_and_has_no_overloads<Name, !Module<F>>);
  } else if constexpr (requires { &F::operator(); }) {
    return Undeclared<decltype(&F::operator()), Name>{};
  } else if constexpr (requires(F pointer) { signature_of(pointer); }) {
    return Undeclared<F, Name>{};
  } else {
    static_assert(signature_of_needs_one_function_that_is_no_template_and_has_no_overloads<Name, Module<F>>);
  }
}

template <class Method, std::size_t Index>
constexpr ParameterInfo describe_parameter() {
  using Type = mp::mp_at_c<ParametersOf<decltype(Method::pointer)>, Index>;
  std::string_view name;
  if constexpr (Index < std::tuple_size_v<decltype(declared_arguments<Method>())>)
    name = std::get<Index>(declared_arguments<Method>()).name;
  return {name, kept_text<&schema_type<Type>>.view(), has_default<Method, Index>()};
}

template <class Method, std::size_t... Index>
constexpr std::array<ParameterInfo, sizeof...(Index)> describe_parameters(std::index_sequence<Index...>) {
  return {describe_parameter<Method, Index>()...};
}

template <class Method>
constexpr Text own_schema() {
  return schema_with<std::remove_const_t<decltype(Method::pointer)>>(Method::name.view(), declared_arguments<Method>());
}

/// The type of `signature_of`.
template <class Method>
struct CallableInfo {
  /// The parameters' C++ types without references, as an MP11 list.
  using types = ParametersOf<decltype(Method::pointer)>;
  using result_type = ResultOf<decltype(Method::pointer)>;

  static constexpr auto parameters = describe_parameters<Method>(std::make_index_sequence<mp::mp_size<types>::value>{});
  /// How many arguments a call must give.
  static constexpr std::size_t required = required_arguments<Method>;
  static constexpr std::string_view result = kept_text<&schema_type<result_type>>.view();
  static constexpr std::string_view schema = kept_text<&own_schema<Method>>.view();

  /// True if a parameter is declared with that name.
  static constexpr bool contains(std::string_view name) {
    return !name.empty() && ranges::count(parameters, name, &ParameterInfo::name) != 0;
  }
};

}  // namespace detail

/// The signature of the method `Name` of a module, or of a function, a member function or a lambda of type `F`.
///
///     if constexpr (signature_of<Block>.parameters.size() == 2) x = block(x, mask);
///     static_assert(signature_of<Net, "encode">.contains("k"));
template <class F, detail::Literal Name = "forward">
inline constexpr detail::CallableInfo<decltype(detail::find_callable<std::decay_t<F>, Name>())> signature_of{};

}  // namespace wick
