// The gradients of the operators in ops/statistics.hpp.
#pragma once

#include <wick/autograd/rules/reduction.hpp>

namespace wick::detail {

// The rules of products never divide by an element, so they are right at zeros, and to any order.

WICK_GRADIENT(prod) {
  Tensor gradient = with_reduced_dims(call, call.gradient());
  const Dims dims = call.dims(0);
  // Each dimension's factors are for what is left when those before it are gone. The largest is multiplied in last.
  List<Tensor> rests{call.input()};
  for (int next = 1; next < dims.size(); ++next) rests.push_back(prod(rests.back(), dims[next - 1], true));
  for (int index = dims.size(); index-- > 0;) {
    const Tensor& rest = rests[static_cast<std::size_t>(index)];
    Tensor others = bind(Op::recurrence, {}, {rest}, {Integer{dims[index]}.number, false});
    others *= bind(Op::recurrence, {}, {rest}, {Integer{dims[index]}.number, true});
    gradient = others *= gradient;
  }
  call.give(0, gradient);
}

/// What reaches each running product is `total[k] = gradient[k] + x[k + 1] * total[k + 1]`.
WICK_GRADIENT(cumprod) {
  const Tensor& x = call.input();
  const Tensor gradient = call.gradient();
  Tensor total = bind(Op::recurrence, {}, {x, x * gradient}, {call.integer(0), true});
  total += gradient;
  call.give(0, total *= bind(Op::recurrence, {}, {x}, {call.integer(0), false}));
}

WICK_GRADIENT(recurrence) {
  const Tensor later = bind(Op::recurrence, {}, {call.input(), call.gradient()}, {call.integer(0), !call.flag(1)});
  if (call.needs(0)) call.give(0, later * call.result());
  call.give(1, later);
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
