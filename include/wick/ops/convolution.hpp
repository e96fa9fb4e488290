// Convolution over one or two dimensions: plain, transposed and of a stream.
#pragma once

#include <wick/ops/matrix.hpp>

#define WICK_CONVOLUTION_OPERATORS(X) X(conv1d) X(conv2d) X(conv_transpose1d) X(conv_transpose2d) X(causal_conv1d)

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

// clang-format off
/// The schemas of one `Window`, and those of a convolution.
#define WICK_WINDOW(axis, before, after) \
  {"stride" axis, AttributeKind::integer, 1}, {before}, {after}, {"dilation" axis, AttributeKind::integer, 1}
#define WICK_WINDOW_1D WICK_WINDOW("", "pad_left", "pad_right")
#define WICK_WINDOW_DOWN WICK_WINDOW("_h", "pad_top", "pad_bottom")
#define WICK_WINDOW_ACROSS WICK_WINDOW("_w", "pad_left", "pad_right")
#define WICK_CONV1D_ATTRIBUTES {"groups", AttributeKind::integer, 1}, WICK_WINDOW_1D
#define WICK_CONV2D_ATTRIBUTES {"groups", AttributeKind::integer, 1}, WICK_WINDOW_DOWN, WICK_WINDOW_ACROSS
// clang-format on

WICK_HIDDEN inline constexpr AttributeSchema conv1d_attributes[] = {WICK_CONV1D_ATTRIBUTES};
WICK_HIDDEN inline constexpr AttributeSchema conv2d_attributes[] = {WICK_CONV2D_ATTRIBUTES};

/// Checks the element types, the ranks, and that the weight's first size divides into groups, which attribute 0 counts.
constexpr bool fits_groups(const Rule& rule, int axes) {
  const Shape& x = rule.input(0).shape;
  const Shape& weight = rule.input(1).shape;
  const i64 groups = rule.attributes[0];
  if (!rule.have_same_dtype() || !rule.is_floating(rule.input(0))) return false;
  if (x.rank != axes + 2 || weight.rank != axes + 2)
    return rule.fail("input and weight need ", axes + 2, " dimensions: ", x, " against weight ", weight);
  if (groups < 1 || rule.less(weight[0], groups) || (!rule.is_symbolic(weight[0]) && weight[0] % groups != 0))
    return rule.fail("weight ", weight, " does not divide into ", groups, " groups");
  return true;
}

/// (x [batch, in, ...], weight [out, in / groups, ...], [bias [out]]) -> [batch, out, ...]
///
/// An input one step too short for the kernel gives an empty result only if it is empty itself, so that a stream can
/// be handed a block of no samples.
template <int Axes>
constexpr bool convolution_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const Shape& weight = rule.input(1).shape;
  const i64 groups = rule.attributes[0];
  if (!fits_groups(rule, Axes)) return false;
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

constexpr Operator convolution(bool (*rule)(const Rule&), Span<const AttributeSchema> attributes) {
  return {.rule = rule, .min_inputs = 2, .max_inputs = 3, .attributes = attributes};
}

constexpr Operator conv1d() { return convolution(convolution_rule<1>, conv1d_attributes); }
constexpr Operator conv2d() { return convolution(convolution_rule<2>, conv2d_attributes); }

WICK_HIDDEN inline constexpr AttributeSchema conv_transpose1d_attributes[] = {WICK_CONV1D_ATTRIBUTES,
                                                                              {"output_padding", AttributeKind::size}};

WICK_HIDDEN inline constexpr AttributeSchema conv_transpose2d_attributes[] = {
    WICK_CONV2D_ATTRIBUTES, {"output_padding_h", AttributeKind::size}, {"output_padding_w", AttributeKind::size}};

