// Maths on plain numbers in constant evaluation, which <cmath> does not offer.
//
// The same code runs at run time, so that both tracers record the same bits. It works with 90 bits after the point and
// rounds once at the end, so a result that a double can hold is exact. The numbers are made of integers, so neither the
// width of `long double`, fused multiply-adds, -ffast-math nor the rounding mode can change a result on any platform.
// Functions have few statements, since those are what limits constant evaluation in clang.
#pragma once

#include <wick/core/config.hpp>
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

inline constexpr Fixed ln_2{0, 0x2c5c85fd, 0x3d1cf79a, 0x2f278ece};
inline constexpr Fixed log2_e{1, 0x1c551d94, 0x2b82fe17, 0x1df43ff7};
inline constexpr Fixed log10_2{0, 0x13441350, 0x27de7fbc, 0x311f12b3};

constexpr double floor(double x) {
  if (!(x > -0x1p52 && x < 0x1p52) || x == 0) return x;
  const auto whole = static_cast<double>(static_cast<long long>(x));
  return whole > x ? whole - 1 : whole;
}

constexpr double ceil(double x) { return -floor(-x); }

/// Python's `x % y`. Each subtraction is exact, so it agrees with the kernel, which uses `fmod`.
constexpr double remainder(double x, double y) {
  double rest = x < 0 ? -x : x;
  const double size = y < 0 ? -y : y;
  if (!(rest < infinity && size > 0)) return not_a_number;
  double step = size;
  while (step <= rest - step) step *= 2;
  for (; rest >= size; step /= 2)
    if (rest >= step) rest -= step;
  if (x < 0) rest = -rest;
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

/// `2^x`
constexpr double power_of_two(Scaled x) {
  x = normalized(x);
  if (x.exponent > 11) return x.value.whole < 0 ? 0 : infinity;
  const Fixed power = unscaled(x);
  const Fixed rest = Fixed{0, power.high, power.middle, power.low} * ln_2;
  Fixed sum{1};
  for (int n = 22; n > 0; --n) (sum = sum * rest / n).whole += 1;
  return narrow({sum, static_cast<int>(power.whole)});
}

/// `log2(x)`, for a finite, positive `x`.
constexpr Scaled binary_logarithm(double x) {
  Scaled split = widen(x);
  if (split.value.high > Fixed::base * 2 / 5) split = {split.value / 2, split.exponent + 1};
  // With r = (m - 1) / (m + 1), log(m) is 2r (1 + r^2 / 3 + r^4 / 5 + ...).
  const Fixed offset = split.value - Fixed{1};
  const Fixed share = reciprocal(split.value + Fixed{1});
  const Fixed square = (offset * share) * (offset * share);
  Fixed sum;
  for (int n = 35; n > 0; n -= 2) sum = sum * square + Fixed{2} / n;
  const Fixed slope = sum * share * log2_e;
  if (split.exponent == 0) return normalized({offset}) * Scaled{slope};
  return {Fixed{split.exponent} + offset * slope};
}

/// The power of the base whose binary logarithm is `unit`.
constexpr double exp(double x, const Scaled& unit = {log2_e}) {
  if (is_finite(x)) return power_of_two(widen(x) * unit);
  return is_nan(x) ? x : (x < 0) == (unit.value.whole < 0) ? infinity : 0;
}
constexpr double exp2(double x) { return exp(x, {Fixed{1}}); }

/// The logarithm to the base in which that of 2 is `unit`.
constexpr double log(double x, const Fixed& unit = ln_2) {
  if (x == 0 || x == infinity) return x == 0 ? -infinity : x;
  return x > 0 ? narrow(binary_logarithm(x) * Scaled{unit}) : not_a_number;
}
constexpr double log2(double x) { return log(x, Fixed{1}); }
constexpr double log10(double x) { return log(x, log10_2); }

/// Bit by bit, since a root can lie nearer to a tie than 90 bits tell.
constexpr double sqrt(double x) {
  if (x == 0 || x == infinity) return x;
  if (!(x > 0)) return not_a_number;
  const Scaled split = widen(x);
  std::int64_t rest = (split.value.whole << 52 | split.value.high << 22 | split.value.middle >> 8)
                      << (split.exponent & 1);
  std::int64_t root = 0;
  for (std::int64_t bit = std::int64_t{1} << 53; bit > 0; bit /= 2) {
    rest *= 2;
    if (rest < 2 * root + bit) continue;
    rest -= 2 * root + bit;
    root += bit;
  }
  // The root has 54 bits, and is never a tie.
  return narrow({Fixed::carried(0, 0, (root + 1) / 2 << 8, 0), split.exponent >> 1});
}

constexpr double pow(double base, double exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (is_nan(base) || is_nan(exponent)) return not_a_number;
  if (has_sign_bit(base)) {
    if (floor(exponent) != exponent && base != -infinity && base != 0) return not_a_number;
    const bool is_odd = floor(exponent) == exponent && floor(exponent / 2) != exponent / 2;
    const double size = pow(std::bit_cast<double>(magnitude_bits(base) >> 1), exponent);
    return is_odd ? -size : size;
  }
  if (base == 0 || base == infinity) return (base == 0) == (exponent > 0) ? 0 : infinity;
  return exp(exponent, binary_logarithm(base));
}

}  // namespace wick::detail::math
