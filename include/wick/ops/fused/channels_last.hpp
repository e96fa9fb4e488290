// Convolution and pooling of f32 images that are laid out as [batch, height, width, channels].
#pragma once

#include <wick/ops/fused/epilogue.hpp>
#include <wick/ops/pooling.hpp>

// clang-format off
#define WICK_CHANNELS_LAST_OPERATORS(X) \
  X(conv2d_channels_last) X(expanded_depthwise) X(max_pool2d_channels_last) X(avg_pool2d_channels_last)
// clang-format on

namespace wick::detail::ops {

/// Applies the rule of an operator whose first operand and result have their channels second. That rule sees up to
/// three operands, and the attributes from `first_attribute` on.
constexpr bool with_channels_last(const Rule& rule, bool (*plain)(const Rule&), int first_attribute) {
  const Type& x = rule.input(0);
  if (x.dtype != DType::f32 || x.shape.rank != 4) return rule.fail("needs f32 in 4 dimensions: ", x);
  const Type image{x.dtype, {x.shape[0], x.shape[3], x.shape[1], x.shape[2]}};
  const int count = rule.input_count < 3 ? rule.input_count : 3;
  const Type* inputs[3] = {&image};
  for (int index = 1; index < count; ++index) inputs[index] = rule.inputs[index];
  if (!plain({inputs, count, rule.attributes + first_attribute, rule.attribute_count - first_attribute, rule.outputs,
              rule.error, rule.algebra}))
    return false;
  const Shape result = rule.outputs[0].shape;
  rule.outputs[0].shape = {result[0], result[2], result[3], result[1]};
  return true;
}

WICK_HIDDEN inline constexpr AttributeSchema conv2d_channels_last_attributes[] = {WICK_EPILOGUE_ATTRIBUTES,
                                                                                  WICK_CONV2D_ATTRIBUTES};

/// (x [batch, height, width, in], weight [out, in / groups, kh, kw], bias [out], scale [out], [residual]) ->
/// [batch, ..., out]. Each filter is multiplied by its scale first.
constexpr bool channels_last_convolution_rule(const Rule& rule) {
  if (!with_channels_last(rule, convolution_rule<2>, epilogue_attribute_count)) return false;
  if (rule.input(1).shape[1] == 0) return rule.fail("the kernel is empty: weight ", rule.input(1).shape);
  const Type& scale = rule.input(3);
  if (scale.dtype != DType::f32 || scale.shape.rank != 1 || rule.differ(scale.shape[0], rule.input(1).shape[0]))
    return rule.fail("needs one f32 scale for each filter: ", scale, " against weight ", rule.input(1).shape);
  return epilogue_fits(rule, 4, rule.outputs[0]);
}

constexpr Operator conv2d_channels_last() {
  return {.rule = channels_last_convolution_rule,
          .min_inputs = 4,
          .max_inputs = 5,
          .attributes = conv2d_channels_last_attributes};
}

inline constexpr i64 most_sliding_taps = 5;

/// True of a depthwise `conv2d_channels_last` whose filters fit in registers. Files rely on it, so it may only widen.
constexpr bool is_sliding(const Shape& weight, const i64* attributes) {
  const i64* plain = attributes + epilogue_attribute_count;
  const Window down = Window::read(plain, 1, 0);
  const Window across = Window::read(plain, 1, 1);
  constexpr i64 widest_vector = 16;
  return weight[0] == plain[0] && weight[0] >= widest_vector && weight[1] == 1 && weight[2] == weight[3] &&
         (weight[3] == 3 || weight[3] == most_sliding_taps) && down.stride <= 2 && across.stride <= 2 &&
         down.dilation == 1 && across.dilation == 1;
}

#define WICK_EXPANDED_DEPTHWISE_ATTRIBUTES                                               \
  WICK_EPILOGUE_ATTRIBUTES, WICK_CONV2D_ATTRIBUTES, AttributeSchema{"inner_activation"}, \
      setting("inner_low", -math::infinity), setting("inner_high", math::infinity)
WICK_HIDDEN inline constexpr AttributeSchema expanded_depthwise_attributes[] = {WICK_EXPANDED_DEPTHWISE_ATTRIBUTES};

/// (x, weight [wide, 1, k, k], bias, scale, inner weight [wide, in, 1, 1], inner bias, inner scale) -> [..., wide]
///
/// Two `conv2d_channels_last` without residuals: first the inner, pointwise one, and then one that `is_sliding`.
constexpr bool expanded_depthwise_rule(const Rule& rule) {
  constexpr int count = std::ssize(conv2d_channels_last_attributes);
  i64 attributes[count]{};
  for (int at = 0; at < count; ++at)
    attributes[at] =
        at < epilogue_attribute_count ? rule.attributes[count + at] : conv2d_channels_last_attributes[at].fallback;
  Type wide;
  const Type* const inner[] = {rule.inputs[0], rule.inputs[4], rule.inputs[5], rule.inputs[6]};
  const Type* const outer[] = {&wide, rule.inputs[1], rule.inputs[2], rule.inputs[3]};
  if (!channels_last_convolution_rule({inner, 4, attributes, count, &wide, rule.error, rule.algebra}) ||
      !channels_last_convolution_rule({outer, 4, rule.attributes, count, rule.outputs, rule.error, rule.algebra}))
    return false;
  const Shape& weight = rule.input(4).shape;
  return (weight[2] == 1 && weight[3] == 1 && is_sliding(rule.input(1).shape, rule.attributes)) ||
         rule.fail("cannot join weights ", weight, " and ", rule.input(1).shape, " with this stride and dilation");
}

constexpr Operator expanded_depthwise() {
  return {.rule = expanded_depthwise_rule, .min_inputs = 7, .attributes = expanded_depthwise_attributes};
}

template <bool IsAverage>
constexpr bool channels_last_pool_rule(const Rule& rule) {
  return with_channels_last(rule, pool_rule<2, IsAverage>, 0);
}

constexpr Operator max_pool2d_channels_last() {
  return {.rule = channels_last_pool_rule<false>, .attributes = max_pool2d_attributes};
}
constexpr Operator avg_pool2d_channels_last() {
  return {.rule = channels_last_pool_rule<true>, .attributes = avg_pool2d_attributes};
}

}  // namespace wick::detail::ops
