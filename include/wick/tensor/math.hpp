// Maths on plain numbers in constant evaluation, which <cmath> does not offer.
//
// The same code runs at run time, so that both tracers record the same bits. It works in fixed point and rounds once at
// the end, so a result that a double can hold is exact.
#pragma once

#include <wick/core/config.hpp>
#include <wick/tensor/fixed_point.hpp>

namespace wick::detail::math {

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
