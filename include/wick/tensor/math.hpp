// Maths on plain numbers in constant evaluation, which <cmath> does not offer.
//
// The same code runs at run time, so that both tracers record the same bits. It works in long double, which no
// compiler contracts into fused operations, and rounds once at the end.
#pragma once

#include <limits>

#include <wick/core/config.hpp>
#include <wick/core/reals.hpp>

namespace wick::detail::math {

using Wide = long double;

// Those of libc++'s <numbers> have only the precision of a double.
inline constexpr Wide ln2 = 0.693147180559945309417232121458176568L;
inline constexpr Wide ln10 = 2.302585092994045684017991454684364208L;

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

constexpr double narrow(Wide x) { return x > std::numeric_limits<double>::max() ? infinity : static_cast<double>(x); }

constexpr Wide wide_exp(Wide x) {
  if (x > 710 || x < -746) return x > 0 ? infinity : 0;
  auto twos = static_cast<int>(x / ln2);
  const Wide rest = x - twos * ln2;
  Wide sum = 1;
  for (int n = 24; n > 0; --n) sum = 1 + sum * rest / n;
  for (; twos > 0; --twos) sum *= 2;
  for (; twos < 0; ++twos) sum /= 2;
  return sum;
}

/// For a finite, positive `x`.
constexpr Wide wide_log(Wide x) {
  int twos = 0;
  for (; x > 1.5L; ++twos) x /= 2;
  for (; x < 0.75L; --twos) x *= 2;
  const Wide ratio = (x - 1) / (x + 1);
  Wide sum = 0;
  for (int n = 31; n > 0; n -= 2) sum = sum * ratio * ratio + Wide{1} / n;
  return 2 * ratio * sum + twos * ln2;
}

constexpr double exp(double x) { return is_nan(x) ? x : narrow(wide_exp(x)); }

constexpr double exp2(double x) { return is_nan(x) ? x : narrow(wide_exp(x * ln2)); }

/// The logarithm to the base whose natural logarithm is `unit`.
constexpr double log(double x, Wide unit = 1) {
  if (x == 0 || x == infinity) return x == 0 ? -infinity : x;
  return x > 0 ? static_cast<double>(wide_log(x) / unit) : not_a_number;
}
constexpr double log2(double x) { return log(x, ln2); }
constexpr double log10(double x) { return log(x, ln10); }

constexpr double sqrt(double x) {
  if (x == 0 || x == infinity) return x;
  if (!(x > 0)) return not_a_number;
  Wide scale = 1;
  Wide rest = x;
  for (; rest > 2; scale *= 2) rest /= 4;
  for (; rest < 0.5L; scale /= 2) rest *= 4;
  Wide root = 1;
  for (int step = 0; step < 7; ++step) root = (root + rest / root) / 2;
  return static_cast<double>(root * scale);
}

constexpr double pow(double base, double exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (is_nan(base) || is_nan(exponent)) return not_a_number;
  if (base < 0) {
    if (floor(exponent) != exponent && base != -infinity) return not_a_number;
    const bool is_odd = floor(exponent) == exponent && floor(exponent / 2) != exponent / 2;
    return is_odd ? -pow(-base, exponent) : pow(-base, exponent);
  }
  if (base == 0 || base == infinity) return (base == 0) == (exponent > 0) ? 0 : infinity;
  return narrow(wide_exp(exponent * wide_log(base)));
}

}  // namespace wick::detail::math
