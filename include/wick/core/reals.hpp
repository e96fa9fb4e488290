// Infinity and NaN, in forms that survive the user's -ffast-math.
//
// Under that flag a compiler folds `std::isnan(x)` and `x == infinity` to false. clang also assumes that no function
// takes or returns such a value, so calling `std::numeric_limits<double>::infinity()` at run time is undefined. So the
// values here are constants, a function that wick gives one to takes it by reference, and the tests read bits.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace wick::detail::math {

inline constexpr double infinity = std::bit_cast<double>(std::uint64_t{0x7ff} << 52);
inline constexpr double not_a_number = std::bit_cast<double>(std::uint64_t{0xfff} << 51);

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// The bits without the sign, which rise with the magnitude and are highest for NaN.
template <Real T>
constexpr auto magnitude_bits(const T& x) {
  auto bits = std::bit_cast<std::conditional_t<std::same_as<T, float>, std::uint32_t, std::uint64_t>>(x);
  // Otherwise clang sees through the bits.
  if (!std::is_constant_evaluated()) __asm__("" : "+r"(bits));
  return bits << 1;
}

template <Real T>
inline constexpr auto infinite_bits = magnitude_bits(static_cast<T>(infinity));

template <Real T>
constexpr bool is_nan(const T& x) {
  return magnitude_bits(x) > infinite_bits<T>;
}
template <Real T>
constexpr bool is_infinite(const T& x) {
  return magnitude_bits(x) == infinite_bits<T>;
}
/// Unlike `x < 0`, it is true for -0.0.
constexpr bool has_sign_bit(const double& x) { return std::bit_cast<std::int64_t>(x) < 0; }
template <Real T>
constexpr bool is_finite(const T& x) {
  return magnitude_bits(x) < infinite_bits<T>;
}

}  // namespace wick::detail::math
