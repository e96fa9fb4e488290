// The Fourier transform of real signals along the last dimension. A complex number is a last dimension of 2.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_SPECTRAL_OPERATORS(X) X(rfft) X(irfft)

namespace wick::detail::ops {

/// What a transform of `n` points divides its sums by. Files hold these, and ATen has the same numbers.
enum class FourierScale : std::uint8_t { none, by_root_n, by_n };

WICK_HIDDEN inline constexpr AttributeSchema rfft_attributes[] = {{"scale"}};
WICK_HIDDEN inline constexpr AttributeSchema irfft_attributes[] = {{"scale"}, {"n", AttributeKind::size, 1}};

constexpr bool is_transform(const Rule& rule, i64 points) {
  const i64 scale = rule.attributes[0];
  if (scale < 0 || scale > static_cast<i64>(FourierScale::by_n)) return rule.fail("there is no scale number ", scale);
  if (rule.less(points, 1)) return rule.fail("needs at least one point, not ", ShownSize{points});
  return rule.is_floating(rule.input(0));
}

/// [..., n] -> [..., n / 2 + 1, 2]
constexpr bool rfft_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const int last = x.rank - 1;
  if (!rule.has_dim(x, last) || !rule.fits_rank(x.rank + 1) || !is_transform(rule, x[last])) return false;
  Shape& result = (rule.outputs[0] = {rule.input(0).dtype, x}).shape;
  result[last] = rule.add(rule.floor_divide(x[last], 2), 1);
  result[result.rank++] = 2;
  return true;
}

/// [..., n / 2 + 1, 2] -> [..., n]. The imaginary parts of bin 0 and of an even length's last bin are ignored.
constexpr bool irfft_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const i64 points = rule.attributes[1];
  if (!is_transform(rule, points)) return false;
  const i64 bins = rule.add(rule.floor_divide(points, 2), 1);
  if (x.rank < 2 || rule.differ(x[x.rank - 1], 2) || rule.differ(x[x.rank - 2], bins))
    return rule.fail(ShownSize{points}, " points need [..., ", ShownSize{bins}, ", 2], not ", x);
  Shape result;
  for (; result.rank < x.rank - 2; ++result.rank) result[result.rank] = x[result.rank];
  result[result.rank++] = points;
  rule.outputs[0] = {rule.input(0).dtype, result};
  return true;
}

constexpr Operator rfft() { return {.rule = rfft_rule, .attributes = rfft_attributes}; }
constexpr Operator irfft() { return {.rule = irfft_rule, .attributes = irfft_attributes}; }

}  // namespace wick::detail::ops
