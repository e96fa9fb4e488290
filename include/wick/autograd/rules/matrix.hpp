// The gradients of the operators in ops/matrix.hpp.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

/// [..., columns] -> [rows, columns]
WICK_LAZY Tensor as_one_matrix(const Tensor& x) { return x.dim() == 1 ? unsqueeze(x, 0) : flatten(x, 0, -2); }

WICK_GRADIENT(linear) {
  if (call.needs(0)) call.give(0, matmul(call.gradient(), call.input(1)));
  if (!call.needs(1) && !call.needs(2)) return;
  const Tensor gradient = as_one_matrix(call.gradient());
  if (call.needs(1)) call.give(1, matmul(transpose(gradient, 0, 1), as_one_matrix(call.input(0))));
  if (call.needs(2)) call.give(2, sum(gradient, 0));
}

WICK_GRADIENT(matmul) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  const Tensor gradient = call.gradient();
  if (b.dim() == 2) {
    // One product then serves the whole batch.
    if (call.needs(0)) call.give(0, linear(gradient, b));
    if (call.needs(1)) call.give(1, matmul(transpose(as_one_matrix(a), 0, 1), as_one_matrix(gradient)));
  } else {
    if (call.needs(0)) call.give(0, matmul(gradient, transpose(b, -2, -1)));
    if (call.needs(1)) call.give(1, matmul(transpose(a, -2, -1), gradient));
  }
}

}  // namespace wick::detail
