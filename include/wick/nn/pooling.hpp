// Pooling layers: [batch, channels, ...] -> [batch, channels, ...]. The batch may be left out.
#pragma once

#include <wick/nn/construction.hpp>

namespace wick::detail {

template <std::size_t Axes>
struct MaxPoolOptions {
  PoolStride<Axes> stride{};  ///< The kernel size, unless it is given.
  PerAxis<Axes> padding = 0;
  PerAxis<Axes> dilation = 1;
  bool ceil_mode = false;
};

template <std::size_t Axes>
struct MaxPool {
  PerAxis<Axes> kernel_size;
  PerAxis<Axes> stride;
  PerAxis<Axes> padding;
  PerAxis<Axes> dilation;
  bool ceil_mode;
  WICK_MODULE(MaxPool, kernel_size, stride, padding, dilation, ceil_mode);

  constexpr MaxPool(const PerAxis<Axes>& kernel, const MaxPoolOptions<Axes>& options = {})
      : kernel_size{kernel},
        stride{options.stride.value_or(kernel)},
        padding{options.padding},
        dilation{options.dilation},
        ceil_mode{options.ceil_mode} {}

  constexpr Tensor forward(const Tensor& x) const {
    if constexpr (Axes == 1) return max_pool1d(x, kernel_size, stride, padding, dilation, ceil_mode);
    else return max_pool2d(x, kernel_size, stride, padding, dilation, ceil_mode);
  }
};

template <std::size_t Axes>
struct AvgPoolOptions {
  PoolStride<Axes> stride{};  ///< The kernel size, unless it is given.
  PerAxis<Axes> padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
  std::optional<std::int64_t> divisor_override{};  ///< Only in two dimensions.
};

template <std::size_t Axes>
struct AvgPool {
  PerAxis<Axes> kernel_size;
  PerAxis<Axes> stride;
  PerAxis<Axes> padding;
  bool ceil_mode;
  bool count_include_pad;
  std::optional<std::int64_t> divisor_override;
  WICK_MODULE(AvgPool, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override);

  constexpr AvgPool(const PerAxis<Axes>& kernel, const AvgPoolOptions<Axes>& options = {})
      : kernel_size{kernel},
        stride{options.stride.value_or(kernel)},
        padding{options.padding},
        ceil_mode{options.ceil_mode},
        count_include_pad{options.count_include_pad},
        divisor_override{options.divisor_override} {
    if (Axes == 1 && divisor_override) raise("AvgPool1d takes no divisor_override");
  }

  constexpr Tensor forward(const Tensor& x) const {
    if constexpr (Axes == 1) return avg_pool1d(x, kernel_size, stride, padding, ceil_mode, count_include_pad);
    else return avg_pool2d(x, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override);
  }
};

template <std::size_t Axes, Op Pools>
struct AdaptivePool {
  OutputSize<Axes> output_size;
  WICK_MODULE(AdaptivePool, output_size);

  constexpr AdaptivePool(const OutputSize<Axes>& size) : output_size{size} {}

  constexpr Tensor forward(const Tensor& x) const { return adaptive_pool(Pools, x, output_size); }
};

}  // namespace wick::detail

namespace wick::nn {

using MaxPool1dOptions = detail::MaxPoolOptions<1>;
using MaxPool2dOptions = detail::MaxPoolOptions<2>;

WICK_LAYER(MaxPool1d, MaxPool, 1);
WICK_LAYER(MaxPool2d, MaxPool, 2);

using AvgPool1dOptions = detail::AvgPoolOptions<1>;
using AvgPool2dOptions = detail::AvgPoolOptions<2>;

WICK_LAYER(AvgPool1d, AvgPool, 1);
WICK_LAYER(AvgPool2d, AvgPool, 2);

/// `AdaptiveMaxPool2d{7}`, `AdaptiveMaxPool2d{{7, 5}}`, or `AdaptiveMaxPool2d{{std::nullopt, 5}}` to keep the height.
WICK_LAYER(AdaptiveMaxPool1d, AdaptivePool, 1, detail::Op::adaptive_max_pool1d);
WICK_LAYER(AdaptiveMaxPool2d, AdaptivePool, 2, detail::Op::adaptive_max_pool2d);

/// The same for averages.
WICK_LAYER(AdaptiveAvgPool1d, AdaptivePool, 1, detail::Op::adaptive_avg_pool1d);
WICK_LAYER(AdaptiveAvgPool2d, AdaptivePool, 2, detail::Op::adaptive_avg_pool2d);

}  // namespace wick::nn
