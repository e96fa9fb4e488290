// The gradients of the operators in ops/normalization.hpp.
#pragma once

#include <wick/autograd/rules/convolution.hpp>

namespace wick::detail {

WICK_LAZY Tensor softmax_gradient(const Tensor& gradient, const Tensor& result, i64 dim) {
  return result * (gradient - sum(gradient * result, dim, true));
}

WICK_UNARY_GRADIENT(softmax, softmax_gradient(g, y, call.integer(0)))
WICK_UNARY_GRADIENT(log_softmax, g - exp(y) * sum(g, call.integer(0), true))

/// A tensor brought to a mean square of 1 over some dimensions, and first to a mean of 0 if it `is_centred`.
WICK_LAZY struct Standardized {
  Dims dims;
  bool is_centred;
  Tensor value;
  Tensor scale;

  Standardized(Tensor x, const Dims& over, double eps, bool centres) : dims{over}, is_centred{centres} {
    // The second round takes off what rounding left of a mean that dwarfs the spread.
    for (int round = 0; is_centred && round < 2; ++round) x -= mean(x, dims, true);
    scale = rsqrt(mean(x * x, dims, true) + eps);
    value = x * scale;
  }

  /// From the gradient of `value` to that of the tensor.
  Tensor pull_back(Tensor gradient) const {
    const Tensor along = value * mean(gradient * value, dims, true);
    if (is_centred) gradient -= mean(gradient, dims, true);
    return (gradient - along) * scale;
  }
};

WICK_LAZY void layer_norm_rule(const Backward& call, bool is_centred) {
  const Tensor gradient = call.gradient();
  Dims dims;
  for (int back = call.list().size(); back > 0; --back) dims.push(-back);
  const Standardized<> x{call.input(), dims, call.real(0), is_centred};
  if (call.needs(0)) call.give(0, x.pull_back(call.input_count() > 1 ? gradient * call.input(1) : gradient));
  if (call.needs(1)) call.give(1, gradient * x.value);
  call.give(2, gradient);
}

WICK_GRADIENT(layer_norm) { layer_norm_rule(call, true); }
WICK_GRADIENT(rms_norm) { layer_norm_rule(call, false); }

/// [channels] -> [channels, 1, ...], to broadcast against `x`.
WICK_LAZY Tensor for_each_channel(const Tensor& values, const Tensor& x) {
  Sizes shape{values.size(0)};
  for (int dim = 2; dim < x.dim(); ++dim) shape.push(1);
  return reshape(values, shape);
}

WICK_GRADIENT(batch_norm) {
  const Tensor& x = call.input();
  const Tensor gradient = call.gradient();
  const Tensor inverse = rsqrt(call.input(2) + call.real(0));
  const Tensor scale = call.input_count() > 3 ? inverse * call.input(3) : inverse;
  if (call.needs(0)) call.give(0, gradient * for_each_channel(scale, x));
  if (call.needs(1) || call.needs(4)) {
    const Tensor total = sum_by_channel(gradient);
    if (call.needs(1)) call.give(1, -total * scale);
    call.give(4, total);
  }
  if (call.needs(2) || call.needs(3)) {
    const Tensor along = sum_by_channel(gradient * (x - for_each_channel(call.input(1), x))) * inverse;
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
  const Tensor along = sum_by_channel(gradient * (x - for_each_channel(centre, x))) * inverse;
  call.give(1, along);
  call.give(2, total);
  if (!call.needs(0)) return;
  // What flows through the statistics is `(x - centre) * slope + shift`: one pass of a batch norm whose variance is 1.
  const Tensor scale = call.input_count() > 1 ? inverse * call.input(1) : inverse;
  Tensor slope = along * inverse * scale;
  Tensor shift = total * scale;
  if (call.has_gradient(1)) shift -= call.gradient(1);
  if (call.has_gradient(2)) slope -= call.gradient(2) * 2;
  const Size count = combine(SizeOperation::maximum, values_per_channel(x), 1);
  const Tensor indirect = bind(Op::batch_norm, {}, {x, centre, ones_like(centre), slope / count, shift / count}, {0.0});
  call.give(0, gradient * for_each_channel(scale, x) - indirect);
}

/// Each of `groups` groups has `members` channels.
WICK_LAZY void group_norm_rule(const Backward& call, const Size& groups, const Size& members) {
  const Tensor& input = call.input();
  const Tensor gradient = call.gradient();
  Sizes grouped{input.size(0), groups, members};
  for (int dim = 2; dim < input.dim(); ++dim) grouped[2] *= input.size(dim);
  const Standardized<> x{reshape(input, grouped), 2, call.real(0), true};
  if (call.needs(0)) {
    const Tensor weighted = call.input_count() > 1 ? gradient * for_each_channel(call.input(1), input) : gradient;
    call.give(0, reshape(x.pull_back(reshape(weighted, grouped)), input.sizes()));
  }
  if (call.needs(1)) call.give(1, sum_by_channel(gradient * reshape(x.value, input.sizes())));
  if (call.needs(2)) call.give(2, sum_by_channel(gradient));
}

WICK_GRADIENT(group_norm) { group_norm_rule(call, call.size(1), call.input().size(1) / call.size(1)); }
WICK_GRADIENT(instance_norm) { group_norm_rule(call, call.input().size(1), 1); }

}  // namespace wick::detail
