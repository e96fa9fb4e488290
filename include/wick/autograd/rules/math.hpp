// The gradients of rounding, logarithms, trigonometry and the operators on bits.
#pragma once

#include <numbers>

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

/// `side` over the squared distance of the point (`b`, `a`), which is taken to be 0 at the origin.
WICK_LAZY Tensor angle_slope(const Tensor& side, const Tensor& a, const Tensor& b) {
  const Tensor square = a * a + b * b;
  return side * where(square == 0, 0, 1 / square);
}

WICK_UNARY_GRADIENT(exp2, std::numbers::ln2* g* y)
WICK_UNARY_GRADIENT(expm1, (y + 1) * g)
WICK_UNARY_GRADIENT(log2, g / (x * std::numbers::ln2))
WICK_UNARY_GRADIENT(log10, g / (x * std::numbers::ln10))
WICK_UNARY_GRADIENT(log1p, g / (x + 1))
WICK_UNARY_GRADIENT(sin, cos(x) * g)
WICK_UNARY_GRADIENT(cos, -sin(x) * g)
WICK_UNARY_GRADIENT(tan, (1 + y * y) * g)
WICK_UNARY_GRADIENT(asin, rsqrt(1 - x * x) * g)
WICK_UNARY_GRADIENT(acos, -rsqrt(1 - x * x) * g)
WICK_UNARY_GRADIENT(atan, g / (1 + x * x))
WICK_UNARY_GRADIENT(sinh, cosh(x) * g)
WICK_UNARY_GRADIENT(cosh, sinh(x) * g)

WICK_BINARY_GRADIENT(atan2, angle_slope(b* g, a, b), angle_slope(-a* g, a, b))
WICK_BINARY_GRADIENT(fmod, g, -g* trunc(a / b))

WICK_ZERO_GRADIENT(floor)
WICK_ZERO_GRADIENT(ceil)
WICK_ZERO_GRADIENT(round)
WICK_ZERO_GRADIENT(trunc)
WICK_ZERO_GRADIENT(sign)
WICK_NO_GRADIENT(bitwise_and)
WICK_NO_GRADIENT(bitwise_or)
WICK_NO_GRADIENT(bitwise_xor)

}  // namespace wick::detail
