// Layers on 8-bit integers with one scale for each image and one for each filter.
//
// A *grid* is a scale and a zero point, and level `q` from 0 to 255 stands for `(q - zero) * scale`. The grid of an
// image that was not finite has a scale of NaN. Weights are signed. Levels travel as i32 *words*, each with four
// channels from its lowest byte up, so these layers have the shapes of f32 ones with a quarter of the channels.
#pragma once

#include <wick/ops/fused/blocks.hpp>
#include <wick/ops/fused/channels_last.hpp>

// clang-format off
#define WICK_INTEGER_OPERATORS(X) \
  X(fake_quantize) X(quantize) X(quantize_filters) X(integer_linear) X(integer_conv2d) X(integer_expanded_depthwise)
// clang-format on

namespace wick::detail::ops {

/// No sum of so many words of products overflows 32 bits.
inline constexpr i64 most_integer_words = i64{1} << 14;

/// Checks the scale and the zero point that follow an f32 operand.
constexpr bool has_grid_operands(const Rule& rule) {
  const auto is_number = [&](int at) { return rule.input(at).dtype == DType::f32 && rule.input(at).shape.rank == 0; };
  return (rule.input_count == 3 && is_number(1) && is_number(2)) || rule.fail("needs an f32 scale and zero point");
}

/// (x, scale, zero point) -> the nearest numbers on that grid. What is not finite becomes NaN.
constexpr bool fake_quantize_rule(const Rule& rule) {
  rule.outputs[0] = rule.input(0);
  return (rule.input(0).dtype == DType::f32 || rule.fail("needs f32, not ", rule.input(0).dtype)) &&
         has_grid_operands(rule);
}

constexpr Operator fake_quantize() { return {.rule = fake_quantize_rule, .min_inputs = 3}; }

WICK_HIDDEN inline constexpr AttributeSchema quantize_attributes[] = {{"by_image", AttributeKind::flag}};

/// (x [..., channels], [scale, zero point]) -> (words [..., channels / 4], grids [images, 2]). Without a grid, each
/// image gets the finest that holds its elements and zero. Unless it goes `by_image`, all of `x` is one image.
constexpr bool quantize_rule(const Rule& rule) {
  const Type& x = rule.input(0);
  const bool by_image = rule.attributes[0] != 0;
  if (x.dtype != DType::f32 || x.shape.rank < (by_image ? 2 : 1)) return rule.fail("cannot quantise ", x);
  rule.outputs[0] = {DType::i32, x.shape};
  rule.outputs[0].shape[x.shape.rank - 1] = rule.ceil_divide(x.shape[x.shape.rank - 1], 4);
  rule.outputs[1] = {DType::f32, {by_image ? x.shape[0] : 1, 2}};
  return rule.input_count == 1 || has_grid_operands(rule);
}

constexpr Operator quantize() {
  return {.rule = quantize_rule, .max_inputs = 3, .outputs = 2, .attributes = quantize_attributes};
}

WICK_HIDDEN inline constexpr AttributeSchema quantize_filters_attributes[] = {{"transposed", AttributeKind::flag},
                                                                              {"exact", AttributeKind::flag}};

/// (weight [filters, channels, kh, kw], or a matrix) -> (words [filters, channels / 4, kh, kw], steps [filters]). It
/// fails on a weight that is not finite, and if `exact` on one whose filters are not whole multiples of their steps.
constexpr bool quantize_filters_rule(const Rule& rule) {
  const Type& weight = rule.input(0);
  const bool is_matrix = weight.shape.rank == 2;
  const int filters = rule.attributes[0] != 0 ? 1 : 0;
  if (weight.dtype != DType::f32 || (!is_matrix && (weight.shape.rank != 4 || filters != 0)))
    return rule.fail("needs the f32 weight of a linear layer or a convolution, not ", weight);
  rule.outputs[0] = {DType::i32,
                     {weight.shape[filters], rule.ceil_divide(weight.shape[1 - filters], 4),
                      is_matrix ? 1 : weight.shape[2], is_matrix ? 1 : weight.shape[3]}};
  rule.outputs[1] = {DType::f32, {weight.shape[filters]}};
  return true;
}

constexpr Operator quantize_filters() {
  return {.rule = quantize_filters_rule, .outputs = 2, .attributes = quantize_filters_attributes};
}

/// Applies the rule of an f32 layer to one that has words in operand 0 and in operand `weight`, and grids in operand
/// `grids`. That rule does not see the grids.
constexpr bool on_words(const Rule& rule, bool (*plain)(const Rule&), int weight, int grids, bool by_image = true) {
  const Type x{DType::f32, rule.input(0).shape};
  const Type filters{DType::f32, rule.input(weight).shape};
  if (rule.input(0).dtype != DType::i32 || rule.input(weight).dtype != DType::i32 || filters.shape.rank != 4)
    return rule.fail("needs i32 words, not ", rule.input(0), " and ", rule.input(weight));
  if (!has_fixed_sizes(rule, filters.shape)) return false;
  if (filters.shape.numel(1, 4) > most_integer_words) return rule.fail("the sums could overflow: ", filters.shape);
  const Type* inputs[8]{};
  Rule inner = rule;
  inner.inputs = inputs;
  inner.input_count = 0;
  for (int at = 0; at < rule.input_count; ++at)
    if (at != grids) inputs[inner.input_count++] = at == 0 ? &x : at == weight ? &filters : rule.inputs[at];
  if (!plain(inner)) return false;
  const Type& given = rule.input(grids);
  return (given.dtype == DType::f32 && given.shape.rank == 2 && !rule.differ(given.shape[1], 2) &&
          !rule.differ(given.shape[0], by_image ? x.shape[0] : 1)) ||
         rule.fail(given, " are not the grids of ", x.shape);
}

/// (x [..., in / 4], weight [out, in / 4, 1, 1], bias [out], scale [out], one grid, [residual]) -> f32 [..., out]
constexpr bool integer_linear_rule(const Rule& rule) {
  const auto plain = [](const Rule& inner) {
    const Shape& weight = inner.input(1).shape;
    if (weight[1] == 0 || weight.numel(2, 4) != 1) return inner.fail("this is no matrix: ", weight);
    return is_f32_vector(inner, inner.input(2), weight[0], "bias") && layer_fits(inner, weight[1], weight[0], 3);
  };
  return on_words(rule, plain, 1, 4, false);
}

constexpr Operator integer_linear() {
  return {.rule = integer_linear_rule, .min_inputs = 5, .max_inputs = 6, .attributes = epilogue_attributes};
}

/// `conv2d_channels_last` of one group, with the grids before the residual.
constexpr bool integer_conv2d_rule(const Rule& rule) {
  return (rule.attributes[epilogue_attribute_count] == 1 || rule.fail("cannot take groups")) &&
         on_words(rule, channels_last_convolution_rule, 1, 4);
}

constexpr Operator integer_conv2d() {
  return {.rule = integer_conv2d_rule, .min_inputs = 5, .max_inputs = 6, .attributes = conv2d_channels_last_attributes};
}

WICK_HIDDEN inline constexpr AttributeSchema integer_expanded_depthwise_attributes[] = {
    WICK_EXPANDED_DEPTHWISE_ATTRIBUTES, {"quantizes_result", AttributeKind::flag}};
inline constexpr int quantizes_result_attribute = std::ssize(expanded_depthwise_attributes);

/// `expanded_depthwise` whose pointwise layer is on words, with the grids last. The depthwise one stays f32. It gives
/// (f32 result, no grids), or if it `quantizes_result` (words, grids) on the grid of its `low` and `high`.
constexpr bool integer_expanded_depthwise_rule(const Rule& rule) {
  if (!on_words(rule, expanded_depthwise_rule, 4, 7)) return false;
  const bool quantizes = rule.attributes[quantizes_result_attribute] != 0;
  Type& result = rule.outputs[0];
  rule.outputs[1] = {DType::f32, {quantizes ? result.shape[0] : 0, 2}};
  if (!quantizes) return true;
  const i64 channels = rule.input(4).shape[0];
  result.dtype = DType::i32;
  result.shape[3] = channels / 4;
  if (rule.attributes[0] != 0) return rule.fail("cannot quantise the result of an activation");
  return channels % 4 == 0 || rule.fail(channels, " channels do not fill whole words");
}

constexpr Operator integer_expanded_depthwise() {
  return {.rule = integer_expanded_depthwise_rule,
          .min_inputs = 8,
          .outputs = 2,
          .attributes = integer_expanded_depthwise_attributes};
}

}  // namespace wick::detail::ops
