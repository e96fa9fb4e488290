// Matrix products.
#pragma once

#include <wick/tensor/checks.hpp>
#include <wick/tensor/functions/pointwise.hpp>
#include <wick/tensor/functions/shape.hpp>

namespace wick {
namespace detail {

constexpr void require_rank(const Tensor& a, const Tensor& b, int rank) {
  if (a.dim() != rank || b.dim() != rank)
    reject(content_of(a).is_traced() ? a : b, {}, "both operands need ", rank,
           rank == 1 ? " dimension: " : " dimensions: ", raw_shape(a), " against ", raw_shape(b));
}

}  // namespace detail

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

/// [m, k] times [k, n].
constexpr Tensor mm(detail::Input a, const Tensor& b) {
  const detail::Composite composite{"mm", a};
  detail::require_rank(*a, b, 2);
  return matmul(a, b);
}

/// [batch, m, k] times [batch, k, n]. Nothing broadcasts.
constexpr Tensor bmm(detail::Input a, const Tensor& b) {
  const detail::Composite composite{"bmm", a};
  detail::require_rank(*a, b, 3);
  detail::require_same_size(*a, 0, b, 0, "batch sizes differ", a.where);
  return matmul(a, b);
}

/// `beta * x + alpha * mm(a, b)`, where `x` broadcasts to the product. A `beta` of 0 ignores `x`, NaN included.
constexpr Tensor addmm(detail::Input x, const Tensor& a, const Tensor& b, const Scalar& beta = 1,
                       const Scalar& alpha = 1) {
  const detail::Composite composite{"addmm", x};
  if (x->dtype() != a.dtype()) detail::reject(*x, {}, "element types differ: ", x->dtype(), " against ", a.dtype());
  for (const Scalar* factor : {&beta, &alpha}) detail::require_fits(*factor, a.dtype(), {"addmm", x.where});
  const auto scaled = [](const Tensor& term, const Scalar& factor) {
    if (!factor.is_symbolic() && factor.value() == 1) return term;
    return term * detail::tensor_of(factor, term.dtype(), {});
  };
  const Tensor product = scaled(mm(a, b), alpha);
  // A bias for each column is certain to fit, and is added without being spread out first.
  const bool is_bias = x->dim() == 1 && detail::raw_shape(*x)[0] == detail::raw_shape(product)[1];
  Tensor addend = *x;
  if (!is_bias) addend = expand(x, product.sizes());
  if (beta.is_symbolic()) return product + where(detail::tensor_of(beta, DType::boolean, {}), scaled(addend, beta), 0);
  if (beta.value() == 0) return product;
  return product + scaled(addend, beta);
}

/// [m] and [n] -> [m, n]
constexpr Tensor outer(detail::Input a, const Tensor& b) {
  const detail::Composite composite{"outer", a};
  detail::require_rank(*a, b, 1);
  return unsqueeze(a, -1) * b;
}

}  // namespace wick
