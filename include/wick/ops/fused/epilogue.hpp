// How a fused layer ends: `activation(clamp(sum + residual, low, high))`. The residual is its last, optional operand.
#pragma once

#include <wick/ops/activation.hpp>

namespace wick::detail::ops {

/// Files hold these numbers, so a new one goes last.
enum class Activation : std::uint8_t { none, tanh, sigmoid, silu, gelu, gelu_tanh, hardswish };

/// The operator that each of them applies.
WICK_HIDDEN inline constexpr const char* activation_names[] = {"",     "tanh",      "sigmoid",  "silu",
                                                               "gelu", "gelu_tanh", "hardswish"};

/// The first attributes of every operator that has an epilogue.
#define WICK_EPILOGUE_ATTRIBUTES \
  AttributeSchema{"activation"}, setting("low", -math::infinity), setting("high", math::infinity)
inline constexpr int epilogue_attribute_count = 3;

constexpr bool has_epilogue(const Operator& op) {
  return !op.attributes.empty() && std::string_view{op.attributes[0].name} == "activation";
}

/// Checks the epilogue's attributes, and operand `residual` if there is one, against the first result.
constexpr bool epilogue_fits(const Rule& rule, int residual) {
  if (rule.attributes[0] < 0 || rule.attributes[0] >= std::ssize(activation_names))
    return rule.fail("there is no activation ", rule.attributes[0]);
  if (rule.input_count <= residual) return true;
  const Type& added = rule.input(residual);
  const Type& result = rule.outputs[0];
  bool fits = added.dtype == result.dtype && added.shape.rank == result.shape.rank;
  for (int dim = 0; fits && dim < result.shape.rank; ++dim) fits = !rule.differ(added.shape[dim], result.shape[dim]);
  return fits || rule.fail("the residual differs from the result: ", added.shape, " against ", result.shape);
}

}  // namespace wick::detail::ops
