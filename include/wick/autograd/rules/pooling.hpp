// The gradients of the operators in ops/pooling.hpp.
#pragma once

#include <vector>

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

/// Applies `op` with some attributes and then a list.
inline Tensor bind_words(Primitive op, const Tensor& x, Span<const Word> attributes, const Sizes& list = {}) {
  std::vector<Word> words{attributes.begin(), attributes.end()};
  words.insert(words.end(), list.begin(), list.end());
  const Tensor* input = &x;
  Tensor result;
  dispatch({op, {}, &input, 1, words.data(), static_cast<int>(words.size())}, &result);
  return result;
}

/// The rule of an operator that is the transpose of the linear operator `forward`.
inline void differentiate_transpose_of(Primitive forward, Backward& call) {
  const Tensor result =
      bind_words(forward, call.gradient(), call.attributes.first(describe(forward).attributes.size()));
  call.give(0, reshape(result, call.input().sizes()));
}

/// A pool over two dimensions. One is two with a height of 1.
struct PlanarPool {
  Tensor x;
  Tensor gradient;
  std::vector<Word> attributes;

  PlanarPool(const Backward& call, Primitive planar, bool is_adaptive)
      : x{call.input()}, gradient{call.gradient()}, attributes{call.attributes.begin(), call.attributes.end()} {
    if (call.op == planar) return;
    x = unsqueeze(x, -2);
    gradient = unsqueeze(gradient, -2);
    if (is_adaptive) attributes.insert(attributes.begin(), 1);
    else attributes.insert(attributes.end() - ops::PoolAttributes::per_axis, {1, 1, 0, 0, 1});
  }
};

inline void differentiate_max_pool(Backward& call, bool is_adaptive) {
  const PlanarPool pool{call, is_adaptive ? Primitive{Op::adaptive_max_pool2d} : Primitive{Op::max_pool2d},
                        is_adaptive};
  const Primitive find = is_adaptive ? Primitive{Op::adaptive_max_pool2d_indices} : Primitive{Op::max_pool2d_indices};
  Tensor indices = flatten(bind_words(find, pool.x, pool.attributes), -2);
  Tensor gradient = flatten(pool.gradient, -2);
  const auto dilation = [&](int axis) {
    const int at = ops::PoolAttributes::kernel(false, axis + 1) - 1;
    return pool.attributes[static_cast<std::size_t>(at)].bits;
  };
  // A dilated window can step over the whole input.
  if (!is_adaptive && (dilation(0) > 1 || dilation(1) > 1)) {
    gradient = where(indices < 0, 0, gradient);
    indices = relu(indices);
  }
  const Tensor planes = scatter_add(zero_gradient(flatten(pool.x, -2)), -1, indices, gradient);
  call.give(0, reshape(planes, call.input().sizes()));
}

inline void differentiate_average_pool(Backward& call, bool is_adaptive) {
  const PlanarPool pool{call, is_adaptive ? Primitive{Op::adaptive_avg_pool2d} : Primitive{Op::avg_pool2d},
                        is_adaptive};
  const Primitive spread =
      is_adaptive ? Primitive{Op::adaptive_avg_pool2d_gradient} : Primitive{Op::avg_pool2d_gradient};
  const Tensor planes = bind_words(spread, pool.gradient, pool.attributes, {pool.x.size(-2), pool.x.size(-1)});
  call.give(0, reshape(planes, call.input().sizes()));
}

#define WICK_POOL_RULE(name, rule, is_adaptive)          \
  template <>                                            \
  inline void differentiate<Op::name>(Backward & call) { \
    rule(call, is_adaptive);                             \
  }
WICK_POOL_RULE(max_pool1d, differentiate_max_pool, false)
WICK_POOL_RULE(max_pool2d, differentiate_max_pool, false)
WICK_POOL_RULE(adaptive_max_pool1d, differentiate_max_pool, true)
WICK_POOL_RULE(adaptive_max_pool2d, differentiate_max_pool, true)
WICK_POOL_RULE(avg_pool1d, differentiate_average_pool, false)
WICK_POOL_RULE(avg_pool2d, differentiate_average_pool, false)
WICK_POOL_RULE(adaptive_avg_pool1d, differentiate_average_pool, true)
WICK_POOL_RULE(adaptive_avg_pool2d, differentiate_average_pool, true)
#undef WICK_POOL_RULE

WICK_NO_GRADIENT(max_pool2d_indices)
WICK_NO_GRADIENT(adaptive_max_pool2d_indices)

template <>
inline void differentiate<Op::avg_pool2d_gradient>(Backward& call) {
  differentiate_transpose_of(Op::avg_pool2d, call);
}

template <>
inline void differentiate<Op::adaptive_avg_pool2d_gradient>(Backward& call) {
  differentiate_transpose_of(Op::adaptive_avg_pool2d, call);
}

}  // namespace wick::detail
