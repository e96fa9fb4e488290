// Kernels of rounding, logarithms, trigonometry and operators on bits.
#pragma once

#include <wick/kernels/pointwise.hpp>

namespace wick::detail::kernels {

// C libraries, and one library on different CPUs, disagree in the last bit. Rounding a double's result to f32 hides
// that.
#define WICK_IN_DOUBLE(name)                                                                                    \
  constexpr Kernel name() {                                                                                     \
    return pointwise<Op::name>([]<class T>(T x) { return static_cast<T>(std::name(static_cast<double>(x))); }); \
  }
WICK_IN_DOUBLE(exp2)
WICK_IN_DOUBLE(expm1)
WICK_IN_DOUBLE(log2)
WICK_IN_DOUBLE(log10)
WICK_IN_DOUBLE(log1p)
WICK_IN_DOUBLE(sin)
WICK_IN_DOUBLE(cos)
WICK_IN_DOUBLE(tan)
WICK_IN_DOUBLE(asin)
WICK_IN_DOUBLE(acos)
WICK_IN_DOUBLE(atan)
WICK_IN_DOUBLE(sinh)
WICK_IN_DOUBLE(cosh)
#undef WICK_IN_DOUBLE

namespace scalar {

inline constexpr auto floor = [](auto x) { return std::floor(x); };
inline constexpr auto ceil = [](auto x) { return std::ceil(x); };
inline constexpr auto trunc = [](auto x) { return std::trunc(x); };
inline constexpr auto round = [](auto x) { return std::rint(x); };
inline constexpr auto sign = []<class T>(T x) { return static_cast<T>((T{} < x ? 1 : 0) - (x < T{} ? 1 : 0)); };
inline constexpr auto atan2 = []<class T>(T y, T x) { return static_cast<T>(std::atan2(double{y}, double{x})); };
inline constexpr auto fmod = [](auto a, auto b) { return truncated_remainder(a, b); };

inline constexpr auto bitwise_and = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) & wrapping(b)); };
inline constexpr auto bitwise_or = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) | wrapping(b)); };
inline constexpr auto bitwise_xor = []<class T>(T a, T b) { return static_cast<T>(wrapping(a) ^ wrapping(b)); };

}  // namespace scalar

constexpr Kernel floor() { return pointwise<Op::floor>(scalar::floor); }
constexpr Kernel ceil() { return pointwise<Op::ceil>(scalar::ceil); }
constexpr Kernel trunc() { return pointwise<Op::trunc>(scalar::trunc); }
constexpr Kernel round() { return pointwise<Op::round>(scalar::round); }
constexpr Kernel sign() { return pointwise<Op::sign>(scalar::sign); }
constexpr Kernel atan2() { return pointwise<Op::atan2>(scalar::atan2); }
constexpr Kernel fmod() { return pointwise<Op::fmod>(scalar::fmod); }
constexpr Kernel bitwise_and() { return pointwise<Op::bitwise_and>(scalar::bitwise_and); }
constexpr Kernel bitwise_or() { return pointwise<Op::bitwise_or>(scalar::bitwise_or); }
constexpr Kernel bitwise_xor() { return pointwise<Op::bitwise_xor>(scalar::bitwise_xor); }

}  // namespace wick::detail::kernels
