// What the vector routines for quantised layers work on.
#pragma once

#include <wick/kernels/element.hpp>

namespace wick::detail::kernels {

/// The three tensors that ops/fused/blocks.hpp describes, from some panel on.
struct BlockWeight {
  int format = 0;  ///< Its row of `block_formats`.
  i64 features = 0;
  i64 blocks = 0;
  Rows<const std::uint8_t> levels{};  ///< By panel, as are the bytes of the block scales.
  Rows<const std::uint8_t> block_scales{};
  const float* feature_scales = nullptr;
};

/// One block of one row of a linear layer's input: `hadamard(x * feature_scales) ≈ levels * scale`.
struct InputBlock {
  /// Blocks lie as [rows / group, blocks, group], so that those of a tile are adjacent. Each tile's height divides
  /// this.
  static constexpr i64 group = 12;

  std::int8_t levels[block_features];  ///< From -127 to 127.
  float scale;                         ///< NaN unless all of `x` is finite.
  std::int32_t start;                  ///< -128 times the sum of the levels, since weights are stored 128 too high.

  static constexpr i64 index(i64 row, i64 blocks) { return row / group * blocks * group + row % group; }
};

/// Up to this many rows are multiplied one by one. More are rounded up to whole tiles.
inline constexpr i64 few_quantized_rows = 2;

/// Steps stay above this, so that their reciprocals are finite.
inline constexpr float least_step = 0x1p-126F;

/// Level `q` stands for `(q - zero) * scale`.
struct Grid {
  float scale = 1;
  float zero = 0;

  /// The finest grid for these bounds and 0.
  static Grid covering(Bounds bounds) {
    const float low = bounds.low > 0 ? 0 : bounds.low;
    const float step = (bounds.high < 0 ? 0 : bounds.high) / 255 - low / 255;
    const float scale = step < least_step ? least_step : step;
    return Grid{scale, -low / scale + 0.5F}.checked();
  }

  /// With a whole zero point in range, and a scale that is positive or NaN, whatever a file holds.
  Grid checked() const {
    constexpr auto least = std::bit_cast<std::uint32_t>(least_step);
    const bool is_sound = std::bit_cast<std::uint32_t>(scale) - least < 0x7f800000 - least &&
                          std::bit_cast<std::uint32_t>(zero + 0.0F) < std::bit_cast<std::uint32_t>(256.0F);
    return is_sound ? Grid{scale, static_cast<float>(static_cast<int>(zero))} : spoiled();
  }

  static Grid spoiled() { return {std::bit_cast<float>(0x7fc00000), 0}; }
};

}  // namespace wick::detail::kernels
