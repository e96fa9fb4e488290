// Operators that pick or replace elements at positions held in a tensor. Their kernels check every index.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_INDEXING_OPERATORS(X) X(embedding)

namespace wick::detail::ops {

constexpr bool is_index(const Rule& rule, const Type& type) {
  return type.dtype == DType::i64 || type.dtype == DType::i32 ||
         rule.fail("indices must be i64 or i32, not ", type.dtype);
}

/// (weight [rows, features], indices [...]) -> [..., features]
constexpr bool embedding_rule(const Rule& rule) {
  const Shape& weight = rule.input(0).shape;
  const Shape& indices = rule.input(1).shape;
  if (!is_index(rule, rule.input(1)) || !rule.fits_rank(indices.rank + 1)) return false;
  if (weight.rank != 2) return rule.fail("the weight needs 2 dimensions: ", weight);
  Type& result = rule.outputs[0] = {rule.input(0).dtype, indices};
  result.shape[result.shape.rank++] = weight[1];
  return true;
}

constexpr Operator embedding() { return {.rule = embedding_rule, .min_inputs = 2}; }

}  // namespace wick::detail::ops
