// The gradients of the operators in ops/pointwise.hpp.
#pragma once

#include <numbers>

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

// One step to a statement frees each temporary at once, so that an eager call stays in the cache.

/// The slope of `x * sigmoid(u)`, where `u` has the slope `rate`, or else 1. `1 - gate` would cancel for a large `u`.
WICK_LAZY Tensor gated_slope(const Tensor& x, const Tensor& u, const std::optional<Tensor>& rate = {}) {
  Tensor slope = sigmoid(-u);
  slope *= x;
  if (rate) slope *= *rate;
  slope += 1;
  return slope *= sigmoid(u);
}

WICK_LAZY Tensor gelu_slope(const Tensor& x) {
  constexpr double root_half = 1 / std::numbers::sqrt2;
  const Tensor scaled = x * root_half;
  Tensor slope = -scaled;
  slope *= scaled;
  slope = exp(slope);
  slope *= scaled;
  slope *= 2 * std::numbers::inv_sqrtpi;
  Tensor gate = erf(scaled);
  gate += 1;
  slope += gate;
  return slope *= 0.5;
}

WICK_LAZY Tensor gelu_tanh_slope(const Tensor& x) {
  constexpr double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double cubic = 0.044715 * linear;
  const Tensor square = x * x;
  return gated_slope(x, x * (linear + cubic * square), linear + 3 * cubic * square);
}

/// What one operand of `maximum` or `minimum` gets: nothing where it `loses`, and half in a tie.
WICK_LAZY Tensor winners_share(const Tensor& g, const Tensor& loses, const Tensor& ties) {
  return where(loses, 0, where(ties, 0.5 * g, g));
}

// A kink selects with `where`. To multiply by a mask would turn an infinite gradient into NaN.

WICK_UNARY_GRADIENT(neg, -g)
WICK_UNARY_GRADIENT(abs, sign(x) * g)
WICK_UNARY_GRADIENT(relu, where(y <= 0, 0, g))
WICK_UNARY_GRADIENT(exp, (g * y))
WICK_UNARY_GRADIENT(log, g / x)
WICK_UNARY_GRADIENT(sqrt, g / (2 * y))
WICK_UNARY_GRADIENT(rsqrt, -0.5 * g * (y * y * y))
WICK_UNARY_GRADIENT(tanh, (1 - y * y) * g)
WICK_UNARY_GRADIENT(sigmoid, (1 - y) * g * y)
WICK_UNARY_GRADIENT(erf, 2 * std::numbers::inv_sqrtpi * exp(-(x * x)) * g)
WICK_UNARY_GRADIENT(gelu, gelu_slope(x) * g)
WICK_UNARY_GRADIENT(gelu_tanh, gelu_tanh_slope(x) * g)
WICK_UNARY_GRADIENT(silu, gated_slope(x, x) * g)
WICK_UNARY_GRADIENT(to, g)

WICK_BINARY_GRADIENT(add, g, g)
WICK_BINARY_GRADIENT(sub, g, -g)
WICK_BINARY_GRADIENT(mul, (g * b), (g * a))
WICK_BINARY_GRADIENT(div, g / b, -g*(y / b))
WICK_BINARY_GRADIENT(remainder, g, -g* floor_divide(a, b))
// `pow(a, 0)` is constant in `a`, and `pow(0, b)` in a positive `b`, though the formulas give NaN at 0.
WICK_BINARY_GRADIENT(pow, where(b == 0, 0, b* pow(a, b - 1) * g), log(where((a == 0) & (b >= 0), 1, a)) * y * g)
WICK_BINARY_GRADIENT(maximum, winners_share(g, a < b, a == b), winners_share(g, b < a, a == b))
WICK_BINARY_GRADIENT(minimum, winners_share(g, b < a, a == b), winners_share(g, a < b, a == b))

WICK_GRADIENT(where) {
  if (call.needs(1)) call.give(1, where(call.input(0), call.gradient(), 0));
  if (call.needs(2)) call.give(2, where(call.input(0), 0, call.gradient()));
}

WICK_ZERO_GRADIENT(floor_divide)
WICK_NO_GRADIENT(eq)
WICK_NO_GRADIENT(ne)
WICK_NO_GRADIENT(lt)
WICK_NO_GRADIENT(le)

}  // namespace wick::detail
