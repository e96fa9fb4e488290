// The gradients of the operators in ops/pooling.hpp.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>
#include <wick/core/list.hpp>

namespace wick::detail {

/// The gradient through an operator that is the transpose of the linear operator `forward`.
WICK_LAZY Tensor through_transpose_of(Primitive forward, const Backward& call, const Tensor& gradient) {
  const Tensor result = bind(forward, {}, {gradient}, call.attributes.first(describe(forward).attributes.size()), {});
  return reshape(result, call.input().sizes());
}

/// A pool over two dimensions. One is two with a height of 1.
WICK_LAZY struct PlanarPool {
  Tensor x;
  Tensor gradient;
  List<Word> attributes;
  bool is_adaptive;

  PlanarPool(const Backward& call, Primitive planar)
      : x{call.input()},
        gradient{call.gradient()},
        is_adaptive{planar == Op::adaptive_max_pool2d || planar == Op::adaptive_avg_pool2d} {
    const std::size_t width = call.attributes.size() - (is_adaptive ? 1 : ops::PoolAttributes::per_axis);
    attributes.append(call.attributes.first(width));
    if (call.op != planar) {
      x = unsqueeze(x, -2);
      gradient = unsqueeze(gradient, -2);
      // In a template, clang 19 takes `List<Word>{1}` for a count.
      attributes.append(is_adaptive ? List<Word>{Word{1}} : List<Word>{1, 1, 0, 0, 1});
    }
    attributes.append(call.attributes.subspan(width));
  }
};

/// `find` gives the indices of the elements that `planar` takes.
WICK_LAZY void max_pool_rule(const Backward& call, Primitive planar, Primitive find) {
  const PlanarPool<> pool{call, planar};
  Tensor indices = flatten(bind(find, {}, {pool.x}, pool.attributes, {}), -2);
  Tensor gradient = flatten(pool.gradient, -2);
  const auto dilation = [&](int axis) {
    const int at = ops::PoolAttributes::kernel(false, axis + 1) - 1;
    return pool.attributes[static_cast<std::size_t>(at)].bits;
  };
  // A dilated window can step over the whole input.
  if (!pool.is_adaptive && (dilation(0) > 1 || dilation(1) > 1)) {
    gradient = where(indices < 0, 0, gradient);
    indices = relu(indices);
  }
  const Tensor planes = scatter_onto_zeros(flatten(pool.x, -2), indices.dim() - 1, indices, gradient);
  call.give(0, reshape(planes, call.input().sizes()));
}

/// `spread` is the transpose of `planar`.
WICK_LAZY void average_pool_rule(const Backward& call, Primitive planar, Primitive spread) {
  const PlanarPool<> pool{call, planar};
  const Tensor planes = bind(spread, {}, {pool.gradient}, pool.attributes, {pool.x.size(-2), pool.x.size(-1)});
  call.give(0, reshape(planes, call.input().sizes()));
}

WICK_GRADIENT(max_pool2d) { max_pool_rule(call, Op::max_pool2d, Op::max_pool2d_indices); }
WICK_GRADIENT(adaptive_max_pool2d) { max_pool_rule(call, Op::adaptive_max_pool2d, Op::adaptive_max_pool2d_indices); }
WICK_GRADIENT(avg_pool2d) { average_pool_rule(call, Op::avg_pool2d, Op::avg_pool2d_gradient); }
WICK_GRADIENT(adaptive_avg_pool2d) {
  average_pool_rule(call, Op::adaptive_avg_pool2d, Op::adaptive_avg_pool2d_gradient);
}
WICK_GRADIENT(max_pool1d) { backward_max_pool2d(call); }
WICK_GRADIENT(adaptive_max_pool1d) { backward_adaptive_max_pool2d(call); }
WICK_GRADIENT(avg_pool1d) { backward_avg_pool2d(call); }
WICK_GRADIENT(adaptive_avg_pool1d) { backward_adaptive_avg_pool2d(call); }

WICK_UNARY_GRADIENT(avg_pool2d_gradient, through_transpose_of(Op::avg_pool2d, call, g))
WICK_UNARY_GRADIENT(adaptive_avg_pool2d_gradient, through_transpose_of(Op::adaptive_avg_pool2d, call, g))
WICK_NO_GRADIENT(max_pool2d_indices)
WICK_NO_GRADIENT(adaptive_max_pool2d_indices)

}  // namespace wick::detail
