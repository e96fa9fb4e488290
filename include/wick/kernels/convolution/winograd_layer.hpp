// What the vector routine of Winograd's convolution is given, and how its scratch memory is laid out.
#pragma once

#include <wick/kernels/simd/routines.hpp>

namespace wick::detail::kernels {

/// A 3 x 3 convolution of stride 1 with its channels last: `y = clamp(x * weights * scale + bias + residual)`.
///
/// The results are cut into square *tiles*, which are numbered row by row and image by image. The filters are
/// cut into *panels* of two vectors.
struct WinogradLayer {
  static constexpr i64 tile_side = 4;
  static constexpr i64 patch_side = tile_side + 2;  ///< Of the pixels that a tile reads.
  static constexpr i64 points = patch_side * patch_side;
  static constexpr i64 panel_vectors = 2;
  static constexpr i64 most_tiles = 64;  ///< In a block.

  i64 height = 0;
  i64 width = 0;
  i64 channels = 0;
  i64 top = 0;  ///< Rows of padding.
  i64 left = 0;
  i64 output_height = 0;
  i64 output_width = 0;
  i64 filters = 0;
  const float* x = nullptr;
  const float* weights = nullptr;  ///< [panel, channel, 3, 3, filter], with zeros to fill the last panel.
  const float* gains = nullptr;    ///< For each channel, the size of its largest weight, once scaled.
  const float* scale = nullptr;    ///< Of each filter.
  const float* bias = nullptr;
  const float* residual = nullptr;  ///< Optional.
  float* y = nullptr;
  Bounds bounds{};

  /// The first result of a tile, and how many of its rows and columns exist.
  struct Tile {
    i64 image = 0;
    i64 row = 0;
    i64 column = 0;
    i64 rows = 0;
    i64 columns = 0;
  };

  WICK_INLINE Tile tile(i64 index) const {
    const i64 across = ceil_divide(output_width, tile_side);
    const i64 down = ceil_divide(output_height, tile_side);
    const i64 row = index / across % down * tile_side;
    const i64 column = index % across * tile_side;
    return {index / across / down, row, column, lesser(tile_side, output_height - row),
            lesser(tile_side, output_width - column)};
  }

  /// Where the channels of one of a tile's results start in `y`.
  WICK_INLINE i64 result_at(const Tile& tile, i64 row, i64 column) const {
    return ((tile.image * output_height + tile.row + row) * output_width + tile.column + column) * filters;
  }

  /// How many input channels make a *slice*, whose transformed weights stay in the first-level cache.
  static constexpr i64 slice_depth(i64 lanes) { return lanes > 8 ? 16 : 32; }

  /// The floats from one point's matrix to the next. The spare cache line spreads the points over the cache's sets.
  static constexpr i64 point_stride(i64 tiles, i64 columns) { return tiles * columns + 16; }

  /// Room for the transformed patches, the sums of one panel, and the transformed weights of one row of points.
  static constexpr i64 scratch_floats(i64 tiles, i64 channels, i64 lanes) {
    const i64 depth = slice_depth(lanes);
    const i64 width = panel_vectors * lanes;
    return points * (ceil_divide(channels, depth) * point_stride(tiles, depth) + point_stride(tiles, width)) +
           patch_side * point_stride(depth, width);
  }
};

/// Some tiles and some panels of a layer, which one thread computes.
struct WinogradBlock {
  i64 first_tile = 0;
  i64 tiles = 0;
  i64 first_filter = 0;
  i64 end_filter = 0;
  float* scratch = nullptr;
};

}  // namespace wick::detail::kernels
