// Operators that pick or replace elements at positions held in a tensor. An index out of range is an error, and a
// tensor without dimensions counts as a vector of one element.
#pragma once

#include <wick/tensor/functions/factory.hpp>
#include <wick/tensor/functions/shape.hpp>

namespace wick {
namespace detail {

/// Applies one of the primitives that take (x, index, source) and give `x` with some elements replaced.
constexpr Tensor bind_update(Primitive op, const Input& x, i64 dim, const Tensor& index, const Tensor& source) {
  const Composite composite{name_of(op), x};
  const Tensor result =
      bind(op, x.where, {with_rank(x, 1), with_rank(index, 1), with_rank(source, 1)}, {wrap_dim(x, dim, name_of(op))});
  if (x->dim() == 0) return reshape(result, {});
  return result;
}

}  // namespace detail

/// The rows of `weight` [rows, features] that `indices` [...] name: [..., features]. Row `padding_idx`, if that is not
/// negative, gets no gradient.
constexpr Tensor embedding(detail::Input weight, const Tensor& indices, detail::Integer padding_idx = -1) {
  return detail::bind(detail::Op::embedding, weight.where, {weight, indices}, {padding_idx});
}

/// The slices along `dim` that the vector `index` names, in its order.
constexpr Tensor index_select(detail::Input x, detail::Integer dim, const Tensor& index) {
  const detail::Composite composite{"index_select", x};
  const int along = detail::wrap_dim(x, dim, "index_select");
  const Tensor result = detail::bind(detail::Op::index_select, x.where, {detail::with_rank(x, 1), index}, {along});
  if (x->dim() == 0) return reshape(result, {});
  return result;
}

/// `x`, with slice `i` of `source` in place of slice `index[i]`. Of two slices for one place, the later stays. When the
/// result is assigned back to a `State`, a compiled program writes only those slices.
constexpr Tensor index_copy(detail::Input x, detail::Integer dim, const Tensor& index, const Tensor& source) {
  return detail::bind_update(detail::Op::index_copy, x, dim, index, source);
}

/// `result[i][j] = x[index[i][j]][j]` for `dim` 0, and so on. The result has the shape of `index`.
constexpr Tensor gather(detail::Input x, detail::Integer dim, const Tensor& index) {
  const detail::Composite composite{"gather", x};
  const Tensor result =
      detail::bind(detail::Op::gather, x.where, {detail::with_rank(x, 1), detail::with_rank(index, 1)},
                   {detail::wrap_dim(x, dim, "gather")});
  if (index.dim() == 0) return reshape(result, {});
  return result;
}

/// `x`, with `result[index[i][j]][j] = source[i][j]` for `dim` 0, and so on. The source may be one value for all.
constexpr Tensor scatter(detail::Input x, detail::Integer dim, const Tensor& index, const detail::Operand& source) {
  if (source.is_tensor) return detail::bind_update(detail::Op::scatter, x, dim, index, *source.tensor);
  const detail::Composite composite{"scatter", x};
  return detail::bind_update(detail::Op::scatter, x, dim, index, full_like(index, source.scalar, x->dtype()));
}

/// Like `scatter`, but adds to what is there, so a place that is named twice gets both.
constexpr Tensor scatter_add(detail::Input x, detail::Integer dim, const Tensor& index, const Tensor& source) {
  return detail::bind_update(detail::Op::scatter_add, x, dim, index, source);
}

/// Class numbers [...] as i64 [..., num_classes], with a 1 at each number. Unlike in PyTorch, the count of classes must
/// be given, since a shape cannot depend on the elements.
constexpr Tensor one_hot(detail::Input x, const Size& num_classes) {
  const detail::Composite composite{"one_hot", x};
  if (x->dtype() != DType::i64) detail::reject(*x, {}, "class numbers must be i64, not ", x->dtype());
  if (!num_classes.is_symbolic() && num_classes < 1)
    detail::reject(*x, {}, "the number of classes must be positive: ", num_classes.value());
  detail::Sizes shape = x->sizes();
  shape.push(num_classes);
  return scatter(zeros(shape, DType::i64), -1, unsqueeze(x, -1), 1);
}

}  // namespace wick
