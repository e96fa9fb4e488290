// A linear layer with an epilogue.
#pragma once

#include <wick/ops/fused/epilogue.hpp>

#define WICK_FUSED_LINEAR_OPERATORS(X) X(fused_linear)

namespace wick::detail::ops {

WICK_HIDDEN inline constexpr AttributeSchema fused_linear_attributes[] = {WICK_EPILOGUE_ATTRIBUTES,
                                                                          {"inputs_first", AttributeKind::flag}};

/// (x [..., in], weight [out, in], bias [out], [residual [..., out]]) -> [..., out], in f32. With `inputs_first` the
/// weight is [in, out], as `matmul` takes it.
constexpr bool fused_linear_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const Shape& weight = rule.input(1).shape;
  const Shape& bias = rule.input(2).shape;
  const int in = rule.attributes[epilogue_attribute_count] != 0 ? 0 : 1;
  if (!rule.have_same_dtype()) return false;
  const bool fits = rule.input(0).dtype == DType::f32 && x.rank > 0 && weight.rank == 2 && bias.rank == 1 &&
                    weight[in] != 0 && !rule.differ(x[x.rank - 1], weight[in]) && !rule.differ(bias[0], weight[1 - in]);
  if (!fits) return rule.fail("these are no f32 input, weight and bias: ", x, ", ", weight, " and ", bias);
  rule.outputs[0] = rule.input(0);
  rule.outputs[0].shape[x.rank - 1] = weight[1 - in];
  return epilogue_fits(rule, 3, rule.outputs[0]);
}

constexpr Operator fused_linear() {
  return {.rule = fused_linear_rule, .min_inputs = 3, .max_inputs = 4, .attributes = fused_linear_attributes};
}

}  // namespace wick::detail::ops
