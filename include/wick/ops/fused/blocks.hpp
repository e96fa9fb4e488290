// Weights that are quantised by blocks. Such a [rows, features] weight is three tensors:
//
//   levels          u8 [panels, blocks, bytes]    of 16 rows and 64 features each; the bytes tell the format
//   block scales    bf16 [panels, blocks, 16]
//   feature scales  f32 [features]
//
// One block of one row is `feature_scales * hadamard(levels * block_scale)`. docs/file-format.md has the order of the
// levels.
#pragma once

#include <wick/ops/fused/reduced.hpp>

#define WICK_BLOCK_OPERATORS(X) X(quantize_weight) X(quantized_linear) X(quantized_embedding) X(widen_weight)

namespace wick::detail::ops {

constexpr bool has_fixed_sizes(const Rule& rule, const Shape& shape) {
  return !ranges::any_of(shape, [&](i64 size) { return rule.is_symbolic(size); }) ||
         rule.fail("a quantised weight needs fixed sizes: ", shape);
}

/// Checks the three operands from `first` on.
constexpr bool has_block_weight(const Rule& rule, int first, i64 rows) {
  const Type& levels = rule.input(first);
  const Type& block_scales = rule.input(first + 1);
  const Type& features = rule.input(first + 2);
  if (!has_fixed_sizes(rule, levels.shape) || !has_fixed_sizes(rule, features.shape)) return false;
  if (features.dtype != DType::f32 || features.shape.rank != 1 || features.shape[0] < 1 || rows < 1)
    return rule.fail("there is no quantised weight of ", rows, " rows and the feature scales ", features);
  const i64 panels = rule.ceil_divide(rows, panel_rows);
  const i64 blocks = rule.ceil_divide(features.shape[0], block_features);
  const bool fits = levels.dtype == DType::u8 && levels.shape.rank == 3 && levels.shape[0] == panels &&
                    levels.shape[1] == blocks && find_block_format(levels.shape[2]) >= 0 &&
                    block_scales.dtype == DType::bf16 && block_scales.shape == Shape{panels, blocks, panel_rows};
  return fits || rule.fail(levels, " and ", block_scales, " are no weight of ", rows, " by ", features.shape[0]);
}

WICK_HIDDEN inline constexpr AttributeSchema quantize_weight_attributes[] = {{"bits", AttributeKind::integer, 8},
                                                                             {"transposed", AttributeKind::flag}};

/// (weight [rows, features], or [features, rows] if transposed, [the inputs' root mean squares [features]]) -> the
/// three tensors. It fails on a weight that is not finite, or would not stay so.
constexpr bool quantize_weight_rule(const Rule& rule) {
  const Type& weight = rule.input(0);
  if (!has_fixed_sizes(rule, weight.shape)) return false;
  if (weight.dtype != DType::f32 || weight.shape.rank != 2 || weight.shape.numel() == 0)
    return rule.fail("needs an f32 matrix with elements, not ", weight);
  const i64 bytes = rule.multiply(rule.attributes[0], block_bytes(1));
  if (find_block_format(bytes) < 0) return rule.fail("no weight format has ", rule.attributes[0], " bits");
  const int rows = rule.attributes[1] != 0 ? 1 : 0;
  const i64 features = weight.shape[1 - rows];
  const i64 panels = rule.ceil_divide(weight.shape[rows], panel_rows);
  const i64 blocks = rule.ceil_divide(features, block_features);
  rule.outputs[0] = {DType::u8, {panels, blocks, bytes}};
  rule.outputs[1] = {DType::bf16, {panels, blocks, panel_rows}};
  rule.outputs[2] = {DType::f32, {features}};
  return rule.input_count < 2 || is_f32_vector(rule, rule.input(1), features, "sizes of the inputs");
}

constexpr Operator quantize_weight() {
  return {.rule = quantize_weight_rule, .max_inputs = 2, .outputs = 3, .attributes = quantize_weight_attributes};
}

WICK_HIDDEN inline constexpr AttributeSchema quantized_linear_attributes[] = {
    WICK_EPILOGUE_ATTRIBUTES, {"rows", AttributeKind::integer, 1}, {"quantizes_input", AttributeKind::flag}};

/// (x [..., features], levels, block scales, feature scales, [bias [rows], [residual]]) -> [..., rows]
constexpr bool quantized_linear_rule(const Rule& rule) {
  const i64 rows = rule.attributes[epilogue_attribute_count];
  return has_block_weight(rule, 1, rows) && layer_fits(rule, rule.input(3).shape[0], rows, 4);
}

constexpr Operator quantized_linear() {
  return {.rule = quantized_linear_rule, .min_inputs = 4, .max_inputs = 6, .attributes = quantized_linear_attributes};
}

WICK_HIDDEN inline constexpr AttributeSchema rows_attribute[] = {{"rows", AttributeKind::integer, 1}};

/// (levels, block scales, feature scales, indices [...]) -> f32 [..., features]
constexpr bool quantized_embedding_rule(const Rule& rule) {
  return has_block_weight(rule, 0, rule.attributes[0]) && looks_up(rule, rule.input(3), rule.input(2).shape[0]);
}

constexpr Operator quantized_embedding() {
  return {.rule = quantized_embedding_rule, .min_inputs = 4, .attributes = rows_attribute};
}

/// (the two or three tensors of a reduced weight) -> f32, in a shape that has the weight's rows first.
constexpr bool widen_weight_rule(const Rule& rule) {
  Shape& shape = (rule.outputs[0] = {DType::f32}).shape;
  if (!rule.read_shape(0, shape) || !has_fixed_sizes(rule, shape)) return false;
  if (shape.rank < 2 || !is_valid(shape)) return rule.fail("this is no shape of a weight: ", shape);
  const bool has_blocks = rule.input_count == 3;
  if (has_blocks ? !has_block_weight(rule, 0, shape[0]) : !has_reduced_weight(rule, 0)) return false;
  const i64 features = has_blocks ? rule.input(2).shape[0] : feature_count(rule, rule.input(0));
  return (features == shape.numel(1, shape.rank) && (has_blocks || rule.input(0).shape[0] == shape[0])) ||
         rule.fail("the weight does not have the shape ", shape);
}

constexpr Operator widen_weight() {
  return {.rule = widen_weight_rule, .min_inputs = 2, .max_inputs = 3, .list = "shape", .widens = true};
}

}  // namespace wick::detail::ops
