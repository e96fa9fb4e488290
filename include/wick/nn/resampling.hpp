// Resizing as a layer.
#pragma once

#include <wick/nn/construction.hpp>

namespace wick::nn {

/// `interpolate` with fixed options: `Upsample{{.scale_factor = 2.0, .mode = "bilinear"}}`.
struct Upsample {
  Shape size;
  detail::ScaleFactors scale_factor;
  std::string_view mode;
  std::optional<bool> align_corners;
  bool recompute_scale_factor;
  WICK_MODULE(Upsample, size, scale_factor, mode, align_corners, recompute_scale_factor);

  constexpr Upsample(const InterpolateOptions& options)
      : size{options.size.shape()},
        scale_factor{options.scale_factor},
        mode{detail::choice_of("mode", options.mode,
                               {"nearest", "nearest-exact", "linear", "bilinear", "bicubic", "trilinear"})},
        align_corners{options.align_corners},
        recompute_scale_factor{options.recompute_scale_factor} {}

  constexpr Tensor forward(const Tensor& x) const {
    const InterpolateOptions options{size, scale_factor, mode, align_corners, recompute_scale_factor};
    return interpolate(x, options);
  }
};

}  // namespace wick::nn
