// The gradients of the operators in ops/layout.hpp.
#pragma once

#include <wick/autograd/rules/indexing.hpp>

namespace wick::detail {

/// The rule of an operator that puts its second operand where `part` would read.
WICK_LAZY void replacement_rule(const Backward& call, Primitive part) {
  if (call.needs(0)) call.give(0, bind_alike(call.op, call, {call.gradient(), zero_gradient(call.input(1))}));
  if (call.needs(1)) call.give(1, bind_alike(part, call, {call.gradient()}));
}

WICK_UNARY_GRADIENT(reshape, reshape_as(g, x))
WICK_UNARY_GRADIENT(permute, unpermute(g, call.list()))
WICK_UNARY_GRADIENT(expand, g)
WICK_UNARY_GRADIENT(slice, bind_alike(Op::slice_scatter, call, {zero_gradient(x), g}))
WICK_UNARY_GRADIENT(select, bind_alike(Op::select_scatter, call, {zero_gradient(x), g}))
WICK_UNARY_GRADIENT(tril, bind_alike(Op::tril, call, {g}))
WICK_UNARY_GRADIENT(triu, bind_alike(Op::triu, call, {g}))
WICK_UNARY_GRADIENT(flip, bind_alike(Op::flip, call, {g}))

WICK_GRADIENT(slice_scatter) { replacement_rule(call, Op::slice); }
WICK_GRADIENT(select_scatter) { replacement_rule(call, Op::select); }

WICK_GRADIENT(narrow) {
  const Tensor& x = call.input();
  const i64 dim = call.integer(0);
  const Size from_end = maximum(minimum(call.size(1), 0), -1);  // -1 if the start is negative, and otherwise 0.
  const Size start = call.size(1) - from_end * x.size(dim);
  call.give(0, slice_scatter(zero_gradient(x), call.gradient(), dim, start, start + call.size(2)));
}

WICK_GRADIENT(cat) {
  const i64 dim = call.integer(0);
  Size start = 0;
  for (int operand = 0; operand < call.input_count(); ++operand) {
    const Size length = call.input(operand).size(dim);
    if (call.needs(operand)) call.give(operand, narrow(call.gradient(), dim, start, length));
    start += length;
  }
}

WICK_GRADIENT(pad) {
  const Tensor& x = call.input();
  const i64 dim = call.integer(0);
  const Size before = call.size(1);
  const Size after = call.size(2);
  if (const auto mode = static_cast<ops::PadMode>(call.integer(3)); mode == ops::PadMode::constant) {
    call.give(0, bind(Op::pad, {}, {call.gradient()}, {dim, -before, -after, mode, 0.0}));
  } else {  // Padding the positions tells where each element came from.
    const Tensor sources = bind(Op::pad, {}, {arange(x.size(dim))}, {0, before, after, mode, 0});
    call.give(0, add_slices(x, dim, sources, call.gradient()));
  }
}

WICK_ZERO_GRADIENT(detach)

}  // namespace wick::detail
