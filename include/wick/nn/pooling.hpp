// Pooling layers: [batch, channels, ...] -> [batch, channels, ...]. The batch may be left out.
#pragma once

#include <wick/module/module.hpp>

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

template <std::size_t Axes>
struct AdaptiveMaxPool {
  OutputSize<Axes> output_size;
  WICK_MODULE(AdaptiveMaxPool, output_size);

  constexpr AdaptiveMaxPool(const OutputSize<Axes>& size) : output_size{size} {}

  constexpr Tensor forward(const Tensor& x) const {
    if constexpr (Axes == 1) return adaptive_max_pool1d(x, output_size);
    else return adaptive_max_pool2d(x, output_size);
  }
};

template <std::size_t Axes>
struct AdaptiveAvgPool {
  OutputSize<Axes> output_size;
  WICK_MODULE(AdaptiveAvgPool, output_size);

  constexpr AdaptiveAvgPool(const OutputSize<Axes>& size) : output_size{size} {}

  constexpr Tensor forward(const Tensor& x) const {
    if constexpr (Axes == 1) return adaptive_avg_pool1d(x, output_size);
    else return adaptive_avg_pool2d(x, output_size);
  }
};

}  // namespace wick::detail

namespace wick::nn {

using MaxPool1dOptions = detail::MaxPoolOptions<1>;
using MaxPool2dOptions = detail::MaxPoolOptions<2>;

struct MaxPool1d : detail::MaxPool<1> {
  using MaxPool::MaxPool;
  WICK_MODULE(MaxPool1d, base(detail::MaxPool<1>));
};

struct MaxPool2d : detail::MaxPool<2> {
  using MaxPool::MaxPool;
  WICK_MODULE(MaxPool2d, base(detail::MaxPool<2>));
};

using AvgPool1dOptions = detail::AvgPoolOptions<1>;
using AvgPool2dOptions = detail::AvgPoolOptions<2>;

struct AvgPool1d : detail::AvgPool<1> {
  using AvgPool::AvgPool;
  WICK_MODULE(AvgPool1d, base(detail::AvgPool<1>));
};

struct AvgPool2d : detail::AvgPool<2> {
  using AvgPool::AvgPool;
  WICK_MODULE(AvgPool2d, base(detail::AvgPool<2>));
};

/// `AdaptiveMaxPool2d{7}`, `AdaptiveMaxPool2d{{7, 5}}`, or `AdaptiveMaxPool2d{{std::nullopt, 5}}` to keep the height.
struct AdaptiveMaxPool1d : detail::AdaptiveMaxPool<1> {
  using AdaptiveMaxPool::AdaptiveMaxPool;
  WICK_MODULE(AdaptiveMaxPool1d, base(detail::AdaptiveMaxPool<1>));
};

struct AdaptiveMaxPool2d : detail::AdaptiveMaxPool<2> {
  using AdaptiveMaxPool::AdaptiveMaxPool;
  WICK_MODULE(AdaptiveMaxPool2d, base(detail::AdaptiveMaxPool<2>));
};

/// The same for averages.
struct AdaptiveAvgPool1d : detail::AdaptiveAvgPool<1> {
  using AdaptiveAvgPool::AdaptiveAvgPool;
  WICK_MODULE(AdaptiveAvgPool1d, base(detail::AdaptiveAvgPool<1>));
};

struct AdaptiveAvgPool2d : detail::AdaptiveAvgPool<2> {
  using AdaptiveAvgPool::AdaptiveAvgPool;
  WICK_MODULE(AdaptiveAvgPool2d, base(detail::AdaptiveAvgPool<2>));
};

}  // namespace wick::nn
