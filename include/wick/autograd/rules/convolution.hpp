// The gradients of the operators in ops/convolution.hpp.
//
// A convolution, its transpose and its weight gradient are the three derivatives of one form, which is linear in the
// input, the weight and the gradient of the result. So each is differentiated by the other two.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

/// The groups and windows of a convolution. One dimension is two with a height of 1.
WICK_LAZY struct ConvolutionForm {
  i64 groups = 1;
  ops::Window windows[2]{};

  static ConvolutionForm of(const Backward& call) {
    ConvolutionForm form{call.integer(0)};
    for (int axis = 4 - call.input().dim(), at = 1; axis < 2; ++axis, at += ops::Window::attribute_count)
      form.windows[axis] = {call.integer(at), call.integer(at + 1), call.integer(at + 2), call.integer(at + 3)};
    return form;
  }

  Tensor apply(Primitive op, const Tensor& a, const Tensor& b, const Sizes& last_attributes = {}) const {
    const auto& [down, across] = windows;
    return bind(op, {}, {a, b},
                {groups, down.stride, down.before, down.after, down.dilation, across.stride, across.before,
                 across.after, across.dilation},
                last_attributes);
  }

  Tensor result(const Tensor& x, const Tensor& weight) const {
    if (x.dim() == 3) return squeeze(result(unsqueeze(x, 2), unsqueeze(weight, 2)), 2);
    return apply(Op::conv2d, x, weight);
  }

  /// `kernel` is the weight's shape.
  Tensor weight_gradient(const Tensor& x, const Tensor& gradient, const Sizes& kernel) const {
    if (x.dim() == 3) return squeeze(weight_gradient(unsqueeze(x, 2), unsqueeze(gradient, 2), flat(kernel)), 2);
    return apply(Op::conv2d_weight_gradient, x, gradient, {kernel[2], kernel[3]});
  }

  /// `x` is the input's shape.
  Tensor input_gradient(const Tensor& gradient, const Tensor& weight, const Sizes& x) const {
    if (x.size() == 3) return squeeze(input_gradient(unsqueeze(gradient, 2), unsqueeze(weight, 2), flat(x)), 2);
    for (int dim = 0; dim < 4; ++dim)
      if (word_of(x[dim]) == 0 || raw_shape(gradient)[dim] == 0) return zeros(x, gradient.dtype());
    // Without strides this is a convolution by the mirrored kernel, which gathers where the transpose must scatter.
    ConvolutionForm mirrored = *this;
    bool mirrors = true;
    Sizes unread;
    for (int axis = 0; axis < 2; ++axis) {
      const auto [stride, before, after, dilation] = windows[axis];
      const Size span = (weight.size(2 + axis) - 1) * dilation;
      unread.push(x[2 + axis] + (before + after - 1) - span - (gradient.size(2 + axis) - 1) * stride);
      mirrors = mirrors && stride == 1 && !span.is_symbolic() && span >= before && span >= after;
      if (mirrors) mirrored.windows[axis] = {1, span.value() - before, span.value() - after, dilation};
    }
    if (!mirrors) return apply(Op::conv_transpose2d, gradient, weight, unread);
    const Tensor turned = transpose(unflatten(flip(weight, {2, 3}), 0, {groups, weight.size(0) / groups}), 1, 2);
    return mirrored.result(gradient, flatten(turned, 0, 1));
  }

 private:
  static Sizes flat(const Sizes& shape) { return {shape[0], shape[1], 1, shape[2]}; }
};

/// Sums [batch, channels, ...] to [channels].
WICK_LAZY Tensor sum_by_channel(const Tensor& x) {
  Dims others{0};
  for (int dim = 2; dim < x.dim(); ++dim) others.push(dim);
  return sum(x, others);
}

WICK_GRADIENT(conv2d) {
  const auto form = ConvolutionForm<>::of(call);
  if (call.needs(0)) call.give(0, form.input_gradient(call.gradient(), call.input(1), call.input(0).sizes()));
  if (call.needs(1)) call.give(1, form.weight_gradient(call.input(0), call.gradient(), call.input(1).sizes()));
  if (call.needs(2)) call.give(2, sum_by_channel(call.gradient()));
}

WICK_GRADIENT(conv1d) { backward_conv2d(call); }

WICK_GRADIENT(conv_transpose2d) {
  auto form = ConvolutionForm<>::of(call);
  const Tensor& x = call.input(0);
  if (call.needs(2)) call.give(2, sum_by_channel(call.gradient()));
  if (word_of(x.numel()) == 0) return;
  // No window reaches the output padding, and under a dilation there can be enough of it to make room for one more.
  Tensor gradient = call.gradient();
  for (int back = 1; back <= x.dim() - 2; ++back) {
    ops::Window& window = form.windows[2 - back];
    const Size extra = call.size(call.attribute_count() - back);
    if (window.dilation <= window.stride || word_of(extra) == 0) continue;
    gradient = bind(Op::pad, {}, {gradient}, {x.dim() - back, window.before, window.after, 0, 0});
    gradient = narrow(gradient, -back, 0, gradient.size(-back) - extra);
    window.before = window.after = 0;
  }
  if (call.needs(0)) call.give(0, reshape(form.result(gradient, call.input(1)), x.sizes()));
  if (call.needs(1)) call.give(1, form.weight_gradient(gradient, x, call.input(1).sizes()));
}

WICK_GRADIENT(conv_transpose1d) { backward_conv_transpose2d(call); }

WICK_BINARY_GRADIENT(conv2d_weight_gradient, ConvolutionForm<>::of(call).input_gradient(b, g, a.sizes()),
                     reshape(ConvolutionForm<>::of(call).result(a, g), b.sizes()))

/// Laid out in the order of time, the history and the block are one signal. The result is a plain convolution of its
/// end, and the new history is its last samples.
WICK_GRADIENT(causal_conv1d) {
  const Tensor& x = call.input(2);
  const Tensor& weight = call.input(3);
  const Size capacity = call.input(0).size(2);
  const Size length = x.size(2);
  const auto turn = [&](const Tensor& ring, const Tensor& start) {
    return index_select(ring, 2, remainder(arange(capacity) + start, capacity));
  };
  const ConvolutionForm<> form{call.integer(0), {{}, {.dilation = call.integer(1)}}};
  const Size unread = capacity - (weight.size(2) - 1) * call.integer(1);
  const Tensor gradient = call.gradient(2);
  if (call.needs(4)) call.give(4, sum_by_channel(gradient));
  // One more sample and result, both zero, keep the kernel within the signal when the block is empty.
  const Tensor longer = pad(gradient, {0, 1});
  const Tensor signal = pad(cat({turn(call.input(0), call.input(1)), x}, 2), {-unread, 1});
  if (call.needs(3)) call.give(3, form.weight_gradient(signal, longer, weight.sizes()));
  if (!call.needs(0) && !call.needs(2)) return;
  Tensor whole = pad(form.input_gradient(longer, weight, signal.sizes()), {unread, -1});
  if (call.has_gradient(0)) whole += pad(turn(call.gradient(0), call.result(1)), {length, 0});
  if (call.needs(0)) call.give(0, turn(narrow(whole, 2, 0, capacity), -call.input(1)));
  if (call.needs(2)) call.give(2, narrow(whole, 2, capacity, length));
}

}  // namespace wick::detail
