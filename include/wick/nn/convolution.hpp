// Convolution layers.
#pragma once

#include <wick/nn/construction.hpp>

namespace wick {
namespace detail {

/// The shape [major, minor / groups, kernel...] of a convolution's weight.
template <std::size_t Axes>
constexpr Shape kernel_shape(i64 major, i64 minor, i64 groups, const PerAxis<Axes>& kernel_size) {
  if (groups < 1 || major % groups != 0 || minor % groups != 0)
    raise("a convolution's ", minor, " and ", major, " channels do not divide into ", groups, " groups");
  Shape shape{major, minor / groups};
  for (const i64 taps : kernel_size) shape[shape.rank++] = taps;
  return shape;
}

template <std::size_t Axes>
struct ConvOptions {
  PerAxis<Axes> stride = 1;
  Padding<Axes> padding = 0;  ///< Amounts, "same" or "valid".
  PerAxis<Axes> dilation = 1;
  Integer groups = 1;
  bool bias = true;
  std::string_view padding_mode = "zeros";  ///< Or "reflect", "replicate" or "circular".
};

template <std::size_t Axes>
struct Conv {
  Parameter weight;               ///< [out_channels, in_channels / groups, kernel_size...]
  std::optional<Parameter> bias;  ///< [out_channels]
  PerAxis<Axes> stride;
  Padding<Axes> padding;
  PerAxis<Axes> dilation;
  std::int64_t groups;
  std::string_view padding_mode;
  WICK_MODULE(Conv, weight, bias, stride, padding, dilation, groups, padding_mode);

  constexpr Conv(const Size& in_channels, const Size& out_channels, const PerAxis<Axes>& kernel_size,
                 const ConvOptions<Axes>& options = {})
      : weight{kernel_shape(out_channels.value(), in_channels.value(), options.groups, kernel_size)},
        bias{parameter_if(options.bias, {out_channels.value()})},
        stride{options.stride},
        padding{options.padding},
        dilation{options.dilation},
        groups{options.groups},
        padding_mode{choice_of("padding_mode", options.padding_mode, {"zeros", "reflect", "replicate", "circular"})} {
    for (std::size_t axis = 0; axis < Axes; ++axis)
      if (padding[axis] == padding.same && stride[axis] != 1) raise("\"same\" padding needs a stride of 1");
  }

  constexpr Tensor forward(const Tensor& x) const {
    if (padding_mode == "zeros") return apply(x, padding);
    Sizes amounts;
    for (std::size_t axis = Axes; axis-- > 0;)
      for (const std::int64_t amount : padding.amounts(axis, weight.size(2 + axis).value(), dilation[axis]))
        amounts.push(amount);
    return apply(pad(x, amounts, padding_mode), 0);
  }
  void reset_parameters(Random& random) { reset_by_fan_in(random, weight, bias); }

 private:
  constexpr Tensor apply(const Tensor& x, const Padding<Axes>& zeros) const {
    if constexpr (Axes == 1) return conv1d(x, weight, bias, stride, zeros, dilation, groups);
    else if constexpr (Axes == 2) return conv2d(x, weight, bias, stride, zeros, dilation, groups);
    else return conv3d(x, weight, bias, stride, zeros, dilation, groups);
  }
};

template <std::size_t Axes>
struct ConvTransposeOptions {
  PerAxis<Axes> stride = 1;
  PerAxis<Axes> padding = 0;
  PerAxis<Axes> output_padding = 0;
  Integer groups = 1;
  bool bias = true;
  PerAxis<Axes> dilation = 1;
};

template <std::size_t Axes>
struct ConvTranspose {
  Parameter weight;               ///< [in_channels, out_channels / groups, kernel_size...]
  std::optional<Parameter> bias;  ///< [out_channels]
  PerAxis<Axes> stride;
  PerAxis<Axes> padding;
  PerAxis<Axes> output_padding;
  std::int64_t groups;
  PerAxis<Axes> dilation;
  WICK_MODULE(ConvTranspose, weight, bias, stride, padding, output_padding, groups, dilation);

  constexpr ConvTranspose(const Size& in_channels, const Size& out_channels, const PerAxis<Axes>& kernel_size,
                          const ConvTransposeOptions<Axes>& options = {})
      : weight{kernel_shape(in_channels.value(), out_channels.value(), options.groups, kernel_size)},
        bias{parameter_if(options.bias, {out_channels.value()})},
        stride{options.stride},
        padding{options.padding},
        output_padding{options.output_padding},
        groups{options.groups},
        dilation{options.dilation} {}

