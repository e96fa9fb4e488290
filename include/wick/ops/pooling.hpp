// Pooling over one or two dimensions: the largest element or the average of each window.
#pragma once

#include <wick/ops/convolution.hpp>

// clang-format off
#define WICK_POOLING_OPERATORS(X) \
  X(max_pool1d) X(max_pool2d) X(avg_pool1d) X(avg_pool2d) X(adaptive_max_pool1d) X(adaptive_max_pool2d) \
  X(adaptive_avg_pool1d) X(adaptive_avg_pool2d)
// clang-format on

namespace wick::detail::ops {

/// The attributes of a pool start with these. Each dimension then has its kernel size and a `Window`.
struct PoolAttributes {
  static constexpr int ceil_mode = 0;
  static constexpr int count_include_pad = 1;  ///< Only averages have this and the next.
  static constexpr int divisor_override = 2;   ///< Zero for none.
  static constexpr int per_axis = 1 + Window::attribute_count;

  /// Where the kernel size of spatial dimension `axis` is.
  static constexpr int kernel(bool is_average, int axis) { return (is_average ? 3 : 1) + per_axis * axis; }
};

#define WICK_POOL_1D {"kernel", AttributeKind::integer, 1}, WICK_WINDOW_1D
#define WICK_POOL_2D \
  {"kernel_h", AttributeKind::integer, 1}, WICK_WINDOW_DOWN, {"kernel_w", AttributeKind::integer, 1}, WICK_WINDOW_ACROSS
#define WICK_POOL_AVERAGE {"count_include_pad", AttributeKind::flag, 1}, {"divisor_override"}
WICK_HIDDEN inline constexpr AttributeSchema max_pool1d_attributes[] = {{"ceil_mode", AttributeKind::flag},
                                                                        WICK_POOL_1D};
WICK_HIDDEN inline constexpr AttributeSchema max_pool2d_attributes[] = {{"ceil_mode", AttributeKind::flag},
                                                                        WICK_POOL_2D};
WICK_HIDDEN inline constexpr AttributeSchema avg_pool1d_attributes[] = {
    {"ceil_mode", AttributeKind::flag}, WICK_POOL_AVERAGE, WICK_POOL_1D};
WICK_HIDDEN inline constexpr AttributeSchema avg_pool2d_attributes[] = {
    {"ceil_mode", AttributeKind::flag}, WICK_POOL_AVERAGE, WICK_POOL_2D};
#undef WICK_POOL_1D
#undef WICK_POOL_2D
#undef WICK_POOL_AVERAGE

/// Checks that `x` is [batch, channels, ...] or [channels, ...], and that none of its last `filled` sizes is zero.
constexpr bool is_poolable(const Rule& rule, int axes, int filled) {
  const Shape& x = rule.input(0).shape;
  if (x.rank != axes + 1 && x.rank != axes + 2)
    return rule.fail("the input needs ", axes + 1, " or ", axes + 2, " dimensions: ", x);
  for (int dim = x.rank - filled; dim < x.rank; ++dim)
    if (x[dim] == 0) return rule.fail("dimension ", dim, " is empty: ", x);
  return true;
}

/// (x [batch, channels, ...]) -> [batch, channels, ...]. The batch may be left out.
template <int Axes, bool IsAverage>
constexpr bool pool_rule(const Rule& rule) {
  const Type& x = rule.input(0);
  const bool takes_integers = IsAverage ? x.dtype == DType::i64 : Axes == 2;
  if (!(takes_integers ? rule.is_numeric(x) : rule.is_floating(x)) || !is_poolable(rule, Axes, Axes + 1)) return false;
  rule.outputs[0] = x;
  for (int axis = 0; axis < Axes; ++axis) {
    const int at = PoolAttributes::kernel(IsAverage, axis);
    const i64 taps = rule.attributes[at];
    const Window window = Window::read(rule.attributes, at + 1, 0);
    if (taps < 1 || taps > Window::limit) return rule.fail("the kernel size is out of range: ", taps);
    if (!window.is_valid(rule)) return false;
    if (IsAverage && window.dilation != 1) return rule.fail("an average takes no dilation");
    if (const i64 padding = rule.maximum(window.before, window.after); padding > taps / 2)
      return rule.fail("the padding is more than half the kernel size: ", padding, " against ", taps);
    // How far past the input's end the last window may start. Rounding up never adds one that holds only padding.
    i64 overhang = window.after - window.reach(rule, taps);
    if (rule.attributes[PoolAttributes::ceil_mode] != 0) overhang = rule.minimum(overhang + window.stride - 1, -1);
    i64& size = rule.outputs[0].shape[x.shape.rank - Axes + axis];
    const i64 room = rule.add(size, window.before + overhang);
    if (rule.less(room, 0))
      return rule.fail("the kernel is larger than the padded input: ", x.shape, " against kernel size ", taps);
    size = rule.add(rule.floor_divide(room, window.stride), 1);
  }
  return true;
}

constexpr Operator max_pool1d() { return {.rule = pool_rule<1, false>, .attributes = max_pool1d_attributes}; }
constexpr Operator max_pool2d() { return {.rule = pool_rule<2, false>, .attributes = max_pool2d_attributes}; }
constexpr Operator avg_pool1d() { return {.rule = pool_rule<1, true>, .attributes = avg_pool1d_attributes}; }
constexpr Operator avg_pool2d() { return {.rule = pool_rule<2, true>, .attributes = avg_pool2d_attributes}; }

WICK_HIDDEN inline constexpr AttributeSchema adaptive_pool1d_attributes[] = {{"length", AttributeKind::size, 1}};
WICK_HIDDEN inline constexpr AttributeSchema adaptive_pool2d_attributes[] = {{"height", AttributeKind::size, 1},
                                                                             {"width", AttributeKind::size, 1}};

/// The same, where the attributes are the result's last sizes.
template <int Axes>
constexpr bool adaptive_pool_rule(const Rule& rule) {
  const Type& x = rule.input(0);
  if (!rule.is_floating(x) || !is_poolable(rule, Axes, Axes)) return false;
  rule.outputs[0] = x;
  for (int axis = 0; axis < Axes; ++axis) {
    const int dim = x.shape.rank - Axes + axis;
    const i64 size = rule.outputs[0].shape[dim] = rule.attributes[axis];
    // The kernel multiplies the two sizes.
    if (rule.less(size, 0) || rule.less(Window::limit * Window::limit, rule.multiply(size, x.shape[dim])))
      return rule.fail("the output size is out of range: ", ShownSize{size});
  }
  return true;
}

constexpr Operator adaptive_max_pool1d() {
  return {.rule = adaptive_pool_rule<1>, .attributes = adaptive_pool1d_attributes};
}
constexpr Operator adaptive_max_pool2d() {
  return {.rule = adaptive_pool_rule<2>, .attributes = adaptive_pool2d_attributes};
}
constexpr Operator adaptive_avg_pool1d() { return adaptive_max_pool1d(); }
constexpr Operator adaptive_avg_pool2d() { return adaptive_max_pool2d(); }

}  // namespace wick::detail::ops
