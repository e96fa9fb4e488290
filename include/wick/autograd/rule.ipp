#pragma once

#include <wick/autograd/rule.hpp>

namespace wick::detail {

WICK_DECL Tensor sum_to(const Tensor& gradient, const Sizes& shape) {
  const int added = gradient.dim() - shape.size();
  if (added < 0) raise("a gradient has ", gradient.dim(), " dimensions where ", shape.size(), " are needed");
  Tensor result = gradient;
  Dims repeated;
  for (int dim = 0; dim < gradient.dim(); ++dim) {
    const Size wanted = dim < added ? Size{1} : shape[dim - added];
    if (raw_shape(gradient)[dim] == word_of(wanted)) continue;
    if (word_of(wanted) == 1) repeated.push(dim);
    if (!wanted.is_symbolic()) continue;
    // Only the running program knows whether this dimension was repeated. If it was, it may have become empty, so the
    // total is appended to have something to cut from.
    const Tensor total = sum(result, dim, true);
    const Tensor was_repeated = tensor_of(symbol_of(wanted), DType::i64) == 1;
    result = where(was_repeated, total, cat({result, total}, dim).narrow(dim, 0, wanted));
  }
  if (repeated.size() > 0) result = sum(result, repeated, true);
  bool has_shape = added == 0;
  for (int dim = 0; has_shape && dim < shape.size(); ++dim) has_shape = raw_shape(result)[dim] == word_of(shape[dim]);
  return has_shape ? result : reshape(result, shape);
}

WICK_DECL void Backward::give(int operand, const Tensor& value) const {
  if (!needs(operand)) return;
  const Tensor& x = input(operand);
  const Tensor part = (raw_shape(value) == raw_shape(x) ? value : sum_to(value, x.sizes())).to(x.dtype());
  Tensor& total = input_gradients[at(operand)];
  total = total.defined() ? total + part : part;
}

WICK_DECL void Backward::refuse(std::string_view detail) const {
  Text cause;
  cause.write(name_of(op), " has no gradient", detail.empty() ? "" : ": ", detail);
  raise_at({"grad", {}}, cause.view());
}

}  // namespace wick::detail