/// (x [batch, in, ...], weight [in, out / groups, ...], [bias [out]]) -> [batch, out, ...]
template <int Axes>
constexpr bool transposed_convolution_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const Shape& weight = rule.input(1).shape;
  if (!fits_groups(rule, Axes)) return false;
  if (rule.differ(x[1], weight[0])) return rule.fail("input channels differ: ", x, " against weight ", weight);
  Type& result = rule.outputs[0] = rule.input(0);
  result.shape[1] = rule.multiply(weight[1], rule.attributes[0]);
  for (int dim = 2; dim < x.rank; ++dim) {
    const Window window = Window::read(rule.attributes, 1, dim - 2);
    const i64 extra = rule.attributes[1 + Window::attribute_count * Axes + dim - 2];
    if (!window.is_valid(rule)) return false;
    if (weight[dim] == 0) return rule.fail("the kernel is empty: weight ", weight);
    if (x[dim] == 0 && x[0] != 0 && !rule.is_symbolic(x[0])) return rule.fail("dimension ", dim, " is empty: ", x);
    if (rule.less(extra, 0) || rule.less(rule.maximum(window.stride, window.dilation) - 1, extra))
      return rule.fail("the output padding must be from 0 to less than the stride or dilation: ", ShownSize{extra});
    const i64 covered =
        rule.add(rule.multiply(rule.subtract(x[dim], 1), window.stride), window.reach(rule, weight[dim]));
    result.shape[dim] = rule.subtract(rule.add(covered, extra), window.before + window.after);
    if (rule.less(result.shape[dim], x[0] == 0 || rule.is_symbolic(x[0]) ? 0 : 1))
      return rule.fail("the padding leaves no result: ", x, " against weight ", weight);
  }
  return bias_fits(rule, result.shape[1]);
}

constexpr Operator conv_transpose1d() {
  return convolution(transposed_convolution_rule<1>, conv_transpose1d_attributes);
}
constexpr Operator conv_transpose2d() {
  return convolution(transposed_convolution_rule<2>, conv_transpose2d_attributes);
}

WICK_HIDDEN inline constexpr AttributeSchema causal_conv1d_attributes[] = {{"groups", AttributeKind::integer, 1},
                                                                           {"dilation", AttributeKind::integer, 1}};

/// (history [batch, in, capacity], position, x [batch, in, length], weight, [bias]) -> (history, position, y), in f32.
///
/// The history is a ring of the samples before `x`, and `position` is where the next one goes. Reading and writing it
/// are one operator, so that no order of a graph's nodes can keep the old history alive and force a copy.
constexpr bool causal_convolution_rule(const Rule& rule) {
  const Type& history = rule.input(0);
  const Type& position = rule.input(1);
  const Shape& x = rule.input(2).shape;
  const Shape& weight = rule.input(3).shape;
  if (history.dtype != DType::f32 || rule.input(2).dtype != DType::f32)
    return rule.fail("needs f32: ", rule.input(2), " against history ", history);
  if (position.dtype != DType::i64 || position.shape.rank != 0)
    return rule.fail("the position must be an i64 scalar: ", position);
  if (x.rank != 3 || weight.rank != 3)
    return rule.fail("input and weight need 3 dimensions: ", x, " against weight ", weight);
  // The plain rule checks the rest. Its padding only has to be enough, since the length stays as it is.
  const i64 plain[] = {rule.attributes[0], 1, Window::limit, 0, rule.attributes[1]};
  if (!convolution_rule<1>(
          {rule.inputs + 2, rule.input_count - 2, plain, 5, rule.outputs + 2, rule.error, rule.algebra}))
    return false;
  if (weight[1] == 0) return rule.fail("the kernel is empty: weight ", weight);
  if (history.shape.rank != 3 || rule.differ(history.shape[0], x[0]) || rule.differ(history.shape[1], x[1]))
    return rule.fail("the batch or channels differ: ", x, " against history ", history.shape);
  if (rule.less(history.shape[2], rule.multiply(rule.attributes[1], rule.subtract(weight[2], 1))))
    return rule.fail("the history is shorter than the kernel reaches: ", history.shape, " against weight ", weight);
  rule.outputs[0] = history;
  rule.outputs[1] = position;
  rule.outputs[2].shape[2] = x[2];
  return true;
}

constexpr Operator causal_conv1d() {
  return {.rule = causal_convolution_rule,
          .min_inputs = 4,
          .max_inputs = 5,
          .outputs = 3,
          .attributes = causal_conv1d_attributes,
          .updates = true};
}

}  // namespace wick::detail::ops
