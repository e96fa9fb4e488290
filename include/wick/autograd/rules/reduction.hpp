// The gradients of the operators in ops/reduction.hpp.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

/// A tensor that has the shape of a reduction's result, with a 1 for each reduced dimension so that it broadcasts.
WICK_LAZY Tensor with_reduced_dims(const Backward& call, const Tensor& reduced) {
  if (call.flag(1) || reduced.dim() == 0) return reduced;
  Sizes shape = call.input().sizes();
  for (const Size& dim : call.dims(0)) shape[static_cast<int>(dim.value())] = 1;
  return reshape(reduced, shape);
}

/// Reduces `x` over the dimensions that `call` did, and keeps them.
WICK_LAZY Tensor reduce_alike(Primitive op, const Backward& call, const Tensor& x) {
  return bind(op, {}, {x}, {call.integer(0), true});
}

/// How many elements went into each one of the result.
WICK_LAZY Size reduced_count(const Backward& call) {
  Size count = 1;
  for (const Size& dim : call.dims(0)) count *= call.input().size(dim);
  return count;
}

/// Equal extremes get equal parts. Where there are NaNs, those are the extremes.
WICK_LAZY Tensor share_among_extremes(const Backward& call) {
  const Tensor is_extreme = (call.input() == with_reduced_dims(call, call.result())) | isnan(call.input());
  const Tensor count = reduce_alike(Op::sum, call, is_extreme.to(call.input().dtype()));
  return where(is_extreme, with_reduced_dims(call, call.gradient()) / count, 0);
}

WICK_UNARY_GRADIENT(sum, expand_as(with_reduced_dims(call, g), x))
WICK_UNARY_GRADIENT(mean, expand_as(with_reduced_dims(call, g) / reduced_count(call), x))
WICK_UNARY_GRADIENT(amax, share_among_extremes(call))
WICK_UNARY_GRADIENT(amin, share_among_extremes(call))
WICK_NO_GRADIENT(argmax)
WICK_NO_GRADIENT(argmin)

}  // namespace wick::detail
