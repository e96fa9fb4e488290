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

template <Literal Method, bool Holds>
concept signature_of_needs_one_function_that_is_no_template_and_has_no_overloads = Holds;

template <class F, Literal Name>
constexpr auto find_callable() {
  if constexpr (Module<F>) {
    using Found = mp::mp_remove<mp::mp_filter_q<IsNamed<Name>, decltype(list_entries<F>())>, GenericForward>;
    if constexpr (mp::mp_size<Found>::value == 1) return mp::mp_front<Found>{};
    else static_assert(signature_of_needs_one_function_that_is_no_template_and_has_no_overloads<Name, !Module<F>>);
  } else if constexpr (requires { &F::operator(); }) {
    return Unlisted<decltype(&F::operator()), Name>{};
  } else if constexpr (requires { typename SignatureOf<F>; }) {
    return Unlisted<F, Name>{};
  } else {
    static_assert(signature_of_needs_one_function_that_is_no_template_and_has_no_overloads<Name, Module<F>>);
  }
}

template <class Method, std::size_t... Index>
constexpr std::array<ParameterInfo, sizeof...(Index)> describe_parameters(std::index_sequence<Index...>) {
  return {ParameterInfo{argument_name<Method, Index>(),
                        kept_text<&schema_type<mp::mp_at_c<MethodParameters<Method>, Index>>>.view(),
                        has_default<Method, Index>}...};
}

template <class Method>
constexpr Text own_schema() {
  return schema_of<Method>();
}

/// The type of `signature_of`.
template <class Method>
struct CallableInfo {
  /// The parameters' C++ types without references, as an MP11 list.
  using types = MethodParameters<Method>;
  using result_type = ResultOf<decltype(Method::pointer)>;

  static constexpr auto parameters = describe_parameters<Method>(ParameterIndices<Method>{});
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
