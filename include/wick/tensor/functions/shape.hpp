// Operators that give the same elements another shape or order.
#pragma once

#include <wick/tensor/tensor.hpp>

namespace wick {
namespace detail {

/// The dimensions of `x` that `dims` lists, one bit each. An empty list means all.
constexpr i64 dim_set(const Input& x, const Dims& dims, const char* operation) {
  const i64 all = (i64{1} << x->dim()) - 1;
  i64 set = 0;
  for (const Size& dim : dims) {
    const i64 bit = i64{1} << wrap_dim(x, dim.value(x.where), operation);
    if ((set & bit) != 0) reject(*x, {operation, x.where}, "dimension ", dim.value(), " is listed twice");
    set |= bit;
  }
  return dims.size() == 0 ? all : set & all;
}

}  // namespace detail

/// The same elements in `shape`, where one size may be -1. Nothing is copied.
constexpr Tensor reshape(detail::Input x, const detail::Sizes& shape) {
  return detail::bind(detail::Op::reshape, x.where, {x}, {}, shape);
}
constexpr Tensor view(detail::Input x, const detail::Sizes& shape) { return reshape(x, shape); }

/// `x` as a value through which no gradient passes. Nothing is copied.
constexpr Tensor detach(detail::Input x) { return detail::bind(detail::Op::detach, x.where, {x}); }

/// Merges the dimensions from `start_dim` to `end_dim`, both included.
constexpr Tensor flatten(detail::Input x, detail::Integer start_dim = 0, detail::Integer end_dim = -1) {
  const detail::Composite composite{"flatten", x};
  const int first = detail::wrap_dim(x, start_dim, "flatten");
  const int last = detail::wrap_dim(x, end_dim, "flatten");
  if (first > last) detail::reject(*x, {}, "start_dim ", first, " comes after end_dim ", last);
  if (x->dim() == 0) return reshape(x, {1});
  detail::Sizes shape;
  for (int dim = 0; dim < x->dim(); ++dim) {
    if (dim > first && dim <= last) shape[first] *= x->size(dim);
    else shape.push(x->size(dim));
  }
  return reshape(x, shape);
}

/// Drops those of `dims` whose size is 1. It is an error if one is dynamic and might be 1, since ranks are fixed.
constexpr Tensor squeeze(detail::Input x, const detail::Dims& dims = std::nullopt) {
  const detail::Composite composite{"squeeze", x};
  const detail::i64 listed = dims.size() == 0 && !dims.is_none ? 0 : detail::dim_set(x, dims, "squeeze");
  detail::Sizes shape;
  for (int dim = 0; dim < x->dim(); ++dim)
    if ((listed >> dim & 1) == 0 || x->size(dim) != 1) shape.push(x->size(dim));
  return reshape(x, shape);
}

/// Inserts a dimension of size 1.
constexpr Tensor unsqueeze(detail::Input x, detail::Integer dim) {
  const detail::Composite composite{"unsqueeze", x};
  const int place = detail::wrap_dim(x, dim, "unsqueeze", 1);
  detail::Sizes shape;
  for (int index = 0; index <= x->dim(); ++index) shape.push(index == place ? 1 : x->size(index - (index > place)));
  return reshape(x, shape);
}

constexpr Tensor permute(detail::Input x, const detail::Dims& dims) {
  detail::Sizes order;
  for (const Size& dim : dims) order.push(detail::wrap_dim(x, dim.value(x.where), "permute"));
  return detail::bind(detail::Op::permute, x.where, {x}, {}, order);
}

constexpr Tensor transpose(detail::Input x, detail::Integer dim0, detail::Integer dim1) {
  const int a = detail::wrap_dim(x, dim0, "transpose");
  const int b = detail::wrap_dim(x, dim1, "transpose");
  if (a == b) return *x;
  detail::Word order[max_rank]{};
  for (int dim = 0; dim < x->dim(); ++dim) order[dim].bits = dim == a ? b : dim == b ? a : dim;
  const Tensor* input = &x.tensor;
  return detail::dispatch({detail::Op::permute, x.where, &input, 1, order, x->dim()});
}

/// The transpose of a matrix. Vectors and scalars stay as they are.
constexpr Tensor t(detail::Input x) {
  if (x->dim() > 2) detail::reject(*x, {"t", x.where}, "takes at most 2 dimensions: ", detail::raw_shape(*x));
  return transpose(x, 0, -1);
}

/// Repeats dimensions of size 1, and adds new ones in front, to reach `shape`. A size of -1 stays as it is.
constexpr Tensor expand(detail::Input x, const detail::Sizes& shape) {
  return detail::bind(detail::Op::expand, x.where, {x}, {}, shape);
}

/// Reverses the order along each of `dims`.
constexpr Tensor flip(detail::Input x, const detail::Dims& dims) {
  if (dims.size() == 0) return *x;
  return detail::bind(detail::Op::flip, x.where, {x}, {detail::dim_set(x, dims, "flip")});
}

namespace detail {

/// `x` with sizes of 1 in front, up to `rank`.
constexpr Tensor with_rank(const Input& x, int rank) {
  Tensor result = *x;
  for (int dim = x->dim(); dim < rank; ++dim) result = unsqueeze({result, x.where}, 0);
  return result;
}

/// A vector as [size, 1, ...], which broadcasts along dimension `dim` of `x`.
constexpr Tensor broadcast_along(const Tensor& vector, int dim, const Tensor& x) {
  Sizes shape{vector.size(0)};
  while (dim + shape.size() < x.dim()) shape.push(1);
  return reshape(vector, shape);
}

/// What undoes `permute(x, order)`, where no dimension of `order` is negative.
constexpr Tensor unpermute(const Tensor& x, const Sizes& order) {
  Dims inverse;
  for (int dim = 0; dim < order.size(); ++dim) inverse.push(ranges::find(order, dim) - order.begin());
  return permute(x, inverse);
}

}  // namespace detail
}  // namespace wick
