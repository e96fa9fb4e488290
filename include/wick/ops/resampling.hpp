// Resizing the last one or two dimensions by interpolation.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_RESAMPLING_OPERATORS(X) X(interpolate1d) X(interpolate2d)

namespace wick::detail::ops {

enum class Interpolation : std::uint8_t { nearest, nearest_exact, linear, linear_aligned };  ///< Files hold these.

/// Where the attributes are. Each dimension has a scale factor, and a size that counts if the factor is zero.
struct InterpolateAttributes {
  static constexpr int mode = 0;
  static constexpr int recompute_scale = 1;  ///< Coordinates follow the ratio of the sizes, not the factor.
  static constexpr int scale(int axis) { return 2 + 2 * axis; }
  static constexpr int size(int axis) { return 3 + 2 * axis; }
};

WICK_HIDDEN inline constexpr AttributeSchema interpolate1d_attributes[] = {{"mode"},
                                                                           {"recompute_scale", AttributeKind::flag},
                                                                           {"scale", AttributeKind::real},
                                                                           {"length", AttributeKind::size}};

WICK_HIDDEN inline constexpr AttributeSchema interpolate2d_attributes[] = {{"mode"},
                                                                           {"recompute_scale", AttributeKind::flag},
                                                                           {"scale_h", AttributeKind::real},
                                                                           {"height", AttributeKind::size},
                                                                           {"scale_w", AttributeKind::real},
                                                                           {"width", AttributeKind::size}};

/// `size * scale` in doubles, rounded down.
constexpr i64 scaled_size(const Rule& rule, i64 size, double scale) {
  const auto times = [scale](i64 plain) {
    const double product = static_cast<double>(plain > 0 ? plain : 0) * scale;
    return product > max_elements ? max_elements + 1 : static_cast<i64>(product);
  };
  if (!rule.is_symbolic(size)) return times(size);
  // With few binary places the product is exact, and the algebra can follow it.
  constexpr i64 unit = 256;
  if (const auto steps = static_cast<i64>(scale * unit); static_cast<double>(steps) == scale * unit)
    return rule.floor_divide(rule.multiply(size, steps), unit);
  return rule.algebra->unknown({times(rule.bounds(size).low), times(rule.bounds(size).high)});
}

/// (x [batch, channels, ...]) -> [batch, channels, ...]
template <int Axes>
constexpr bool interpolate_rule(const Rule& rule) {
  using At = InterpolateAttributes;
  const Type& x = rule.input(0);
  const i64 mode = rule.attributes[At::mode];
  if (mode < 0 || mode > static_cast<i64>(Interpolation::linear_aligned))
    return rule.fail("there is no mode number ", mode);
  if ((mode >= static_cast<i64>(Interpolation::linear) || x.dtype != DType::u8) && !rule.is_floating(x)) return false;
  if (x.shape.rank != Axes + 2) return rule.fail("the input needs ", Axes + 2, " dimensions: ", x.shape);
  for (int dim = 1; dim < x.shape.rank; ++dim)
    if (x.shape[dim] == 0) return rule.fail("dimension ", dim, " is empty: ", x.shape);
  Shape& result = (rule.outputs[0] = x).shape;
  for (int axis = 0; axis < Axes; ++axis) {
    // By its bits, which rise with a positive number, and which no compiler option can assume are not NaN.
    const i64 scale = rule.attributes[At::scale(axis)];
    if (scale < 0 || scale > std::bit_cast<i64>(1e9))
      return rule.fail("the scale factor is out of range: ", rule.real(At::scale(axis)));
    i64& size = result[2 + axis];
    size = scale == 0 ? rule.attributes[At::size(axis)] : scaled_size(rule, size, rule.real(At::scale(axis)));
    if (rule.less(size, 1)) return rule.fail("the output size must be positive: ", ShownSize{size}, " from ", x.shape);
  }
  return true;
}

constexpr Operator interpolate1d() { return {.rule = interpolate_rule<1>, .attributes = interpolate1d_attributes}; }
constexpr Operator interpolate2d() { return {.rule = interpolate_rule<2>, .attributes = interpolate2d_attributes}; }

}  // namespace wick::detail::ops
