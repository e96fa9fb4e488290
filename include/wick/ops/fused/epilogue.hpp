// How a fused layer ends: `activation(clamp(sum + residual, low, high))`. The residual is its last, optional operand.
#pragma once

#include <wick/ops/activation.hpp>

namespace wick::detail::ops {

/// The operators that it can apply. Files hold their positions, counted from 1, so a new one goes last.
#define WICK_EPILOGUE_ACTIVATIONS(X) \
  X(tanh) X(sigmoid) X(silu) X(gelu) X(gelu_tanh) X(hardswish) X(mish) X(hardsigmoid) X(leaky_relu) X(elu) X(softplus)

#define WICK_NAME(name) #name,
WICK_HIDDEN inline constexpr const char* activation_names[] = {"", WICK_EPILOGUE_ACTIVATIONS(WICK_NAME)};
#undef WICK_NAME

/// The first attributes of every operator that has an epilogue.
#define WICK_EPILOGUE_ATTRIBUTES \
  AttributeSchema{"activation"}, setting("low", -math::infinity), setting("high", math::infinity)
WICK_HIDDEN inline constexpr AttributeSchema epilogue_attributes[] = {WICK_EPILOGUE_ATTRIBUTES};
inline constexpr int epilogue_attribute_count = std::size(epilogue_attributes);

/// An activation that has settings comes with no clamp. It takes its first two from `low` and `high`, and this one.
inline constexpr double third_epilogue_setting = 1;

constexpr bool has_epilogue(const Operator& op) {
  return !op.attributes.empty() && std::string_view{op.attributes[0].name} == "activation";
}

/// Checks the epilogue's attributes, and operand `residual` if there is one, against the result.
constexpr bool epilogue_fits(const Rule& rule, int residual, const Type& result) {
  if (rule.attributes[0] < 0 || rule.attributes[0] >= std::ssize(activation_names))
    return rule.fail("there is no activation ", rule.attributes[0]);
  if (rule.input_count <= residual) return true;
  const Type& added = rule.input(residual);
  const bool fits = added.dtype == result.dtype && !rule.differ(added.shape, result.shape);
  return fits || rule.fail("the residual differs from the result: ", added.shape, " against ", result.shape);
}

}  // namespace wick::detail::ops
