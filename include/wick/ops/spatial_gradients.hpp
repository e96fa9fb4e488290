// What the gradients of convolution, pooling and interpolation need beyond the other operators.
//
// Each takes the attributes of its forward operator, and accepts only shapes that the forward rule would have given.
#pragma once

#include <wick/ops/pooling.hpp>
#include <wick/ops/resampling.hpp>

// clang-format off
#define WICK_SPATIAL_GRADIENT_OPERATORS(X) \
  X(conv2d_weight_gradient) X(max_pool2d_indices) X(adaptive_max_pool2d_indices) X(avg_pool2d_gradient) \
  X(adaptive_avg_pool2d_gradient) X(interpolate1d_gradient) X(interpolate2d_gradient)
// clang-format on

namespace wick::detail::ops {

/// Makes the result `like`, but for its last `axes` sizes, which are the list that follows the attributes of `forward`.
constexpr bool take_listed_sizes(const Rule& rule, const Operator& forward, const Type& like, int axes) {
  const int named = static_cast<int>(forward.attributes.size());
  if (rule.attribute_count != named + axes) return rule.fail("needs ", axes, " sizes after its attributes");
  if (like.shape.rank <= axes) return rule.fail("the gradient needs more than ", axes, " dimensions: ", like.shape);
  Shape& result = (rule.outputs[0] = like).shape;
  for (int axis = 0; axis < axes; ++axis) {
    const i64 size = result[result.rank - axes + axis] = rule.attributes[named + axis];
    if (rule.less(size, 0) || rule.less(max_elements, size))
      return rule.fail("a size is out of range: ", ShownSize{size});
  }
  return rule.is_floating(like);
}

/// Checks that `gradient` has the shape that `forward` gives for these operands.
constexpr bool fits_forward(const Rule& rule, const Operator& forward, Span<const Type* const> operands,
                            const Shape& gradient) {
  Type result;
  if (!forward.rule({operands.data(), static_cast<int>(operands.size()), rule.attributes,
                     static_cast<int>(forward.attributes.size()), &result, rule.error, rule.algebra}))
    return false;
  return !rule.differ(gradient, result.shape) ||
         rule.fail("the gradient does not fit the result: ", gradient, " against ", result.shape);
}

/// (x [batch, in, ...], gradient [batch, out, ...]) -> [out, in / groups, kernel_size...]
constexpr bool weight_gradient_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const Shape& gradient = rule.input(1).shape;
  const i64 groups = rule.attributes[0];
  if (x.rank != 4 || gradient.rank != 4)
    return rule.fail("input and gradient need 4 dimensions: ", x, " against gradient ", gradient);
  if (groups < 1) return rule.fail("the number of groups must be positive: ", groups);
  if (!rule.have_same_dtype() || !take_listed_sizes(rule, conv2d(), rule.input(0), 2)) return false;
  rule.outputs[0].shape[0] = gradient[1];
  rule.outputs[0].shape[1] = rule.floor_divide(x[1], groups);
  const Type* const operands[] = {rule.inputs[0], rule.outputs};
  return fits_forward(rule, conv2d(), operands, gradient);
}

constexpr Operator conv2d_weight_gradient() {
  return {.rule = weight_gradient_rule, .min_inputs = 2, .attributes = conv2d_attributes, .list = "kernel_size"};
}

/// (x) -> i64, where in its plane each window has its last NaN, or else its first largest element. A window that holds
/// only padding gives -1.
template <Operator (*Pool)()>
constexpr bool indices_rule(const Rule& rule) {
  if (!rule.is_floating(rule.input(0)) || !Pool().rule(rule)) return false;
  rule.outputs[0].dtype = DType::i64;
  return true;
}

constexpr Operator max_pool2d_indices() {
  return {.rule = indices_rule<max_pool2d>, .attributes = max_pool2d_attributes};
}
constexpr Operator adaptive_max_pool2d_indices() {
  return {.rule = indices_rule<adaptive_max_pool2d>, .attributes = adaptive_pool2d_attributes};
}

/// (the gradient of a linear operator's result) -> that of its input, whose last sizes are `input_size`
template <Operator (*Forward)(), int Axes>
constexpr bool input_gradient_rule(const Rule& rule) {
  const Type* const operands[] = {rule.outputs};
  return take_listed_sizes(rule, Forward(), rule.input(0), Axes) &&
         fits_forward(rule, Forward(), operands, rule.input(0).shape);
}

template <Operator (*Forward)(), int Axes>
constexpr Operator input_gradient() {
  return {.rule = input_gradient_rule<Forward, Axes>, .attributes = Forward().attributes, .list = "input_size"};
}

constexpr Operator avg_pool2d_gradient() { return input_gradient<avg_pool2d, 2>(); }
constexpr Operator adaptive_avg_pool2d_gradient() { return input_gradient<adaptive_avg_pool2d, 2>(); }
constexpr Operator interpolate1d_gradient() { return input_gradient<interpolate1d, 1>(); }
constexpr Operator interpolate2d_gradient() { return input_gradient<interpolate2d, 2>(); }

}  // namespace wick::detail::ops
