// Operators that pick or replace elements at positions held in a tensor. Their kernels check every index.
#pragma once

#include <wick/ops/layout.hpp>

// clang-format off
#define WICK_INDEXING_OPERATORS(X) \
  X(embedding) X(index_select) X(index_copy) X(gather) X(scatter) X(scatter_add) X(repeat_indices)
// clang-format on

namespace wick::detail::ops {

constexpr bool is_index(const Rule& rule, const Type& type) {
  return type.dtype == DType::i64 || type.dtype == DType::i32 ||
         rule.fail("indices must be i64 or i32, not ", type.dtype);
}

/// Gives the result of an embedding.
constexpr bool looks_up(const Rule& rule, const Type& indices, i64 features, DType dtype = DType::f32) {
  if (!is_index(rule, indices) || !rule.fits_rank(indices.shape.rank + 1)) return false;
  Type& result = rule.outputs[0] = {dtype, indices.shape};
  result.shape[result.shape.rank++] = features;
  return true;
}

/// (weight [rows, features], indices [...]) -> [..., features]
constexpr bool embedding_rule(const Rule& rule) {
  const Shape& weight = rule.input(0).shape;
  return looks_up(rule, rule.input(1), weight[1], rule.input(0).dtype) &&
         (weight.rank == 2 || rule.fail("the weight needs 2 dimensions: ", weight));
}

/// The row that gets no gradient, if any.
WICK_HIDDEN inline constexpr AttributeSchema embedding_attributes[] = {{"padding_idx", AttributeKind::integer, -1}};

constexpr Operator embedding() { return {.rule = embedding_rule, .min_inputs = 2, .attributes = embedding_attributes}; }

/// (x, index [count]) -> x with `count` places along `dim`
constexpr bool index_select_rule(const Rule& rule) {
  const Shape& index = rule.input(1).shape;
  if (!is_index(rule, rule.input(1)) || !rule.has_dim(rule.input(0).shape, rule.attributes[0])) return false;
  if (index.rank > 1) return rule.fail("the index must be a vector: ", index);
  rule.outputs[0] = rule.input(0);
  rule.outputs[0].shape.sizes[rule.attributes[0]] = rule.numel(index);
  return true;
}

constexpr Operator index_select() { return {.rule = index_select_rule, .min_inputs = 2, .attributes = dim_attribute}; }

constexpr bool source_has_same_dtype(const Rule& rule) {
  return rule.input(0).dtype == rule.input(2).dtype ||
         rule.fail("element types differ: ", rule.input(0).dtype, " against source ", rule.input(2).dtype);
}

/// (x, index [count], source) -> x, with `source` in place of what `index_select` would pick
constexpr bool index_copy_rule(const Rule& rule) {
  return source_has_same_dtype(rule) && index_select_rule(rule) && replaces_result(rule, rule.input(2).shape);
}

constexpr Operator index_copy() {
  return {.rule = index_copy_rule, .min_inputs = 3, .attributes = dim_attribute, .updates = true};
}

/// Checks that the index has the rank of `other` and is nowhere larger, but along `free_dim`. As in PyTorch, an index
/// without elements fits anything.
constexpr bool index_fits(const Rule& rule, const Shape& other, i64 free_dim) {
  const Shape& index = rule.input(1).shape;
  if (rule.numel(index) == 0) return true;
  if (index.rank != other.rank) return rule.fail("the index has another rank: ", index, " against ", other);
  for (int dim = 0; dim < index.rank; ++dim)
    if (dim != free_dim && rule.less(other[dim], index[dim]))
      return rule.fail("the index is too large in dimension ", dim, ": ", index, " against ", other);
  return true;
}

/// (x, index) -> the shape of index
constexpr bool gather_rule(const Rule& rule) {
  const Type& x = rule.input(0);
  rule.outputs[0] = {x.dtype, rule.input(1).shape};
  if (rule.numel(rule.input(1).shape) != 0 && !is_index(rule, rule.input(1))) return false;
  return rule.has_dim(x.shape, rule.attributes[0]) && index_fits(rule, x.shape, rule.attributes[0]);
}

constexpr Operator gather() { return {.rule = gather_rule, .min_inputs = 2, .attributes = dim_attribute}; }

/// (x, index, source) -> the shape of x
constexpr bool scatter_rule(const Rule& rule) {
  if (!source_has_same_dtype(rule) || !gather_rule(rule)) return false;
  rule.outputs[0] = rule.input(0);
  return rule.is_computable(rule.input(0)) && index_fits(rule, rule.input(2).shape, -1);
}

constexpr Operator scatter() {
  return {.rule = scatter_rule, .min_inputs = 3, .attributes = dim_attribute, .updates = true};
}
constexpr Operator scatter_add() { return scatter(); }

WICK_HIDDEN inline constexpr AttributeSchema repeat_indices_attributes[] = {{"total", AttributeKind::size}};

/// (counts [size]) -> i64 [total], which holds each position as often as its count says. They must add up to the total.
constexpr bool repeat_indices_rule(const Rule& rule) {
  rule.outputs[0] = {DType::i64, Shape{rule.attributes[0]}};
  return is_index(rule, rule.input(0));
}

constexpr Operator repeat_indices() { return {.rule = repeat_indices_rule, .attributes = repeat_indices_attributes}; }

}  // namespace wick::detail::ops
