// An operator that wick lacks: the median of each window along the last dimension, [..., n] -> [..., n - width + 1].
#pragma once

#include <algorithm>
#include <cmath>

#include <wick/wick.hpp>

inline constexpr int widest_window = 63;

inline constexpr auto median_filter = wick::wrap<"median_filter">(
    [](wick::View x, int width, wick::Output y) {
      const auto samples = x.span<float>();
      if (std::ranges::any_of(samples, [](float sample) { return std::isnan(sample); }))
        return wick::Status::failure("a sample is NaN");
      const auto length = x.shape()[x.shape().rank - 1];
      const auto windows = length - width + 1;
      for (std::int64_t index = 0; float& median : y.span<float>()) {
        float window[widest_window];
        std::copy_n(samples.begin() + index / windows * length + index % windows, width, window);
        std::nth_element(window, window + width / 2, window + width);
        median = window[width / 2];
        ++index;
      }
      return wick::Status{};
    },
    [](wick::ShapeRule& rule, wick::RuleType x, wick::RuleSize width) {
      rule.require(x.dtype() == wick::DType::f32, "needs f32, not ", x.dtype());
      rule.require(width % 2 == 1 && width >= 1 && width <= widest_window, "the width must be odd, from 1 to 63");
      rule.require(x.size(-1) >= width, "a window of ", width, " does not fit in ", x);
      return x.with_size(-1, x.size(-1) - width + 1);
    });
