// Operators that rescale values by statistics of their own.
#pragma once

#include <wick/ops/pointwise.hpp>

#define WICK_NORMALIZATION_OPERATORS(X) X(softmax) X(log_softmax) X(layer_norm)

namespace wick::detail::ops {

WICK_HIDDEN inline constexpr AttributeSchema softmax_attributes[] = {{"dim"}};

constexpr bool softmax_rule(const Rule& rule) {
  return unary_rule<Domain::floating>(rule) && rule.has_dim(rule.input(0).shape, rule.attributes[0]);
}

constexpr Operator softmax() { return {.rule = softmax_rule, .attributes = softmax_attributes}; }
constexpr Operator log_softmax() { return softmax(); }

WICK_HIDDEN inline constexpr AttributeSchema layer_norm_attributes[] = {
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
  return {.rule = layer_norm_rule, .max_inputs = 3, .attributes = layer_norm_attributes, .list = "normalized_shape"};
}

}  // namespace wick::detail::ops
