// Pooling layers: [batch, channels, ...] -> [batch, channels, ...]. The batch may be left out.
#pragma once

#include <wick/module/module.hpp>

namespace wick::nn {

template <std::size_t Axes>
struct MaxPoolOptions {
  detail::PoolStride<Axes> stride{};  ///< The kernel size, unless it is given.
  detail::PerAxis<Axes> padding = 0;
  detail::PerAxis<Axes> dilation = 1;
  bool ceil_mode = false;
};

template <std::size_t Axes>
struct MaxPool {
  detail::PerAxis<Axes> kernel_size;
  detail::PerAxis<Axes> stride;
  detail::PerAxis<Axes> padding;
  detail::PerAxis<Axes> dilation;
  bool ceil_mode;
  WICK_MODULE(MaxPool, kernel_size, stride, padding, dilation, ceil_mode);

  constexpr MaxPool(const detail::PerAxis<Axes>& kernel, const MaxPoolOptions<Axes>& options = {})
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

using MaxPool1d = MaxPool<1>;
using MaxPool2d = MaxPool<2>;

template <std::size_t Axes>
struct AvgPoolOptions {
  detail::PoolStride<Axes> stride{};  ///< The kernel size, unless it is given.
  detail::PerAxis<Axes> padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
  std::optional<std::int64_t> divisor_override{};  ///< Only in two dimensions.
};

template <std::size_t Axes>
struct AvgPool {
  detail::PerAxis<Axes> kernel_size;
  detail::PerAxis<Axes> stride;
  detail::PerAxis<Axes> padding;
  bool ceil_mode;
  bool count_include_pad;
  std::optional<std::int64_t> divisor_override;
  WICK_MODULE(AvgPool, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override);

  constexpr AvgPool(const detail::PerAxis<Axes>& kernel, const AvgPoolOptions<Axes>& options = {})
      : kernel_size{kernel},
        stride{options.stride.value_or(kernel)},
        padding{options.padding},
        ceil_mode{options.ceil_mode},
        count_include_pad{options.count_include_pad},
        divisor_override{options.divisor_override} {
    if (Axes == 1 && divisor_override) detail::raise("AvgPool1d takes no divisor_override");
  }

  constexpr Tensor forward(const Tensor& x) const {
    if constexpr (Axes == 1) return avg_pool1d(x, kernel_size, stride, padding, ceil_mode, count_include_pad);
    else return avg_pool2d(x, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override);
  }
};

using AvgPool1d = AvgPool<1>;
using AvgPool2d = AvgPool<2>;

/// `AdaptiveMaxPool2d{7}`, `AdaptiveMaxPool2d{{7, 5}}`, or `AdaptiveMaxPool2d{{std::nullopt, 5}}` to keep the height.
template <std::size_t Axes>
struct AdaptiveMaxPool {
  detail::OutputSize<Axes> output_size;
  WICK_MODULE(AdaptiveMaxPool, output_size);

  constexpr AdaptiveMaxPool(const detail::OutputSize<Axes>& size) : output_size{size} {}

  constexpr Tensor forward(const Tensor& x) const {
    if constexpr (Axes == 1) return adaptive_max_pool1d(x, output_size);
    else return adaptive_max_pool2d(x, output_size);
  }
};

using AdaptiveMaxPool1d = AdaptiveMaxPool<1>;
using AdaptiveMaxPool2d = AdaptiveMaxPool<2>;

/// The same for averages.
template <std::size_t Axes>
struct AdaptiveAvgPool {
  detail::OutputSize<Axes> output_size;
  WICK_MODULE(AdaptiveAvgPool, output_size);

  constexpr AdaptiveAvgPool(const detail::OutputSize<Axes>& size) : output_size{size} {}

  constexpr Tensor forward(const Tensor& x) const {
    if constexpr (Axes == 1) return adaptive_avg_pool1d(x, output_size);
    else return adaptive_avg_pool2d(x, output_size);
  }
};

using AdaptiveAvgPool1d = AdaptiveAvgPool<1>;
using AdaptiveAvgPool2d = AdaptiveAvgPool<2>;

}  // namespace wick::nn
