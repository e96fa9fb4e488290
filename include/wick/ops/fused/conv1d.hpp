// One-dimensional convolutions of one group, in f32, with an epilogue.
//
// After its bias each may take a side input [batch, channels, length] and its weight [out, channels, 1], whose
// pointwise convolution is added to the sum. The residual comes last.
#pragma once

#include <wick/ops/convolution.hpp>
#include <wick/ops/fused/epilogue.hpp>

#define WICK_FUSED_CONV1D_OPERATORS(X) X(fused_conv1d) X(fused_causal_conv1d)

namespace wick::detail::ops {

/// Where the operands are, counted from the input.
struct Conv1dOperands {
  int x = 0;
  int count = 0;

  constexpr int weight() const { return x + 1; }
  constexpr int bias() const { return x + 2; }
  constexpr bool has_side() const { return count >= x + 5; }
  constexpr int side() const { return x + 3; }
  constexpr int side_weight() const { return x + 4; }
  constexpr int residual() const { return x + (has_side() ? 5 : 3); }
  constexpr bool has_residual() const { return count > residual(); }
};

/// Checks what the plain operator's rule does not, given the type of its result in `y`.
constexpr bool fused_conv1d_fits(const Rule& rule, Conv1dOperands at, const Type& y) {
  if (y.dtype != DType::f32) return rule.fail("needs f32, not ", y.dtype);
  if (!rule.have_same_dtype(at.x)) return false;
  const Shape& weight = rule.input(at.weight()).shape;
  if (weight[1] == 0) return rule.fail("the kernel is empty: weight ", weight);
  if (at.has_side()) {
    const Shape& side = rule.input(at.side()).shape;
    const Shape& mix = rule.input(at.side_weight()).shape;
    if (side.rank != 3 || mix.rank != 3 || rule.differ(side[0], y.shape[0]) || rule.differ(side[1], mix[1]) ||
        rule.differ(side[2], y.shape[2]) || rule.differ(mix[0], weight[0]) || mix[1] == 0 || mix[2] != 1)
      return rule.fail("the side input ", side, " with weight ", mix, " does not give ", y.shape);
  }
  return epilogue_fits(rule, at.residual(), y);
}

WICK_HIDDEN inline constexpr AttributeSchema fused_conv1d_attributes[] = {WICK_EPILOGUE_ATTRIBUTES, WICK_WINDOW_1D};

/// (x, weight, bias, [side, side weight], [residual]) -> y
constexpr bool fused_conv1d_rule(const Rule& rule) {
  const Window window = Window::read(rule.attributes, epilogue_attribute_count, 0);
  const i64 plain[] = {1, window.stride, window.before, window.after, window.dilation};
  return convolution_rule<1>({rule.inputs, 3, plain, 5, rule.outputs, rule.error, rule.algebra}) &&
         fused_conv1d_fits(rule, {0, rule.input_count}, rule.outputs[0]);
}

constexpr Operator fused_conv1d() {
  return {.rule = fused_conv1d_rule, .min_inputs = 3, .max_inputs = 6, .attributes = fused_conv1d_attributes};
}

WICK_HIDDEN inline constexpr AttributeSchema fused_causal_conv1d_attributes[] = {WICK_EPILOGUE_ATTRIBUTES,
                                                                                 causal_conv1d_attributes[1]};

/// (history, position, x, weight, bias, [side, side weight], [residual]) -> (history, position, y)
constexpr bool fused_causal_conv1d_rule(const Rule& rule) {
  const i64 plain[] = {1, rule.attributes[epilogue_attribute_count]};
  return causal_convolution_rule({rule.inputs, 5, plain, 2, rule.outputs, rule.error, rule.algebra}) &&
         fused_conv1d_fits(rule, {2, rule.input_count}, rule.outputs[2]);
}

constexpr Operator fused_causal_conv1d() {
  return {.rule = fused_causal_conv1d_rule,
          .min_inputs = 5,
          .max_inputs = 8,
          .outputs = 3,
          .attributes = fused_causal_conv1d_attributes,
          .updates = true};
}

}  // namespace wick::detail::ops
