// Numbers with 90 bits after the point, for maths that must give the same bits on every platform.
//
// They are made of integers, so neither the width of `long double`, fused multiply-adds, -ffast-math nor the rounding
// mode can change a result. Functions have few statements, since those are what limits constant evaluation in clang.
#pragma once

#include <wick/core/reals.hpp>

namespace wick::detail::math {

/// `whole + high / 2^30 + middle / 2^60 + low / 2^90`. The three digits are from 0 up to 2^30, and `whole` has the
/// sign.
struct Fixed {
  using Digit = std::int64_t;
  static constexpr Digit base = Digit{1} << 30;

  Digit whole = 0;
  Digit high = 0;
  Digit middle = 0;
  Digit low = 0;

  /// From digits of any size and sign.
  static constexpr Fixed carried(Digit whole, Digit high, Digit middle, Digit low) {
    middle += low >> 30;
    high += middle >> 30;
    return {whole + (high >> 30), high & (base - 1), middle & (base - 1), low & (base - 1)};
  }

  friend constexpr Fixed operator+(const Fixed& a, const Fixed& b) {
    return carried(a.whole + b.whole, a.high + b.high, a.middle + b.middle, a.low + b.low);
  }
  friend constexpr Fixed operator-(const Fixed& a, const Fixed& b) {
    return carried(a.whole - b.whole, a.high - b.high, a.middle - b.middle, a.low - b.low);
  }
  /// For whole parts of at most 2^30.
  friend constexpr Fixed operator*(const Fixed& a, const Fixed& b) {
    return carried(a.whole * b.whole, a.whole * b.high + a.high * b.whole,
                   a.whole * b.middle + a.high * b.high + a.middle * b.whole,
                   a.whole * b.low + a.high * b.middle + a.middle * b.high + a.low * b.whole +
                       ((a.high * b.low + a.middle * b.middle + a.low * b.high) >> 30));
  }
  /// For an `a` that is not negative, and a divisor from 1 to 2^30.
  friend constexpr Fixed operator/(const Fixed& a, Digit divisor) {
    const Digit high = a.whole % divisor * base + a.high;
    const Digit middle = high % divisor * base + a.middle;
    return {a.whole / divisor, high / divisor, middle / divisor, (middle % divisor * base + a.low) / divisor};
  }
  friend constexpr bool operator==(const Fixed&, const Fixed&) = default;
};

/// `1 / x`, for an `x` from 1 to 4. Each of Newton's steps doubles the 28 bits of the first guess.
constexpr Fixed reciprocal(const Fixed& x) {
  Fixed guess = Fixed::carried(0, Fixed::base * Fixed::base / (x.whole * Fixed::base + x.high), 0, 0);
  for (int step = 0; step < 2; ++step) guess = guess + guess * (Fixed{1} - x * guess);
  return guess;
}

/// `value * 2^exponent`. It keeps the relative precision of a number that is far from 1.
struct Scaled {
  Fixed value;
  int exponent = 0;

  friend constexpr Scaled operator*(const Scaled& a, const Scaled& b) {
    return {a.value * b.value, a.exponent + b.exponent};
  }
};

/// The same number, with a value of 0 or of a size from 1 to 2.
constexpr Scaled normalized(Scaled x) {
  if (x.value == Fixed{}) return {};
  const bool is_negative = x.value.whole < 0;
  Fixed size = is_negative ? Fixed{} - x.value : x.value;
  while (size.whole == 0) {
    const int shift = std::countl_zero(static_cast<std::uint32_t>(size.high | 1)) - 1;
    size = size * Fixed{Fixed::Digit{1} << shift};
    x.exponent -= shift;
  }
  const int shift = 31 - std::countl_zero(static_cast<std::uint32_t>(size.whole));
  size = size / (Fixed::Digit{1} << shift);
  return {is_negative ? Fixed{} - size : size, x.exponent + shift};
}

/// A finite number, exactly and normalised.
constexpr Scaled widen(double x) {
  const auto bits = std::bit_cast<std::int64_t>(x);
  const auto biased = static_cast<int>(bits >> 52 & 0x7ff);
  const Fixed size = Fixed::carried(biased == 0 ? 0 : 1, 0, (bits & ((std::int64_t{1} << 52) - 1)) << 8, 0);
  return normalized({bits < 0 ? Fixed{} - size : size, (biased == 0 ? 1 : biased) - 1023});
}

/// For an exponent of at most 20.
constexpr Fixed unscaled(Scaled x) {
  for (; x.exponent < -30; x.exponent += 30) x.value = x.value * Fixed{0, 1};
  return x.value * Fixed::carried(0, Fixed::Digit{1} << (x.exponent + 30), 0, 0);
}

/// The nearest double. What is within 2^-73 of a tie is taken for one, as 10^23 is, and goes to the even neighbour.
constexpr double narrow(Scaled x) {
  x = normalized(x);
  if (x.value.whole < 0) return -narrow({Fixed{} - x.value, x.exponent});
  if (x.value.whole == 0 || x.exponent < -1075) return 0;
  if (x.exponent > 1023) return infinity;
  const Fixed near = x.value + Fixed{0, 0, 0, 1 << 17};
  const auto digits = static_cast<std::uint64_t>(near.whole << 60 | near.high << 30 | near.middle);
  const std::uint64_t bits = digits << 1 | (near.low >> 18 != 0 ? 1U : 0U);
  const int exponent = x.exponent < -1022 ? -1022 : x.exponent;
  const int dropped = 9 + exponent - x.exponent;
  const std::uint64_t kept = (bits + (std::uint64_t{1} << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
  // The leading bit adds one to the exponent's field, and so does a carry out of the rounding.
  return std::bit_cast<double>((static_cast<std::uint64_t>(exponent + 1022) << 52) + kept);
}

}  // namespace wick::detail::math
