// Three-dimensional convolutions and pools, which are made of two-dimensional ones.
#pragma once

#include <wick/tensor/functions/pooling.hpp>
#include <wick/tensor/functions/windows.hpp>

namespace wick {
namespace detail {

template <class Each>
constexpr PerAxis<2> without_depth(const Each& each) {
  return {each[1], each[2]};
}

/// Calls `function` on [batch, channels, depth, height, width], to which it adds a batch if `x` has none.
template <class Function>
constexpr Tensor on_volumes(const char* name, const Input& x, const Tensor& weight, Function function) {
  const Composite composite{name, x};
  if ((x->dim() != 4 && x->dim() != 5) || (weight.defined() && weight.dim() != 5)) {
    reject(*x, {}, "the input has 4 or 5 dimensions, and a weight 5: ", raw_shape(*x));
    return *x;
  }
  if (x->dim() == 4) return squeeze(function(unsqueeze(x, 0)), 0);
  return function(*x);
}

/// A pool is separable: `planes` pools [..., height, width], and `lines` pools [..., depth, 1].
template <class Planes, class Lines>
constexpr Tensor pool_volumes(const char* name, const Input& x, Planes planes, Lines lines) {
  return on_volumes(name, x, {}, [&](const Tensor& volumes) {
    const Tensor pooled = planes(flatten(volumes, 0, 1));
    const Tensor whole = lines(unsqueeze(flatten(pooled, 2), 1));
    return reshape(whole, {volumes.size(0), volumes.size(1), whole.size(2), pooled.size(2), pooled.size(3)});
  });
}

}  // namespace detail

/// `conv2d` over [batch, in, depth, height, width].
constexpr Tensor conv3d(detail::Input x, const Tensor& weight, detail::OptionalInput bias = {},
                        const detail::PerAxis<3>& stride = 1, const detail::Padding<3>& padding = 0,
                        const detail::PerAxis<3>& dilation = 1, detail::Integer groups = 1) {
  return detail::on_volumes("conv3d", x, weight, [&](const Tensor& volumes) {
    const detail::i64 taps = weight.size(2).value();
    if (padding[0] == padding.same && stride[0] != 1) detail::reject(*x, {}, "\"same\" padding needs a stride of 1");
    const auto [before, after] = padding.amounts(0, taps, dilation[0]);
    if (before < 0) detail::reject(*x, {}, "padding cannot be negative: ", before);
    // The taps along the depth become channels, and each slice of the result an image.
    const Tensor slabs =
        detail::windows_along(pad(volumes, {0, 0, 0, 0, before, after}), 2, taps, stride[0], dilation[0]);
    const Tensor images = flatten(flatten(transpose(slabs, 1, 2), 2, 3), 0, 1);
    detail::Padding<2> around = 0;
    for (std::size_t axis = 0; axis < 2; ++axis) around[axis] = padding[axis + 1];
    const Tensor slices = conv2d(images, flatten(weight, 1, 2), bias, detail::without_depth(stride), around,
                                 detail::without_depth(dilation), groups);
    return transpose(unflatten(slices, 0, {volumes.size(0), slabs.size(2)}), 1, 2);
  });
}

/// `conv_transpose2d` over [batch, in, depth, height, width].
constexpr Tensor conv_transpose3d(detail::Input x, const Tensor& weight, detail::OptionalInput bias = {},
                                  const detail::PerAxis<3>& stride = 1, const detail::PerAxis<3>& padding = 0,
                                  const detail::PerAxis<3>& output_padding = 0, detail::Integer groups = 1,
                                  const detail::PerAxis<3>& dilation = 1) {
  return detail::on_volumes("conv_transpose3d", x, weight, [&](const Tensor& volumes) {
    using detail::without_depth;
    if (stride[0] < 1 || dilation[0] < 1 || padding[0] < 0 || output_padding[0] < 0 ||
        output_padding[0] >= std::max(stride[0], dilation[0]))
      detail::reject(*x, {}, "the stride, dilation, padding or output padding of the depth is out of range");
    const Size batch = volumes.size(0);
    const Size depth = volumes.size(2);
    const Size taps = weight.size(2);
    const Tensor images =
        conv_transpose2d(flatten(transpose(volumes, 1, 2), 0, 1), flatten(weight, 1, 2), {}, without_depth(stride),
                         without_depth(padding), without_depth(output_padding), groups, without_depth(dilation));
    const Size channels = weight.size(1) * groups.number;
    const Size height = images.size(2);
    const Size width = images.size(3);
    const Tensor shares =
        flatten(transpose(reshape(images, {batch, depth, channels, taps, height, width}), 1, 2), 2, 3);
    const Size reach = (depth - 1) * stride[0] + (taps - 1) * dilation[0] + 1 + output_padding[0];
    const Tensor sums = index_add(zeros({batch, channels, reach, height, width}, x->dtype()), 2,
                                  detail::tap_positions(depth, taps.value(), stride[0], dilation[0]), shares);
    const Tensor result = narrow(sums, 2, padding[0], reach - Size{padding[0]} * 2);
    if (bias) return result + reshape(*bias, {channels, 1, 1, 1});
    return result;
  });
}

/// The two-dimensional pools, over [batch, channels, depth, height, width].
constexpr Tensor max_pool3d(detail::Input x, const detail::PerAxis<3>& kernel_size,
                            const detail::PoolStride<3>& stride = {}, const detail::PerAxis<3>& padding = 0,
                            const detail::PerAxis<3>& dilation = 1, detail::Flag ceil_mode = false) {
  using detail::without_depth;
  const detail::PerAxis<3> steps = stride.value_or(kernel_size);
  const auto planes = [&](const Tensor& images) {
    return max_pool2d(images, without_depth(kernel_size), without_depth(steps), without_depth(padding),
                      without_depth(dilation), ceil_mode);
  };
  return detail::pool_volumes("max_pool3d", x, planes, [&](const Tensor& lines) {
    return max_pool2d(lines, {kernel_size[0], 1}, {steps[0], 1}, {padding[0], 0}, {dilation[0], 1}, ceil_mode);
  });
}

constexpr Tensor avg_pool3d(detail::Input x, const detail::PerAxis<3>& kernel_size,
                            const detail::PoolStride<3>& stride = {}, const detail::PerAxis<3>& padding = 0,
                            detail::Flag ceil_mode = false, detail::Flag count_include_pad = true,
                            std::optional<detail::Integer> divisor_override = {}) {
  using detail::without_depth;
  const detail::PerAxis<3> steps = stride.value_or(kernel_size);
  const auto planes = [&](const Tensor& images) {
    return avg_pool2d(images, without_depth(kernel_size), without_depth(steps), without_depth(padding), ceil_mode,
                      count_include_pad, divisor_override);
  };
  return detail::pool_volumes("avg_pool3d", x, planes, [&](const Tensor& lines) {
    std::optional<detail::Integer> divisor;
    if (divisor_override) divisor.emplace(1);
    return avg_pool2d(lines, {kernel_size[0], 1}, {steps[0], 1}, {padding[0], 0}, ceil_mode, count_include_pad,
                      divisor);
  });
}

#define WICK_ADAPTIVE_POOL3D(kind)                                                                                \
  constexpr Tensor adaptive_##kind##_pool3d(detail::Input x, const detail::OutputSize<3>& output_size) {          \
    return detail::pool_volumes(                                                                                  \
        "adaptive_" #kind "_pool3d", x,                                                                           \
        [&](const Tensor& images) { return adaptive_##kind##_pool2d(images, {output_size[1], output_size[2]}); }, \
        [&](const Tensor& lines) { return adaptive_##kind##_pool2d(lines, {output_size[0], std::nullopt}); });    \
  }
WICK_ADAPTIVE_POOL3D(max)
WICK_ADAPTIVE_POOL3D(avg)
#undef WICK_ADAPTIVE_POOL3D

}  // namespace wick