  /// An `output_size`, which may be dynamic, takes the place of the output padding. It holds the result's spatial
  /// sizes, or all its sizes.
  constexpr Tensor forward(const Tensor& x, const Sizes& output_size = {}) const {
    constexpr Op op = Axes == 1 ? Op::conv_transpose1d : Op::conv_transpose2d;
    constexpr int axes = static_cast<int>(Axes);
    Sizes extra = output_padding;
    if (output_size.size() == axes || (output_size.size() == x.dim() && x.dim() > axes)) {
      for (std::size_t axis = 0; axis < Axes; ++axis) {
        const int back = static_cast<int>(axis) - axes;
        const Size least =
            (x.size(back) - 1) * stride[axis] + (weight.size(back) - 1) * dilation[axis] + 1 - Size{padding[axis]} * 2;
        extra[axes + back] = output_size[output_size.size() + back] - least;
      }
    } else if (output_size.size() != 0) {
      reject(x, {name_of(op)}, "an output_size of ", output_size.size(), " sizes does not fit ", raw_shape(x));
    }
    return convolve<Axes>(op, x, weight, bias, stride, padding, dilation, groups, extra);
  }
  void reset_parameters(Random& random) { reset_by_fan_in(random, weight, bias); }
};

}  // namespace detail

namespace nn {

using Conv1dOptions = detail::ConvOptions<1>;
using Conv2dOptions = detail::ConvOptions<2>;
using Conv3dOptions = detail::ConvOptions<3>;

/// [batch, in_channels, ...] -> [batch, out_channels, ...]. The batch may be left out.
WICK_LAYER(Conv1d, Conv, 1);
WICK_LAYER(Conv2d, Conv, 2);
WICK_LAYER(Conv3d, Conv, 3);

using ConvTranspose1dOptions = detail::ConvTransposeOptions<1>;
using ConvTranspose2dOptions = detail::ConvTransposeOptions<2>;

/// [batch, in_channels, ...] -> [batch, out_channels, ...], growing by the stride. The batch may be left out.
WICK_LAYER(ConvTranspose1d, ConvTranspose, 1);
WICK_LAYER(ConvTranspose2d, ConvTranspose, 2);

struct CausalConv1dOptions {
  detail::Integer dilation = 1;
  detail::Integer groups = 1;
  bool bias = true;
  detail::Integer batch = 1;  ///< How many streams it keeps a history for.
};

/// A `Conv1d` of a stream that comes in blocks: [batch, in_channels, length] -> [batch, out_channels, length].
///
/// It loads a `Conv1d`'s weights, and gives what that would on the whole stream with `(kernel_size - 1) * dilation`
/// zeros in front, however the stream is cut. A block may be empty, and a batch of 1 may be left out. In a compiled
/// program the cost of a call follows the block's length, and not the dilation.
struct CausalConv1d {
  Parameter weight;                    ///< [out_channels, in_channels / groups, kernel_size]
  std::optional<Parameter> bias;       ///< [out_channels]
  State history;                       ///< A ring of the latest samples: [batch, in_channels, capacity].
  State position{spec<std::int64_t>};  ///< Where the next sample goes in the ring.
  std::int64_t dilation;
  std::int64_t groups;
  WICK_MODULE(CausalConv1d, weight, bias, history, position, dilation, groups);

  constexpr CausalConv1d(const Size& in_channels, const Size& out_channels, detail::Integer kernel_size,
                         const CausalConv1dOptions& options = {})
      : weight{detail::kernel_shape<1>(out_channels.value(), in_channels.value(), options.groups, kernel_size)},
        bias{detail::parameter_if(options.bias, {out_channels.value()})},
        history{options.batch.number, in_channels, capacity(kernel_size, options.dilation)},
        dilation{options.dilation},
        groups{options.groups} {}

  constexpr Tensor forward(const Tensor& x) {
    if (x.dim() == 2) return squeeze(forward(unsqueeze(x, 0)), 0);
    const std::array<Tensor, 3> results = detail::bind_many<3>(
        detail::Op::causal_conv1d, detail::here(), {history, position, x, weight, bias}, {groups, dilation});
    history = results[0];
    position = results[1];
    return results[2];
  }
  void reset_parameters(Random& random) { detail::reset_by_fan_in(random, weight, bias); }

 private:
  /// An odd number of cache lines. Rings a power of two apart would map to the same cache sets, and with whole lines
  /// the usual blocks wrap between vectors.
  static constexpr Size capacity(std::int64_t taps, std::int64_t spacing) {
    if (taps < 1 || spacing < 1)
      detail::raise("a causal convolution's kernel size and dilation must be positive: ", taps, " and ", spacing);
    constexpr int line = 16;
    const Size lines = (Size{taps - 1} * spacing + (line - 1)) / line;
    return (lines / 2 * 2 + 1) * line;
  }
};

}  // namespace nn
}  // namespace wick
