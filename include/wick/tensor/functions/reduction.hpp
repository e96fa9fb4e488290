// Operators that reduce `dims` away, or to size 1 with `keepdim`. No dims means all of them.
#pragma once

#include <wick/tensor/functions/factory.hpp>
#include <wick/tensor/functions/shape.hpp>

namespace wick {
namespace detail {

/// Bools and integers are accumulated as `i64`.
constexpr DType accumulated_dtype(DType dtype) { return scalar_dtype(dtype) == DType::f64 ? dtype : DType::i64; }
constexpr Tensor accumulable(const Input& x) { return cast(*x, accumulated_dtype(x->dtype()), x.where); }

constexpr Tensor reduce(Primitive op, const Input& x, const Dims& dims, bool keepdim) {
  return bind(op, x.where, {x}, {dim_set(x, dims, name_of(op)), keepdim});
}

constexpr Tensor find_position(Primitive op, const Input& x, std::optional<Integer> dim, bool keepdim) {
  const Composite composite{name_of(op), x};
  const int along = dim ? wrap_dim(x, *dim, name_of(op)) : 0;
  if (dim && x->dim() > 0) return bind(op, x.where, {x}, {along, keepdim});
  const Tensor position = bind(op, x.where, {bind(Op::reshape, x.where, {x}, {x->numel()})}, {0, false});
  Sizes ones;
  while (keepdim && ones.size() < x->dim()) ones.push(1);
  if (ones.size() == 0) return position;
  return reshape(position, ones);
}

}  // namespace detail

/// Bools and integers are summed as `i64`.
constexpr Tensor sum(detail::Input x, const detail::Dims& dims = {}, detail::Flag keepdim = false) {
  if (detail::accumulated_dtype(x->dtype()) == x->dtype()) return detail::reduce(detail::Op::sum, x, dims, keepdim);
  return detail::reduce(detail::Op::sum, {detail::accumulable(x), x.where}, dims, keepdim);
}
constexpr Tensor mean(detail::Input x, const detail::Dims& dims = {}, detail::Flag keepdim = false) {
  return detail::reduce(detail::Op::mean, x, dims, keepdim);
}
constexpr Tensor amax(detail::Input x, const detail::Dims& dims = {}, detail::Flag keepdim = false) {
  return detail::reduce(detail::Op::amax, x, dims, keepdim);
}
constexpr Tensor amin(detail::Input x, const detail::Dims& dims = {}, detail::Flag keepdim = false) {
  return detail::reduce(detail::Op::amin, x, dims, keepdim);
}
/// The position of the first largest element along `dim`, or in the flattened tensor.
constexpr Tensor argmax(detail::Input x, std::optional<detail::Integer> dim = {}, detail::Flag keepdim = false) {
  return detail::find_position(detail::Op::argmax, x, dim, keepdim);
}
constexpr Tensor argmin(detail::Input x, std::optional<detail::Integer> dim = {}, detail::Flag keepdim = false) {
  return detail::find_position(detail::Op::argmin, x, dim, keepdim);
}

}  // namespace wick
