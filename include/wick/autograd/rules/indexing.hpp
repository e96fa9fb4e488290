// The gradients of the operators in ops/indexing.hpp.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

/// The transpose of `index_select`: zeros like `x`, with slice `i` of `gradient` added at `index[i]` along `dim`.
WICK_LAZY Tensor add_slices(const Tensor& x, i64 dim, const Tensor& index, const Tensor& gradient) {
  Sizes shape;
  for (int at = 0; at < x.dim(); ++at) shape.push(at == dim ? gradient.size(dim) : Size{1});
  return scatter_onto_zeros(x, dim, index.reshape(shape).expand_as(gradient), gradient);
}

/// Gives the source of a scatter its gradient. The source may be larger than the index, and then is partly unused.
WICK_LAZY void give_scattered_source(const Backward& call) {
  const Tensor& index = call.input(1);
  const Tensor& source = call.input(2);
  if (!call.needs(2) || word_of(index.numel()) == 0) return;
  Sizes unused;
  for (int dim = index.dim() - 1; dim >= 0; --dim) {
    unused.push(0);
    unused.push(source.size(dim) - index.size(dim));
  }
  call.give(2, pad(bind_alike(Op::gather, call, {call.gradient(), index}), unused));
}

WICK_UNARY_GRADIENT(index_select, add_slices(x, call.integer(0), call.input(1), g))
WICK_UNARY_GRADIENT(gather, scatter_onto_zeros(x, call.integer(0), call.input(1), g))

WICK_GRADIENT(embedding) {
  const Tensor& weight = call.input(0);
  const Tensor rows = call.input(1).flatten();
  Tensor gradient = call.gradient().reshape({rows.size(0), weight.size(1)});
  if (call.integer(0) >= 0) gradient = where(rows.unsqueeze(1) == call.integer(0), 0, gradient);
  call.give(0, add_slices(weight, 0, rows, gradient));
}

WICK_GRADIENT(index_copy) {
  const Tensor& index = call.input(1);
  if (call.needs(0))
    call.give(0, bind_alike(Op::index_copy, call, {call.gradient(), index, zero_gradient(call.input(2))}));
  if (call.needs(2)) call.give(2, bind_alike(Op::index_select, call, {call.gradient(), index}));
}

WICK_GRADIENT(scatter) {
  if (call.needs(0))
    call.give(0, bind_alike(Op::scatter, call, {call.gradient(), call.input(1), zero_gradient(call.input(2))}));
  give_scattered_source(call);
}

WICK_GRADIENT(scatter_add) {
  call.give(0, call.gradient());
  give_scattered_source(call);
}

WICK_NO_GRADIENT(repeat_indices)

}  // namespace wick::detail
