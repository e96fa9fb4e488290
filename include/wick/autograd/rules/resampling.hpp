// The gradients of the operators in ops/resampling.hpp.
#pragma once

#include <wick/autograd/rules/pooling.hpp>

namespace wick::detail {

WICK_UNARY_GRADIENT(interpolate1d, bind_alike(Op::interpolate1d_gradient, call, {g}, x.size(2)))
WICK_UNARY_GRADIENT(interpolate2d, bind_alike(Op::interpolate2d_gradient, call, {g}, {x.size(2), x.size(3)}))
WICK_UNARY_GRADIENT(interpolate1d_gradient, through_transpose_of(Op::interpolate1d, call, g))
WICK_UNARY_GRADIENT(interpolate2d_gradient, through_transpose_of(Op::interpolate2d, call, g))

}  // namespace wick::detail
