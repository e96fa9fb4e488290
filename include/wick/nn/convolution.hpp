// Convolution layers.
#pragma once

#include <wick/nn/linear.hpp>

namespace wick {
namespace nn {

template <std::size_t Axes>
struct ConvOptions {
  detail::PerAxis<Axes> stride = 1;
  detail::Padding<Axes> padding = 0;  ///< Amounts, "same" or "valid".
  detail::PerAxis<Axes> dilation = 1;
  detail::Integer groups = 1;
  bool bias = true;
  std::string_view padding_mode = "zeros";  ///< Or "reflect", "replicate" or "circular".
};

}  // namespace nn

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

/// The one of `choices` that equals `text`. A layer keeps that, since the caller's text may not outlive it.
constexpr std::string_view choice_of(const char* option, std::string_view text,
                                     std::initializer_list<std::string_view> choices) {
  for (const std::string_view choice : choices)
    if (choice == text) return choice;
  Text message;
  message << option << " cannot be \"" << text << "\"; it is one of";
  for (const std::string_view choice : choices) message << " \"" << choice << '"';
  raise(message);
}

}  // namespace detail

namespace nn {

/// [batch, in_channels, ...] -> [batch, out_channels, ...], over `Axes` dimensions. The batch may be left out.
template <std::size_t Axes>
struct Conv {
  Parameter weight;               ///< [out_channels, in_channels / groups, kernel_size...]
  std::optional<Parameter> bias;  ///< [out_channels]
  detail::PerAxis<Axes> stride;
  detail::Padding<Axes> padding;
  detail::PerAxis<Axes> dilation;
  std::int64_t groups;
  std::string_view padding_mode;
  WICK_MODULE(Conv, weight, bias, stride, padding, dilation, groups, padding_mode);

  constexpr Conv(const Size& in_channels, const Size& out_channels, const detail::PerAxis<Axes>& kernel_size,
                 const ConvOptions<Axes>& options = {})
      : weight{detail::kernel_shape(out_channels.value(), in_channels.value(), options.groups, kernel_size)},
        bias{detail::parameter_if(options.bias, {out_channels.value()})},
        stride{options.stride},
        padding{options.padding},
        dilation{options.dilation},
        groups{options.groups},
        padding_mode{
            detail::choice_of("padding_mode", options.padding_mode, {"zeros", "reflect", "replicate", "circular"})} {}

  constexpr Tensor forward(const Tensor& x) const {
    if (padding_mode == "zeros") return convolve(x, padding);
    detail::Sizes amounts;
    for (std::size_t axis = Axes; axis-- > 0;)
      for (const std::int64_t amount : padding.amounts(axis, weight.size(2 + axis).value(), dilation[axis]))
        amounts.push(amount);
    return convolve(pad(x, amounts, padding_mode), 0);
  }
  void reset_parameters(Random& random) { detail::reset_by_fan_in(random, weight, bias); }

 private:
  constexpr Tensor convolve(const Tensor& x, const detail::Padding<Axes>& zeros) const {
    if constexpr (Axes == 1) return conv1d(x, weight, bias, stride, zeros, dilation, groups);
    else return conv2d(x, weight, bias, stride, zeros, dilation, groups);
  }
};

using Conv1d = Conv<1>;
using Conv2d = Conv<2>;

}  // namespace nn
}  // namespace wick
