// Convolution over one or two dimensions.
#pragma once

#include <wick/tensor/functions/shape.hpp>

namespace wick {
namespace detail {

/// A number for each of `Axes` spatial dimensions: `3` for all of them, or `{3, 1}`.
template <std::size_t Axes>
struct PerAxis : std::array<i64, Axes> {
  constexpr PerAxis(std::convertible_to<Integer> auto all) : std::array<i64, Axes>{} { this->fill(Integer{all}); }
  constexpr PerAxis(Integer height, Integer width)
    requires(Axes == 2)
      : std::array<i64, Axes>{height, width} {}
  constexpr PerAxis(Integer depth, Integer height, Integer width)
    requires(Axes == 3)
      : std::array<i64, Axes>{depth, height, width} {}
};

/// A convolution's padding: amounts as in `PerAxis`, "valid" for none, or "same" to keep the size.
template <std::size_t Axes>
struct Padding : PerAxis<Axes> {
  /// "same" is kept as an amount that nobody can mean.
  static constexpr i64 same = std::numeric_limits<i64>::min();

  using PerAxis<Axes>::PerAxis;
  constexpr Padding(const PerAxis<Axes>& each) : PerAxis<Axes>{each} {}
  template <std::convertible_to<std::string_view> Name>
  constexpr Padding(const Name& name, Location where = here()) : PerAxis<Axes>{0} {
    const std::string_view text = name;
    if (text == "same") this->fill(same);
    else if (text != "valid")
      reject(Symbol{}, {"", where}, "padding is a number, \"same\" or \"valid\", not \"", text, '"');
  }

  /// What goes before and after `axis`. For an even kernel, "same" puts the odd element after.
  constexpr std::array<i64, 2> amounts(std::size_t axis, i64 taps, i64 dilation) const {
    if ((*this)[axis] != same) return {(*this)[axis], (*this)[axis]};
    const i64 total = combine_plain(SizeOperation::multiply, dilation, taps - 1);
    return {total / 2, total - total / 2};
  }
};

/// A transposed convolution has an `output_padding` for each axis.
template <std::size_t Axes>
constexpr Tensor convolve(Primitive op, const Input& x, const Tensor& weight, const OptionalInput& bias,
                          const PerAxis<Axes>& stride, const Padding<Axes>& padding, const PerAxis<Axes>& dilation,
                          i64 groups, const Sizes& output_padding = {}) {
  constexpr int axes = static_cast<int>(Axes);
  if (x->dim() == axes + 1 && weight.dim() == axes + 2) {
    const Composite composite{name_of(op), x};
    return squeeze(convolve(op, unsqueeze(x, 0), weight, bias, stride, padding, dilation, groups, output_padding), 0);
  }
  Word words[1 + (ops::Window::attribute_count + 1) * Axes]{groups};
  int count = 1;
  for (std::size_t axis = 0; axis < Axes; ++axis) {
    const bool is_same = padding[axis] == Padding<Axes>::same;
    if (is_same && stride[axis] != 1) reject(*x, {name_of(op), x.where}, "\"same\" padding needs a stride of 1");
    const i64 taps = is_same && weight.dim() == axes + 2 ? weight.size(2 + axis).value(x.where) : 1;
    const auto [before, after] = padding.amounts(axis, taps, dilation[axis]);
    for (const i64 word : {stride[axis], before, after, dilation[axis]}) words[count++] = word;
  }
  for (const Size& extra : output_padding) words[count++] = extra;
  const Inputs inputs{x, weight, bias};
  return dispatch({op, x.where, inputs.list, inputs.count, words, count});
}

}  // namespace detail

/// [batch, in, length] with weight [out, in / groups, taps] gives [batch, out, length']. The batch may be left out.
constexpr Tensor conv1d(detail::Input x, const Tensor& weight, detail::OptionalInput bias = {},
                        const detail::PerAxis<1>& stride = 1, const detail::Padding<1>& padding = 0,
                        const detail::PerAxis<1>& dilation = 1, detail::Integer groups = 1) {
  return detail::convolve(detail::Op::conv1d, x, weight, bias, stride, padding, dilation, groups);
}

/// The same over [batch, in, height, width].
constexpr Tensor conv2d(detail::Input x, const Tensor& weight, detail::OptionalInput bias = {},
                        const detail::PerAxis<2>& stride = 1, const detail::Padding<2>& padding = 0,
                        const detail::PerAxis<2>& dilation = 1, detail::Integer groups = 1) {
  return detail::convolve(detail::Op::conv2d, x, weight, bias, stride, padding, dilation, groups);
}

/// The gradient of `conv1d` with respect to its input: [batch, in, length] with weight [in, out / groups, taps] gives
/// [batch, out, length']. `output_padding` lengthens the result at its end. The batch may be left out.
constexpr Tensor conv_transpose1d(detail::Input x, const Tensor& weight, detail::OptionalInput bias = {},
                                  const detail::PerAxis<1>& stride = 1, const detail::PerAxis<1>& padding = 0,
                                  const detail::PerAxis<1>& output_padding = 0, detail::Integer groups = 1,
                                  const detail::PerAxis<1>& dilation = 1) {
  return detail::convolve<1>(detail::Op::conv_transpose1d, x, weight, bias, stride, padding, dilation, groups,
                             output_padding);
}

/// The same over [batch, in, height, width].
constexpr Tensor conv_transpose2d(detail::Input x, const Tensor& weight, detail::OptionalInput bias = {},
                                  const detail::PerAxis<2>& stride = 1, const detail::PerAxis<2>& padding = 0,
                                  const detail::PerAxis<2>& output_padding = 0, detail::Integer groups = 1,
                                  const detail::PerAxis<2>& dilation = 1) {
  return detail::convolve<2>(detail::Op::conv_transpose2d, x, weight, bias, stride, padding, dilation, groups,
                             output_padding);
}

}  // namespace wick
