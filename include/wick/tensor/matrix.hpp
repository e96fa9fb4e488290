// Matrix products.
#pragma once

#include <wick/tensor/shape.hpp>

namespace wick {

/// `x · weightᵀ + bias`: [..., in] with weight [out, in] and bias [out] gives [..., out].
constexpr Tensor linear(detail::Input x, const Tensor& weight, detail::OptionalInput bias = {}) {
  return detail::bind(detail::Op::linear, x.where, {x, weight, bias});
}

/// [..., m, k] times [..., k, n], where the leading dimensions broadcast. A vector is a row on the left and a column on
/// the right, and that dimension is dropped from the result.
constexpr Tensor matmul(detail::Input a, const Tensor& b) {
  if (a->dim() != 1 && b.dim() != 1) return detail::bind(detail::Op::matmul, a.where, {a, b});
  const detail::Composite composite{"matmul", a};
  if (a->dim() == 1) return squeeze(matmul(unsqueeze(a, 0), b), b.dim() == 1 ? -1 : -2);
  return squeeze(matmul(a, unsqueeze(b, 1)), -1);
}

constexpr Tensor Tensor::matmul(const Tensor& other, Where where) const { return wick::matmul({*this, where}, other); }

}  // namespace wick
