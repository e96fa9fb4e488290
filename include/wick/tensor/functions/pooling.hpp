// Pooling over the last one or two dimensions of [batch, channels, ...]. The batch may be left out.
#pragma once

#include <wick/tensor/functions/convolution.hpp>

namespace wick {
namespace detail {

/// A pool's stride: amounts as in `PerAxis`, or `{}` or `std::nullopt` for the kernel size.
template <std::size_t Axes>
struct PoolStride : PerAxis<Axes> {
  using PerAxis<Axes>::PerAxis;
  constexpr PoolStride(const PerAxis<Axes>& amounts) : PerAxis<Axes>{amounts} {}
  constexpr PoolStride(std::nullopt_t = std::nullopt) : PerAxis<Axes>{0}, is_given_{false} {}

  constexpr PerAxis<Axes> value_or(const PerAxis<Axes>& kernel_size) const {
    if (is_given_) return *this;
    return kernel_size;
  }

 private:
  bool is_given_ = true;
};

/// The sizes that an adaptive pool gives: `7` for all dimensions, or `{7, 5}`, where `std::nullopt` keeps the input's.
template <std::size_t Axes>
struct OutputSize : std::array<std::optional<Size>, Axes> {
  constexpr OutputSize(const std::convertible_to<Size> auto& all) {
    for (std::optional<Size>& size : *this) size.emplace(all);
  }
  constexpr OutputSize(const std::optional<Size>& height, const std::optional<Size>& width)
    requires(Axes == 2)
  {
    if (height) (*this)[0].emplace(*height);
    if (width) (*this)[1].emplace(*width);
  }
  constexpr OutputSize(const std::optional<Size>& depth, const std::optional<Size>& height,
                       const std::optional<Size>& width)
    requires(Axes == 3)
  {
    if (depth) (*this)[0].emplace(*depth);
    if (height) (*this)[1].emplace(*height);
    if (width) (*this)[2].emplace(*width);
  }
};

template <std::size_t Axes>
constexpr Tensor pool(Primitive op, const Input& x, std::initializer_list<Word> options,
                      const PerAxis<Axes>& kernel_size, const PoolStride<Axes>& stride, const PerAxis<Axes>& padding,
                      const PerAxis<Axes>& dilation) {
  const PerAxis<Axes> steps = stride.value_or(kernel_size);
  Sizes windows;
  for (std::size_t axis = 0; axis < Axes; ++axis)
    for (const i64 word : {kernel_size[axis], steps[axis], padding[axis], padding[axis], dilation[axis]})
      windows.push(word);
  return bind(op, x.where, {x}, options, windows);
}

template <std::size_t Axes>
constexpr Tensor adaptive_pool(Primitive op, const Input& x, const OutputSize<Axes>& output_size) {
  const Composite composite{name_of(op), x};
  Sizes sizes;
  for (const std::optional<Size>& size : output_size) {
    if (size) sizes.push(*size);
    else sizes.push(x->size(sizes.size() - static_cast<int>(Axes)));
  }
  return bind(op, x.where, {x}, {}, sizes);
}

}  // namespace detail

/// The largest element of each window, or NaN if it holds one. Padding is not zeros: it never wins.
constexpr Tensor max_pool1d(detail::Input x, const detail::PerAxis<1>& kernel_size,
                            const detail::PoolStride<1>& stride = {}, const detail::PerAxis<1>& padding = 0,
                            const detail::PerAxis<1>& dilation = 1, detail::Flag ceil_mode = false) {
  return detail::pool(detail::Op::max_pool1d, x, {ceil_mode}, kernel_size, stride, padding, dilation);
}
constexpr Tensor max_pool2d(detail::Input x, const detail::PerAxis<2>& kernel_size,
                            const detail::PoolStride<2>& stride = {}, const detail::PerAxis<2>& padding = 0,
                            const detail::PerAxis<2>& dilation = 1, detail::Flag ceil_mode = false) {
  return detail::pool(detail::Op::max_pool2d, x, {ceil_mode}, kernel_size, stride, padding, dilation);
}

/// The average of each window. What `ceil_mode` lets a window hang beyond the padding is never counted.
constexpr Tensor avg_pool1d(detail::Input x, const detail::PerAxis<1>& kernel_size,
                            const detail::PoolStride<1>& stride = {}, const detail::PerAxis<1>& padding = 0,
                            detail::Flag ceil_mode = false, detail::Flag count_include_pad = true) {
  return detail::pool<1>(detail::Op::avg_pool1d, x, {ceil_mode, count_include_pad, 0}, kernel_size, stride, padding, 1);
}
constexpr Tensor avg_pool2d(detail::Input x, const detail::PerAxis<2>& kernel_size,
                            const detail::PoolStride<2>& stride = {}, const detail::PerAxis<2>& padding = 0,
                            detail::Flag ceil_mode = false, detail::Flag count_include_pad = true,
                            std::optional<detail::Integer> divisor_override = {}) {
  const detail::Integer divisor = divisor_override.value_or(0);
  if (divisor_override && divisor == 0) detail::reject(*x, {"avg_pool2d", x.where}, "the divisor cannot be zero");
  return detail::pool<2>(detail::Op::avg_pool2d, x, {ceil_mode, count_include_pad, divisor}, kernel_size, stride,
                         padding, 1);
}

/// Pools over windows that are chosen to give `output_size`, which may be dynamic. The maxima come without indices.
constexpr Tensor adaptive_max_pool1d(detail::Input x, const detail::OutputSize<1>& output_size) {
  return detail::adaptive_pool(detail::Op::adaptive_max_pool1d, x, output_size);
}
constexpr Tensor adaptive_max_pool2d(detail::Input x, const detail::OutputSize<2>& output_size) {
  return detail::adaptive_pool(detail::Op::adaptive_max_pool2d, x, output_size);
}
constexpr Tensor adaptive_avg_pool1d(detail::Input x, const detail::OutputSize<1>& output_size) {
  return detail::adaptive_pool(detail::Op::adaptive_avg_pool1d, x, output_size);
}
constexpr Tensor adaptive_avg_pool2d(detail::Input x, const detail::OutputSize<2>& output_size) {
  return detail::adaptive_pool(detail::Op::adaptive_avg_pool2d, x, output_size);
}

}  // namespace wick
