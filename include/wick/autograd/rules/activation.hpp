// The gradients of the operators in ops/activation.hpp.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

inline Tensor mish_slope(const Tensor& x) {
  const Tensor gate = tanh(softplus(x, 1, math::infinity));
  return gate + x * sigmoid(x) * (1 - gate * gate);
}

// An element at a bound passes its gradient through a clamp, and not through `hardtanh`.
WICK_UNARY_GRADIENT(clamp, where((x >= call.real(0)) & (x <= call.real(1)), g, 0))
WICK_UNARY_GRADIENT(hardtanh, where((x > call.real(0)) & (x < call.real(1)), g, 0))
WICK_BINARY_GRADIENT(clamp_min, where(a >= b, g, 0), where(a < b, g, 0))
WICK_BINARY_GRADIENT(clamp_max, where(a <= b, g, 0), where(a > b, g, 0))

WICK_UNARY_GRADIENT(leaky_relu, where(x > 0, g, call.real(0) * g))
WICK_UNARY_GRADIENT(softplus, where(call.real(0) * x > call.real(1), g, sigmoid(call.real(0) * x) * g))
WICK_UNARY_GRADIENT(mish, mish_slope(x) * g)
WICK_UNARY_GRADIENT(hardsigmoid, where(abs(x) < 3, g / 6, 0))
WICK_UNARY_GRADIENT(hardswish, where(x <= -3, 0, where(x < 3, (x / 3 + 0.5) * g, g)))
WICK_BINARY_GRADIENT(prelu, where(a > 0, g, (b * g)), where(a > 0, 0, (a * g)))

template <>
inline void differentiate<Op::elu>(Backward& call) {
  const Tensor& x = call.input();
  const double alpha = call.real(0);
  const double scale = call.real(1);
  const double input_scale = call.real(2);
  // The clamp keeps the side that is not taken finite, for the next derivative.
  const Tensor below = exp(clamp_max(x, 0) * input_scale) * (alpha * scale * input_scale);
  call.give(0, where(x <= 0, below, scale) * call.gradient());
}

}  // namespace wick::detail
