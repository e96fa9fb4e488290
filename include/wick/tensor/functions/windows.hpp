// Sliding windows as tensors.
#pragma once

#include <wick/tensor/functions/advanced_indexing.hpp>
#include <wick/tensor/functions/convolution.hpp>

namespace wick {
namespace detail {

/// The positions of the taps of `count` windows, window by window.
constexpr Tensor tap_positions(const Size& count, i64 taps, i64 stride, i64 dilation) {
  return flatten(unsqueeze(arange(count) * stride, 1) + arange(taps) * dilation);
}

/// Replaces `dim` by two dimensions: the windows that fit, and their taps.
constexpr Tensor windows_along(const Tensor& x, int dim, i64 taps, i64 stride, i64 dilation) {
  if (taps < 0 || stride < 1 || dilation < 1) {
    reject(x, {}, "a window's size cannot be negative, and its stride and dilation are positive");
    return unsqueeze(x, dim);
  }
  const Size room = x.size(dim) - (Size{taps - 1} * dilation + 1);
  if (!room.is_symbolic() && room < 0) reject(x, {}, "a window of ", taps, " does not fit ", raw_shape(x));
  else if (bounds_of(room).low < 0) record_at_most(0, room, "the window fits", {});
  const Size count = maximum(room, 0) / stride + 1;
  return unflatten(index_select(x, dim, tap_positions(count, taps, stride, dilation)), dim, {count, taps});
}

}  // namespace detail

/// `Tensor.unfold`: `dim` counts the windows of `size` elements, `step` apart, and a new last dimension holds each.
constexpr Tensor unfold(detail::Input x, detail::Integer dim, detail::Integer size, detail::Integer step) {
  const detail::Composite composite{"unfold", x};
  const int along = detail::wrap_dim(x, dim, "unfold");
  if (x->dim() == 0) return narrow(reshape(x, {1}), 0, 0, size.number);
  return movedim(detail::windows_along(*x, along, size, step, 1), along + 1, -1);
}

/// `torch.nn.functional.unfold`: [batch, channels, height, width] -> [batch, channels · taps, windows]. The batch may
/// be left out.
constexpr Tensor im2col(detail::Input x, const detail::PerAxis<2>& kernel_size, const detail::PerAxis<2>& dilation = 1,
                        const detail::PerAxis<2>& padding = 0, const detail::PerAxis<2>& stride = 1) {
  const detail::Composite composite{"im2col", x};
  if (x->dim() == 3) return squeeze(im2col(unsqueeze(x, 0), kernel_size, dilation, padding, stride), 0);
  if (x->dim() != 4 || padding[0] < 0 || padding[1] < 0 || kernel_size[0] < 1 || kernel_size[1] < 1) {
    detail::reject(*x, {}, "needs 3 or 4 dimensions, a kernel and no negative padding: ", detail::raw_shape(*x));
    return *x;
  }
  Tensor patches = pad(x, {padding[1], padding[1], padding[0], padding[0]});
  patches = detail::windows_along(patches, 3, kernel_size[1], stride[1], dilation[1]);
  patches = detail::windows_along(patches, 2, kernel_size[0], stride[0], dilation[0]);
  return flatten(flatten(permute(patches, {0, 1, 3, 5, 2, 4}), 4), 1, 3);
}

}  // namespace wick
