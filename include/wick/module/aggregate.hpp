// The fields of a plain struct, which lists them nowhere.
//
// Initialisers count the fields, and a structured binding reaches them. A binding of the wrong length does not compile,
// so no field can be missed.
#pragma once

#include <utility>

#include <boost/mp11/algorithm.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>

namespace wick::detail {

inline constexpr std::size_t most_aggregate_fields = 32;

/// Initialises any field of `Struct`, but no base. It is const so that a field's own converting constructor is the
/// better match.
template <class Struct>
struct AnyField {
  template <class T>
    requires(!std::is_base_of_v<T, Struct>)
  operator T() const&& {
    __builtin_unreachable();
  }
};

/// 0 for a struct with a base, a C array, or too many fields. Parentheses, unlike braces, never reach into a field.
template <class T, class... Any>
constexpr std::size_t aggregate_size() {
  if constexpr (sizeof...(Any) > most_aggregate_fields) return 0;
  else if constexpr (!std::is_constructible_v<T, Any...> || std::is_constructible_v<T, Any..., AnyField<T>>)
    return aggregate_size<T, Any..., AnyField<T>>();
  else if constexpr (requires { T{Any{}..., {}}; }) return 0;
  else return sizeof...(Any);
}

/// `apply_to_fields(value, function, size)` calls `function(fields...)`.
#define WICK_APPLY_TO_FIELDS(unused, count, ...)                                                     \
  template <class T, class Function>                                                                 \
  constexpr auto apply_to_fields(const T& value, Function function, boost::mp11::mp_size_t<count>) { \
    const auto& [BOOST_PP_ENUM_PARAMS(count, field)] = value;                                        \
    return function(BOOST_PP_ENUM_PARAMS(count, field));                                             \
  }
BOOST_PP_REPEAT_FROM_TO(1, 33, WICK_APPLY_TO_FIELDS, ~)
#undef WICK_APPLY_TO_FIELDS

template <class T>
concept PlainStruct =
    std::is_aggregate_v<T> && std::is_class_v<T> && !requires { std::tuple_size<T>::value; } && aggregate_size<T>() > 0;

template <class T>
using AggregateSize = boost::mp11::mp_size_t<aggregate_size<T>()>;

struct ListTypes {
  template <class... Fields>
  constexpr boost::mp11::mp_list<Fields...> operator()(const Fields&...) const {
    return {};
  }
};

template <class T>
using AggregateFields = decltype(detail::apply_to_fields(std::declval<const T&>(), ListTypes{}, AggregateSize<T>{}));

}  // namespace wick::detail
