// Convolution over one or two dimensions.
#pragma once

#include <wick/ops/matrix.hpp>

#define WICK_CONVOLUTION_OPERATORS(X) X(conv1d) X(conv2d)

namespace wick::detail::ops {

/// How a window slides along one dimension. These are four attributes in a row.
struct Window {
  static constexpr int attribute_count = 4;
  /// Keeps every product of a stride or dilation with a size far from overflow.
  static constexpr i64 limit = i64{1} << 30;

  i64 stride = 1;
  i64 before = 0;  ///< Padding.
  i64 after = 0;
  i64 dilation = 1;

  /// The window of spatial dimension `axis`, where the first window starts at attribute `first`.
  static constexpr Window read(const i64* attributes, int first, int axis) {
    const int at = first + attribute_count * axis;
    return {attributes[at], attributes[at + 1], attributes[at + 2], attributes[at + 3]};
  }

  constexpr bool is_valid(const Rule& rule) const {
    if (stride < 1 || stride > limit) return rule.fail("the stride is out of range: ", stride);
    if (dilation < 1 || dilation > limit) return rule.fail("the dilation is out of range: ", dilation);
    return (before >= 0 && after >= 0 && before <= limit && after <= limit) ||
           rule.fail("the padding is out of range: ", before, " and ", after);
  }

  /// The stretch of input that a kernel of `taps` covers.
  constexpr i64 reach(const Rule& rule, i64 taps) const {
    return rule.add(rule.multiply(dilation, rule.subtract(taps, 1)), 1);
  }
};

WICK_HIDDEN inline constexpr AttributeSchema conv1d_attributes[] = {{"groups", AttributeKind::integer, 1},
                                                                    {"stride", AttributeKind::integer, 1},
                                                                    {"pad_left"},
                                                                    {"pad_right"},
                                                                    {"dilation", AttributeKind::integer, 1}};

WICK_HIDDEN inline constexpr AttributeSchema conv2d_attributes[] = {
    {"groups", AttributeKind::integer, 1},     {"stride_h", AttributeKind::integer, 1}, {"pad_top"},  {"pad_bottom"},
    {"dilation_h", AttributeKind::integer, 1}, {"stride_w", AttributeKind::integer, 1}, {"pad_left"}, {"pad_right"},
    {"dilation_w", AttributeKind::integer, 1}};

/// (x [batch, in, ...], weight [out, in / groups, ...], [bias [out]]) -> [batch, out, ...]
///
/// An input one step too short for the kernel gives an empty result only if it is empty itself, so that a stream can
/// be handed a block of no samples.
template <int Axes>
constexpr bool convolution_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const Shape& weight = rule.input(1).shape;
  const i64 groups = rule.attributes[0];
  if (!rule.have_same_dtype() || !rule.is_floating(rule.input(0))) return false;
  if (x.rank != Axes + 2 || weight.rank != Axes + 2)
    return rule.fail("input and weight need ", Axes + 2, " dimensions: ", x, " against weight ", weight);
  if (groups < 1 || rule.less(weight[0], groups) || (!rule.is_symbolic(weight[0]) && weight[0] % groups != 0))
    return rule.fail("weight ", weight, " does not divide into ", groups, " groups");
  if (rule.differ(x[1], rule.multiply(weight[1], groups)))
    return groups == 1 ? rule.fail("input channels differ: ", x, " against weight ", weight)
                       : rule.fail("input channels differ: ", x, " against weight ", weight, " in ", groups, " groups");
  Type& result = rule.outputs[0] = rule.input(0);
  result.shape[1] = weight[0];
  for (int dim = 2; dim < x.rank; ++dim) {
    const Window window = Window::read(rule.attributes, 1, dim - 2);
    if (!window.is_valid(rule)) return false;
    if (weight[dim] == 0) return rule.fail("the kernel is empty: weight ", weight);
    const i64 room = rule.subtract(rule.add(x[dim], window.before + window.after), window.reach(rule, weight[dim]));
    if (rule.less(room, x[dim] == 0 ? -1 : 0))
      return rule.fail("the kernel is larger than the padded input: ", x, " against weight ", weight);
    result.shape[dim] = rule.add(rule.floor_divide(room, window.stride), 1);
  }
  return bias_fits(rule, weight[0]);
}

constexpr Operator conv1d() {
  return {.rule = convolution_rule<1>, .min_inputs = 2, .max_inputs = 3, .attributes = conv1d_attributes};
}
constexpr Operator conv2d() {
  return {.rule = convolution_rule<2>, .min_inputs = 2, .max_inputs = 3, .attributes = conv2d_attributes};
}

}  // namespace wick::detail::ops
