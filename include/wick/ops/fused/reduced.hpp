// Weights of fewer than 32 bits that are kept row by row. Such a weight is two tensors: elements [rows, features] and
// f32 scales.
//
// The elements' dtype tells the format. If that has scales they are [rows + features], and the weight is
// `elements[row][feature] * scales[rows + feature] * scales[row]`. Otherwise that tensor is [0].
#pragma once

#include <wick/core/weight_type.hpp>
#include <wick/ops/fused/epilogue.hpp>
#include <wick/ops/indexing.hpp>

#define WICK_REDUCED_OPERATORS(X) X(reduce_weight) X(reduced_linear) X(reduced_embedding)

namespace wick::detail::ops {

constexpr bool is_reduced(const Rule& rule, DType dtype) {
  return find_weight_format(dtype) >= 0 || rule.fail("no weight format is stored as ", dtype);
}

constexpr i64 feature_count(const Rule& rule, const Type& elements) {
  return rule.multiply(elements.shape[1], format_stored_as(elements.dtype).weights_per_element());
}

constexpr i64 scale_count(const Rule& rule, const Type& elements) {
  if (!format_stored_as(elements.dtype).has_scales) return 0;
  return rule.add(elements.shape[0], feature_count(rule, elements));
}

constexpr bool is_f32_vector(const Rule& rule, const Type& type, i64 size, const char* name) {
  return (type.dtype == DType::f32 && type.shape.rank == 1 && !rule.differ(type.shape[0], size)) ||
         rule.fail("the ", name, " must be f32[", ShownSize{size}, "], not ", type);
}

/// Checks the elements in operand `first`, and the scales after them.
constexpr bool has_reduced_weight(const Rule& rule, int first) {
  const Type& elements = rule.input(first);
  if (elements.shape.rank != 2) return rule.fail("the weight needs 2 dimensions: ", elements.shape);
  return is_reduced(rule, elements.dtype) &&
         is_f32_vector(rule, rule.input(first + 1), scale_count(rule, elements), "scales");
}

WICK_HIDDEN inline constexpr AttributeSchema reduce_weight_attributes[] = {{"dtype", AttributeKind::dtype},
                                                                           {"transposed", AttributeKind::flag}};

/// (weight [rows, features], or [features, rows] if transposed) -> (elements, scales). It fails on a weight that is not
/// finite, or would not stay so.
constexpr bool reduce_weight_rule(const Rule& rule) {
  const Type& weight = rule.input(0);
  if (weight.dtype != DType::f32 || weight.shape.rank != 2) return rule.fail("needs an f32 matrix, not ", weight);
  const auto dtype = static_cast<DType>(rule.attributes[0]);
  if (!rule.has_dtype(rule.attributes[0]) || !is_reduced(rule, dtype)) return false;
  const int rows = rule.attributes[1] != 0 ? 1 : 0;
  const i64 features = weight.shape[1 - rows];
  const i64 per_element = format_stored_as(dtype).weights_per_element();
  const Type& elements = rule.outputs[0] = {dtype, {weight.shape[rows], rule.floor_divide(features, per_element)}};
  rule.outputs[1] = {DType::f32, {scale_count(rule, elements)}};
  return !rule.differ(feature_count(rule, elements), features) ||
         rule.fail("the features must be a multiple of ", per_element);
}

constexpr Operator reduce_weight() {
  return {.rule = reduce_weight_rule, .outputs = 2, .attributes = reduce_weight_attributes};
}

/// Gives the result of a linear layer, and checks its input, its optional operand `bias` and the residual after that.
constexpr bool layer_fits(const Rule& rule, i64 features, i64 rows, int bias) {
  const Type& x = rule.input(0);
  if (x.dtype != DType::f32 || x.shape.rank == 0 || rule.differ(x.shape[x.shape.rank - 1], features))
    return rule.fail("the input must be f32[..., ", ShownSize{features}, "], not ", x);
  rule.outputs[0] = x;
  rule.outputs[0].shape[x.shape.rank - 1] = rows;
  return (rule.input_count <= bias || is_f32_vector(rule, rule.input(bias), rows, "bias")) &&
         epilogue_fits(rule, bias + 1, rule.outputs[0]);
}

/// (x [..., in], elements [out, in], scales, [bias [out], [residual]]) -> [..., out]
constexpr bool reduced_linear_rule(const Rule& rule) {
  return has_reduced_weight(rule, 1) && layer_fits(rule, feature_count(rule, rule.input(1)), rule.input(1).shape[0], 3);
}

constexpr Operator reduced_linear() {
  return {.rule = reduced_linear_rule, .min_inputs = 3, .max_inputs = 5, .attributes = epilogue_attributes};
}

/// (elements [rows, features], scales, indices [...]) -> f32 [..., features]
constexpr bool reduced_embedding_rule(const Rule& rule) {
  return has_reduced_weight(rule, 0) && looks_up(rule, rule.input(2), feature_count(rule, rule.input(0)));
}

constexpr Operator reduced_embedding() { return {.rule = reduced_embedding_rule, .min_inputs = 3}; }

}  // namespace wick::detail::ops
