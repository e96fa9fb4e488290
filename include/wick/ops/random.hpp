// Random numbers, as a pure function of a seed and a counter.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_RANDOM_OPERATORS(X) X(philox)

namespace wick::detail::ops {

/// Draw number `offset` of the stream `seed`, both i64 scalars: reals from 0 up to 1, or integers from 0 up to 2^63.
///
/// It has no effect, so passes need not know it. Draws differ because their generator counts them in a slot.
constexpr bool philox_rule(const Rule& rule) {
  for (int input = 0; input < 2; ++input)
    if (rule.input(input).dtype != DType::i64 || rule.input(input).shape.rank != 0)
      return rule.fail("the seed and the offset are i64 scalars, not ", rule.input(input));
  if (!rule.has_dtype(rule.attributes[0])) return false;
  const auto dtype = static_cast<DType>(rule.attributes[0]);
  if (dtype != DType::f32 && dtype != DType::f64 && dtype != DType::i64)
    return rule.fail("draws f32, f64 or i64, not ", dtype);
  rule.outputs[0].dtype = dtype;
  return rule.read_shape(1, rule.outputs[0].shape);
}

constexpr Operator philox() {
  return {.rule = philox_rule, .min_inputs = 2, .attributes = dtype_attribute, .list = "shape"};
}

}  // namespace wick::detail::ops
