// Operators that rescale values by statistics of their own.
#pragma once

#include <wick/tensor/factory.hpp>
#include <wick/tensor/shape.hpp>

namespace wick {
namespace detail {

constexpr Tensor bind_along(Op op, const Input& x, i64 dim) {
  const int along = wrap_dim(x, dim, name_of(op));
  if (x->dim() > 0) return bind(op, x.where, {x}, {along});
  return reshape({bind(op, x.where, {reshape(x, {1})}, {0}), x.where}, {});
}

}  // namespace detail

constexpr Tensor softmax(detail::Input x, detail::Integer dim) {
  return detail::bind_along(detail::Op::softmax, x, dim);
}
constexpr Tensor log_softmax(detail::Input x, detail::Integer dim) {
  return detail::bind_along(detail::Op::log_softmax, x, dim);
}

/// Normalises over the last dimensions, whose sizes are `normalized_shape`, as are those of `weight` and `bias`.
constexpr Tensor layer_norm(detail::Input x, const detail::Sizes& normalized_shape, detail::OptionalInput weight = {},
                            detail::OptionalInput bias = {}, double eps = 1e-5) {
  if (bias && !weight) return layer_norm(x, normalized_shape, ones(normalized_shape, x->dtype(), x.where), bias, eps);
  return detail::bind(detail::Op::layer_norm, x.where, {x, weight, bias}, {eps}, normalized_shape);
}

constexpr Tensor Tensor::softmax(Integer dim, Where where) const { return wick::softmax({*this, where}, dim); }
constexpr Tensor Tensor::log_softmax(Integer dim, Where where) const { return wick::log_softmax({*this, where}, dim); }

}  // namespace wick
