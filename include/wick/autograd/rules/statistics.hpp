// The gradients of the operators in ops/statistics.hpp.
#pragma once

#include <wick/autograd/rules/reduction.hpp>

namespace wick::detail {

// The rules of products never divide by an element, so they are right at zeros, and to any order.

/// For each element, the product of those before it along `dim`.
WICK_LAZY Tensor product_before(const Tensor& x, i64 dim) {
  const Tensor shifted = bind(Op::pad, {}, {x}, {dim, 1, 0, ops::PadMode::constant, 1.0});
  return cumprod(shifted.narrow(dim, 0, x.size(dim)), dim);
}

WICK_GRADIENT(prod) {
  Tensor gradient = with_reduced_dims(call, call.gradient());
  Tensor rest = call.input();
  for (const Integer dim : call.dims(0)) {
    gradient *= product_before(rest, dim) * product_before(rest.flip(dim.number), dim).flip(dim.number);
    rest = prod(rest, dim.number, true);
  }
  call.give(0, gradient);
}

WICK_GRADIENT(cumprod) {
  const Tensor& x = call.input();
  const i64 dim = call.integer(0);
  const Size size = x.size(dim);
  const i64 bound = bounds_of(size).high;
  // Solves `total[k] = gradient[k] + x[k + 1] * total[k + 1]` by doubling the reach: `factor[k]` is the product of the
  // `reach` elements from `x[k + 1]` on.
  Tensor total = call.gradient();
  Tensor factor = x.slice(dim, 1);
  for (i64 reach = 1; reach < bound; reach *= 2) {
    const Size length = maximum(size - reach, 0);
    const Tensor far = factor.narrow(dim, 0, length) * total.narrow(dim, size - length, length);
    total = total.slice_scatter(total.narrow(dim, 0, length) + far, dim, 0, length);
    const Size next = maximum(size - 2 * reach, 0);
    factor = factor.narrow(dim, 0, next) * factor.narrow(dim, length - next, next);
  }
  call.give(0, product_before(x, dim) * total);
}

WICK_GRADIENT(var) {
  const Tensor& x = call.input();
  Tensor gradient = call.gradient();
  if (call.flag(3)) gradient = where(call.result() == 0, 0, gradient / (2 * call.result()));
  const Tensor scale = 2 * with_reduced_dims(call, gradient) / (Scalar{reduced_count(call)} - call.real(2));
  call.give(0, scale * (x - reduce_alike(Op::mean, call, x)));
}

WICK_UNARY_GRADIENT(logsumexp, with_reduced_dims(call, g) * exp(x - with_reduced_dims(call, y)))
WICK_UNARY_GRADIENT(cumsum, g.flip(call.integer(0)).cumsum(call.integer(0)).flip(call.integer(0)))
WICK_UNARY_GRADIENT(topk, scatter(zeros_like(x), call.integer(1), call.result(1), g))
WICK_NO_GRADIENT(any)
WICK_NO_GRADIENT(all)

}  // namespace wick::detail
