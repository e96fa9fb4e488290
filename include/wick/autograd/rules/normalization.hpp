// The gradients of the operators in ops/normalization.hpp.
#pragma once

#include <wick/autograd/rules/convolution.hpp>

namespace wick::detail {

WICK_LAZY Tensor softmax_gradient(const Tensor& gradient, const Tensor& result, i64 dim) {
  const Tensor along = sum(gradient * result, dim, true);
  Tensor across = gradient - along;
  return across *= result;
}

WICK_UNARY_GRADIENT(softmax, softmax_gradient(g, y, call.integer(0)))
WICK_UNARY_GRADIENT(log_softmax, g - exp(y) * sum(g, call.integer(0), true))

/// A tensor brought to a mean square of 1 over its `last` sizes, and first to a mean of 0 if it `is_centred`.
WICK_LAZY struct Standardized {
  Dims dims;
  bool is_centred;
  Tensor value;
  Tensor scale;

  Standardized(const Tensor& x, const Sizes& last, double eps, bool centres) : is_centred{centres} {
    for (int back = last.size(); back > 0; --back) dims.push(-back);
    scale = rsqrt((is_centred ? var(x, dims, 0, true) : mean(x * x, dims, true)) + eps);
    value = is_centred ? bind(Op::layer_norm, {}, {x}, {eps}, last) : x * scale;
  }

  /// From the gradient of `value` to that of the tensor.
  Tensor pull_back(Tensor gradient) const {
    const Tensor along = mean(gradient * value, dims, true);
    if (is_centred) gradient -= mean(gradient, dims, true);
    gradient -= value * along;
    return gradient *= scale;
  }
};

WICK_LAZY void layer_norm_rule(const Backward& call, bool is_centred) {
  const Tensor gradient = call.gradient();
  const Standardized<> x{call.input(), call.list(), call.real(0), is_centred};
  if (call.needs(0)) call.give(0, x.pull_back(call.input_count() > 1 ? gradient * call.input(1) : gradient));
  if (call.needs(1)) call.give(1, gradient * x.value);
  call.give(2, gradient);
}

WICK_GRADIENT(layer_norm) { layer_norm_rule(call, true); }
WICK_GRADIENT(rms_norm) { layer_norm_rule(call, false); }

WICK_GRADIENT(batch_norm) {
  const Tensor& x = call.input();
  const Tensor gradient = call.gradient();
  const Tensor inverse = rsqrt(call.input(2) + call.real(0));
  const Tensor scale = call.input_count() > 3 ? inverse * call.input(3) : inverse;
  if (call.needs(0)) call.give(0, gradient * broadcast_along(scale, 1, x));
  if (call.needs(1) || call.needs(4)) {
    const Tensor total = sum_by_channel(gradient);
    if (call.needs(1)) call.give(1, -total * scale);
    call.give(4, total);
  }
  if (call.needs(2) || call.needs(3)) {
    const Tensor along = sum_by_channel(gradient * (x - broadcast_along(call.input(1), 1, x))) * inverse;
    if (call.needs(2)) call.give(2, along * scale * inverse * -0.5);
    call.give(3, along);
  }
}

WICK_GRADIENT(batch_norm_training) {
  const Tensor& x = call.input();
  const Tensor& centre = call.result(1);
  const Tensor gradient = call.gradient();
  const Tensor inverse = rsqrt(call.result(2) + call.real(0));
  const Tensor total = sum_by_channel(gradient);
  const Tensor along = sum_by_channel(gradient * (x - broadcast_along(centre, 1, x))) * inverse;
  call.give(1, along);
  call.give(2, total);
  if (!call.needs(0)) return;
  // What flows through the statistics is `(x - centre) * slope + shift`: one pass of a batch norm whose variance is 1.
  const Tensor scale = call.input_count() > 1 ? inverse * call.input(1) : inverse;
  Tensor slope = along * inverse * scale;
  Tensor shift = total * scale;
  if (call.has_gradient(1)) shift -= call.gradient(1);
  if (call.has_gradient(2)) slope -= call.gradient(2) * 2;
  const Size count = maximum(values_per_channel(x), 1);
  const Tensor indirect = bind(Op::batch_norm, {}, {x, centre, ones_like(centre), slope / count, shift / count}, {0.0});
  call.give(0, gradient * broadcast_along(scale, 1, x) - indirect);
}

/// Each of `groups` groups has `members` channels.
WICK_LAZY void group_norm_rule(const Backward& call, const Size& groups, const Size& members) {
  const Tensor& input = call.input();
  Sizes grouped{input.size(0), groups, members, 1};
  for (int dim = 2; dim < input.dim(); ++dim) grouped[3] *= input.size(dim);
  Standardized<> x{reshape(input, grouped), {members, grouped[3]}, call.real(0), true};
  // All else follows from two sums for each channel of each item.
  const Tensor gradient = reshape(call.gradient(), grouped);
  const Tensor total = sum(gradient, 3, true);
  const Tensor along = sum(gradient * x.value, 3, true);
  if (call.needs(1)) call.give(1, flatten(sum(along, 0)));
  if (call.needs(2)) call.give(2, flatten(sum(total, 0)));
  if (!call.needs(0)) return;
  const auto weighted = [&](const Tensor& y) {
    return call.input_count() > 1 ? y * reshape(call.input(1), {groups, members, 1}) : y;
  };
  const Size count = maximum(members * grouped[3], 1);
  Tensor& rest = x.value *= sum(weighted(along), 2, true) / count;
  rest += sum(weighted(total), 2, true) / count;
  rest -= weighted(gradient);
  call.give(0, reshape(rest *= -x.scale, input.sizes()));
}

WICK_GRADIENT(group_norm) { group_norm_rule(call, call.size(1), call.input().size(1) / call.size(1)); }
WICK_GRADIENT(instance_norm) { group_norm_rule(call, call.input().size(1), 1); }

}  // namespace wick::detail
