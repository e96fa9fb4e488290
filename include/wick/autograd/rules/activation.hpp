// The gradients of the operators in ops/activation.hpp.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

WICK_LAZY Tensor mish_slope(const Tensor& x) {
  const Tensor gate = tanh(softplus(x, 1, math::infinity));
  return gate + x * sigmoid(x) * (1 - gate * gate);
}

WICK_LAZY Tensor hardswish_gradient(const Tensor& g, const Tensor& x) {
  Tensor ramp = x / 3;
  ramp += 0.5;
  ramp *= g;
  ramp = where(x < 3, ramp, g);
  return where(x <= -3, 0, ramp);
}

/// An infinite bound stands for none. An element at a bound, or one that is NaN, has no gradient.
WICK_LAZY Tensor clamp_gradient(const Tensor& g, const Tensor& x, const double& low, const double& high) {
  if (math::is_infinite(high) && !math::has_sign_bit(high)) return where(x > low, g, 0);
  if (math::is_infinite(low) && math::has_sign_bit(low)) return where(x < high, g, 0);
  return where((x > low) & (x < high), g, 0);
}

/// The sigmoid of the side below 0, so that the next derivative cancels in neither tail.
WICK_LAZY Tensor softplus_slope(const Tensor& scaled, double threshold) {
  const Tensor is_above = scaled > 0;
  const Tensor lesser = sigmoid(where(is_above, -scaled, scaled));
  return where(scaled > threshold, 1, where(is_above, 1 - lesser, lesser));
}

WICK_UNARY_GRADIENT(clamp, clamp_gradient(g, x, call.real(0), call.real(1)))
WICK_UNARY_GRADIENT(hardtanh, where((x <= call.real(0)) | (x >= call.real(1)), 0, g))
WICK_BINARY_GRADIENT(clamp_min, where(a > b, g, 0), where(a > b, 0, g))
WICK_BINARY_GRADIENT(clamp_max, where(a < b, g, 0), where(a < b, 0, g))

WICK_UNARY_GRADIENT(leaky_relu, where(x > 0, g, call.real(0) * g))
WICK_UNARY_GRADIENT(softplus, softplus_slope(call.real(0) * x, call.real(1)) * g)
WICK_UNARY_GRADIENT(nan_to_num, where(abs(x) < math::infinity, g, 0))
WICK_UNARY_GRADIENT(mish, mish_slope(x) * g)
WICK_UNARY_GRADIENT(hardsigmoid, where(abs(x) < 3, g / 6, 0))
WICK_UNARY_GRADIENT(hardswish, hardswish_gradient(g, x))
// At 0, the first derivative is that of the left side, and the second that of the right side.
WICK_BINARY_GRADIENT(prelu, where(a > 0, 1, where(a == 0, detach(b), b)) * g, where(a >= 0, 0, (a * g)))

WICK_GRADIENT(elu) {
  const Tensor& x = call.input();
  const double alpha = call.real(0);
  const double scale = call.real(1);
  const double input_scale = call.real(2);
  // For the next derivative, the clamp keeps the side that is not taken finite, and gives 0 at 0.
  const Tensor below = exp(clamp_max(x, 0) * input_scale) * (alpha * scale * input_scale);
  call.give(0, where(x <= 0, below, scale) * call.gradient());
}

}  // namespace wick::detail
