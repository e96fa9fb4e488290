// Operators that rescale values by statistics of their own.
#pragma once

#include <initializer_list>

#include <wick/ops/pointwise.hpp>

// clang-format off
#define WICK_NORMALIZATION_OPERATORS(X) \
  X(softmax) X(log_softmax) X(layer_norm) X(rms_norm) X(batch_norm) X(batch_norm_training) X(group_norm) X(instance_norm)
// clang-format on

namespace wick::detail::ops {

constexpr bool softmax_rule(const Rule& rule) {
  return unary_rule<Domain::floating>(rule) && rule.has_dim(rule.input(0).shape, rule.attributes[0]);
}

constexpr Operator softmax() { return {.rule = softmax_rule, .attributes = dim_attribute}; }
constexpr Operator log_softmax() { return softmax(); }

WICK_HIDDEN inline constexpr AttributeSchema norm_attributes[] = {
    {"eps", AttributeKind::real, std::bit_cast<i64>(1e-5)}};

/// (x, [weight, [bias]]) over the trailing dimensions `normalized_shape`.
constexpr bool layer_norm_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  Shape normalized;
  if (!unary_rule<Domain::floating>(rule) || !rule.have_same_dtype() || !rule.read_shape(1, normalized)) return false;
  for (int operand = 0; operand < rule.input_count; ++operand) {
    const Shape& shape = rule.input(operand).shape;
    bool fits = normalized.rank > 0 && (operand == 0 ? x.rank >= normalized.rank : shape.rank == normalized.rank);
    for (int back = 1; fits && back <= normalized.rank; ++back)
      fits = !rule.differ(shape.sizes[shape.rank - back], normalized.sizes[normalized.rank - back]);
    if (!fits)
      return rule.fail(operand == 0   ? "input"
                       : operand == 1 ? "weight"
                                      : "bias",
                       " features differ: ", shape, " against normalized shape ", normalized);
  }
  return true;
}

constexpr Operator layer_norm() {
  return {.rule = layer_norm_rule, .max_inputs = 3, .attributes = norm_attributes, .list = "normalized_shape"};
}

/// (x, [weight]) over the trailing dimensions `normalized_shape`.
constexpr Operator rms_norm() {
  return {.rule = layer_norm_rule, .max_inputs = 2, .attributes = norm_attributes, .list = "normalized_shape"};
}

/// Checks that x is [batch, channels, ...], and that the other operands, which are called `names`, are [channels].
constexpr bool fits_channels(const Rule& rule, std::initializer_list<const char*> names) {
  const Shape& x = rule.input(0).shape;
  if (!unary_rule<Domain::floating>(rule) || !rule.have_same_dtype()) return false;
  if (x.rank < 2) return rule.fail("the input needs 2 dimensions or more: ", x);
  for (int operand = 1; operand < rule.input_count; ++operand)
    if (const Shape& shape = rule.input(operand).shape; shape.rank != 1 || rule.differ(shape[0], x[1]))
      return rule.fail("channels differ: ", x, " against ", names.begin()[operand - 1], ' ', shape);
  return true;
}

/// (x [batch, channels, ...], mean, variance, [weight, [bias]]), by the given statistics.
constexpr bool batch_norm_rule(const Rule& rule) { return fits_channels(rule, {"mean", "variance", "weight", "bias"}); }

constexpr Operator batch_norm() {
  return {.rule = batch_norm_rule, .min_inputs = 3, .max_inputs = 5, .attributes = norm_attributes};
}

/// (x [batch, channels, ...], [weight, [bias]]) -> (y, mean [channels], variance [channels]), by the batch's
/// statistics. The variance is without Bessel's correction, and the statistics of nothing are zeros.
constexpr bool batch_norm_training_rule(const Rule& rule) {
  if (!fits_channels(rule, {"weight", "bias"})) return false;
  const Type& x = rule.input(0);
  rule.outputs[1] = rule.outputs[2] = {x.dtype, Shape{x.shape[1]}};
  for (int dim = 0; dim < x.shape.rank; ++dim)
    if (dim != 1 && x.shape[dim] != 1) return true;
  return rule.fail("statistics need more than one value for each channel");
}

constexpr Operator batch_norm_training() {
  return {.rule = batch_norm_training_rule, .max_inputs = 3, .outputs = 3, .attributes = norm_attributes};
}

WICK_HIDDEN inline constexpr AttributeSchema group_norm_attributes[] = {norm_attributes[0],
                                                                        {"groups", AttributeKind::integer, 1}};

/// (x [batch, channels, ...], [weight, [bias]]), by the statistics of each group of channels of each item.
constexpr bool group_norm_rule(const Rule& rule) {
  if (!fits_channels(rule, {"weight", "bias"})) return false;
  const Shape& x = rule.input(0).shape;
  const i64 groups = rule.attributes[1];
  return (groups > 0 && (rule.is_symbolic(x[1]) || x[1] % groups == 0)) ||
         rule.fail("the channels of ", x, " do not divide into ", groups, " groups");
}

constexpr Operator group_norm() {
  return {.rule = group_norm_rule, .max_inputs = 3, .attributes = group_norm_attributes};
}

/// The same with a group for each channel.
constexpr bool instance_norm_rule(const Rule& rule) {
  if (!fits_channels(rule, {"weight", "bias"})) return false;
  const Shape& x = rule.input(0).shape;
  for (int dim = 2; dim < x.rank; ++dim)
    if (x[dim] != 1) return true;
  return rule.fail("statistics need more than one value for each channel");
}

constexpr Operator instance_norm() {
  return {.rule = instance_norm_rule, .max_inputs = 3, .attributes = norm_attributes};
}

}  // namespace wick::detail::ops
