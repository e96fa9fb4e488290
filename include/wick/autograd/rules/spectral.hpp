// The gradients of the operators in ops/spectral.hpp. Each is the other's transpose, but for the bins that `irfft`
// counts twice.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

/// [bins, 1]: 2 for a bin that also stands for its mirror image, and 1 for a bin that is its own.
WICK_LAZY Tensor bin_counts(const Size& points, DType dtype) {
  const Tensor bins = unsqueeze(arange(points / 2 + 1), 1);
  return to(logical_and(bins != 0, bins * 2 != Scalar{points}), dtype) + 1;
}

WICK_UNARY_GRADIENT(rfft, bind(Op::irfft, {}, {g / bin_counts(x.size(-1), g.dtype())}, {call.integer(0), x.size(-1)}))
WICK_UNARY_GRADIENT(irfft, bind(Op::rfft, {}, {g}, {call.integer(0)}) * bin_counts(g.size(-1), g.dtype()))

}  // namespace wick::detail
