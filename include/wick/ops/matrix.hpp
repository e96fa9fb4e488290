// Matrix products.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_MATRIX_OPERATORS(X) X(linear) X(matmul)

namespace wick::detail::ops {

/// Checks the optional third operand of a layer with `features` outputs.
constexpr bool bias_fits(const Rule& rule, i64 features) {
  if (rule.input_count < 3) return true;
  const Shape& bias = rule.input(2).shape;
  return (bias.rank == 1 && !rule.differ(bias.sizes[0], features)) ||
         rule.fail("output features differ: bias ", bias, " against weight ", rule.input(1).shape);
}

/// (x [..., in], weight [out, in], [bias [out]]) -> [..., out]
constexpr bool linear_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const Shape& weight = rule.input(1).shape;
  if (!rule.have_same_dtype() || !rule.is_numeric(rule.input(0))) return false;
  if (weight.rank != 2) return rule.fail("the weight needs 2 dimensions: ", weight);
  if (x.rank == 0 || rule.differ(x.sizes[x.rank - 1], weight.sizes[1]))
    return rule.fail("input features differ: ", x, " against weight ", weight);
  rule.outputs[0] = rule.input(0);
  rule.outputs[0].shape.sizes[x.rank - 1] = weight.sizes[0];
  return bias_fits(rule, weight.sizes[0]);
}

constexpr Operator linear() { return {.rule = linear_rule, .min_inputs = 2, .max_inputs = 3}; }

/// (a [..., m, k], b [..., k, n]) -> [..., m, n], where the leading dimensions broadcast.
constexpr bool matmul_rule(const Rule& rule) {
  const Shape& a = rule.input(0).shape;
  const Shape& b = rule.input(1).shape;
  if (!rule.have_same_dtype() || !rule.is_numeric(rule.input(0))) return false;
  if (a.rank < 2 || b.rank < 2) return rule.fail("both operands need 2 dimensions or more: ", a, " against ", b);
  if (rule.differ(a[a.rank - 1], b[b.rank - 2])) return rule.fail("inner sizes differ: ", a, " against ", b);
  Type& result = rule.outputs[0] = {rule.input(0).dtype};
  if (!rule.broadcast(a, b, result.shape, 2)) return false;
  result.shape[result.shape.rank - 2] = a[a.rank - 2];
  result.shape[result.shape.rank - 1] = b[b.rank - 1];
  return true;
}

constexpr Operator matmul() { return {.rule = matmul_rule, .min_inputs = 2}; }

}  // namespace wick::detail::ops
