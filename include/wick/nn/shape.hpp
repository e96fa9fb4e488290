// Layers that only rearrange their input.
#pragma once

#include <wick/module/module.hpp>

namespace wick::nn {

struct FlattenOptions {
  std::int64_t start_dim = 1;
  std::int64_t end_dim = -1;
};

/// Merges the dimensions from `start_dim` to `end_dim`, both included: by default, all but the batch.
struct Flatten {
  std::int64_t start_dim;
  std::int64_t end_dim;
  WICK_MODULE(Flatten, start_dim, end_dim);

  constexpr Flatten(FlattenOptions options = {}) : start_dim{options.start_dim}, end_dim{options.end_dim} {}
  constexpr Flatten(std::integral auto first, detail::Integer last = -1)
      : start_dim{detail::Integer{first}}, end_dim{last} {}

  constexpr Tensor forward(const Tensor& x) const { return flatten(x, start_dim, end_dim); }
};

/// Splits one dimension into several, of which one may have the size -1.
struct Unflatten {
  std::int64_t dim;
  Shape unflattened_size;
  WICK_MODULE(Unflatten, dim, unflattened_size);

  constexpr Unflatten(detail::Integer along, const detail::Sizes& sizes)
      : dim{along}, unflattened_size{sizes.shape()} {}

  constexpr Tensor forward(const Tensor& x) const { return unflatten(x, dim, unflattened_size); }
};

/// [..., channels · factor², height, width] -> [..., channels, height · factor, width · factor]
struct PixelShuffle {
  std::int64_t upscale_factor;
  WICK_MODULE(PixelShuffle, upscale_factor);

  constexpr PixelShuffle(detail::Integer factor) : upscale_factor{factor} {}

  constexpr Tensor forward(const Tensor& x) const { return pixel_shuffle(x, upscale_factor); }
};

/// The inverse of `PixelShuffle`.
struct PixelUnshuffle {
  std::int64_t downscale_factor;
  WICK_MODULE(PixelUnshuffle, downscale_factor);

  constexpr PixelUnshuffle(detail::Integer factor) : downscale_factor{factor} {}

  constexpr Tensor forward(const Tensor& x) const { return pixel_unshuffle(x, downscale_factor); }
};

}  // namespace wick::nn
