// Winograd's convolution F(4 x 4, 3 x 3): 36 products for 16 results, in place of 144. Vectors run along the channels.
//
// Filter and patch are taken to the points 0, ±a, ±b and infinity along both axes, multiplied there and summed over the
// channels, and the sums are taken back. Transformed weights would be four times as large and would have to come from
// memory, which is slower than making them again in the first-level cache for each block of tiles.
//
// The transforms spread each pixel's rounding error over the whole tile, also to results that do not depend on that
// pixel. So where pixels differ much in size, a result that this error could spoil is computed again by the definition.

namespace winograd {

using Layer = WinogradLayer;

// These magnify rounding errors much less than the usual 1 and 2, and their powers are exact in f32.
inline constexpr float a = 0.625F;
inline constexpr float b = 1.5F;

inline constexpr i64 panel_width = Layer::panel_vectors * lanes;
inline constexpr i64 slice_depth = Layer::slice_depth(lanes);
inline constexpr i64 weight_stride = Layer::point_stride(slice_depth, panel_width);
inline constexpr int most_rows = registers == 32 ? 8 : 6;

WICK_INLINE Vector add_scaled(Vector x, float factor, Vector y) { return multiply_add(splat(factor), y, x); }

/// Takes six pixels of a line to the points.
WICK_INLINE void spread_pixels(const Vector (&x)[6], Rows<float> to) {
  constexpr float product = a * a * b * b;
  constexpr float sum = a * a + b * b;
  const Vector even_a = add_scaled(x[4], -b * b, x[2]);
  const Vector odd_a = add_scaled(x[3], -b * b, x[1]);
  const Vector even_b = add_scaled(x[4], -a * a, x[2]);
  const Vector odd_b = add_scaled(x[3], -a * a, x[1]);
  store(to[0], add_scaled(add_scaled(x[4], product, x[0]), -sum, x[2]));
  store(to[1], add_scaled(even_a, a, odd_a));
  store(to[2], add_scaled(even_a, -a, odd_a));
  store(to[3], add_scaled(even_b, b, odd_b));
  store(to[4], add_scaled(even_b, -b, odd_b));
  store(to[5], add_scaled(add_scaled(x[5], product, x[1]), -sum, x[3]));
}

/// Takes three taps of a line to the points.
WICK_INLINE void spread_taps(const Vector (&w)[3], Rows<float> to) {
  const Vector even_a = add_scaled(w[0], a * a, w[2]);
  const Vector even_b = add_scaled(w[0], b * b, w[2]);
  store(to[0], w[0]);
  store(to[1], add_scaled(even_a, a, w[1]));
  store(to[2], add_scaled(even_a, -a, w[1]));
  store(to[3], add_scaled(even_b, b, w[1]));
  store(to[4], add_scaled(even_b, -b, w[1]));
  store(to[5], w[2]);
}

/// Takes the sums at the points back to four results of a line. The denominators of the interpolation are all here.
WICK_INLINE void gather_sums(Rows<const float> sums, Rows<float> to) {
  constexpr float at_zero = 1 / (a * a * b * b);
  constexpr float at_a = 1 / (2 * a * a * (a * a - b * b));
  constexpr float at_b = 1 / (2 * b * b * (b * b - a * a));
  const Vector even_a = (load(sums[1]) + load(sums[2])) * at_a;
  const Vector odd_a = (load(sums[1]) - load(sums[2])) * at_a;
  const Vector even_b = (load(sums[3]) + load(sums[4])) * at_b;
  const Vector odd_b = (load(sums[3]) - load(sums[4])) * at_b;
  store(to[0], add_scaled(even_a + even_b, at_zero, load(sums[0])));
  store(to[1], add_scaled(odd_b * b, a, odd_a));
  store(to[2], add_scaled(even_b * (b * b), a * a, even_a));
  store(to[3], add_scaled(add_scaled(load(sums[5]), a * a * a, odd_a), b * b * b, odd_b));
}

/// Writes one tile's row of each matrix of `patches`, which is [slice, point, tile, channel].
inline void transform_patch(const Layer& layer, const Layer::Tile& tile, Rows<float> patches) {
  const i64 top = tile.row - layer.top;
  const i64 left = tile.column - layer.left;
  const i64 channels = layer.channels;
  const i64 row_stride = layer.width * channels;
  const i64 corner = (tile.image * layer.height + top) * row_stride + left * channels;
  bool has_row[6];
  for (i64 row = 0; row < 6; ++row) has_row[row] = top + row >= 0 && top + row < layer.height;
  const i64 first_column = -left;
  const i64 end_column = layer.width - left;
  const float* const x = layer.x;
  for (i64 channel = 0; channel < channels; channel += lanes) {
    alignas(alignment) float half[6][6 * lanes];
    Vector line[6];
    for (i64 column = 0; column < 6; ++column) {
      const bool has_column = column >= first_column && column < end_column;
      const i64 at = corner + column * channels + channel;
#pragma GCC unroll 6
      for (int row = 0; row < 6; ++row)
        line[row] = has_column && has_row[row] ? load_up_to(x + (at + row * row_stride), channels - channel) : Vector{};
      spread_pixels(line, {half[0] + column * lanes, 6 * lanes});
    }
    float* const to = patches[channel / slice_depth * Layer::points] + channel % slice_depth;
    for (i64 row = 0; row < 6; ++row) {
#pragma GCC unroll 6
      for (int column = 0; column < 6; ++column) line[column] = load(half[row] + column * lanes);
      spread_pixels(line, {to + row * 6 * patches.stride, patches.stride});
    }
  }
}

/// The error that the results of a tile may have from an outlier among its pixels, or zero if there is none. A pixel's
/// *energy* is the sum of its squared channels, each times its gain, so that the units of a channel do not matter.
[[gnu::noinline]] inline float outlier_error(const Layer& layer, const Layer::Tile& tile) {
  // Neighbours in a trained network are within a factor of 16, and leave errors like those of any other way to sum.
  constexpr float outlier_ratio = 16 * 16;
  // As a share of the root of the patch's energy. Random filters reach half of it, and filters of one size 0.9.
  constexpr float error_share = 1e-5F;
  const i64 top = tile.row - layer.top;
  const i64 left = tile.column - layer.left;
  const i64 first_row = greater(top, 0);
  const i64 last_row = lesser(top + 6, layer.height) - 1;
  const i64 channels = layer.channels;
  if (first_row > last_row) return 0;

  // Padding is no pixel, or every border would count as uneven. But a window that holds nothing else must give zero.
  const bool has_empty_window =
      lesser(top, left) < -2 || top + tile.rows > layer.height || left + tile.columns > layer.width;
  Quad least = (has_empty_window ? 0 : std::numeric_limits<float>::max()) - Quad{};
  Quad most{};
  Quad all{};
  for (i64 column = greater(left, 0); column < lesser(left + 6, layer.width); ++column) {
    // Rows beyond the image repeat its last, which can only raise the estimate.
    const float* pixels[6];
#pragma GCC unroll 6
    for (int row = 0; row < 6; ++row)
      pixels[row] =
          layer.x + ((tile.image * layer.height + lesser(first_row + row, last_row)) * layer.width + column) * channels;
    Vector energies[6]{};
    for (i64 channel = 0; channel < channels; channel += lanes) {
      // The last vector overlaps the one before.
      const i64 at = lesser(channel, channels - lanes);
      const Vector gains = load(layer.gains + at);
#pragma GCC unroll 6
      for (int row = 0; row < 6; ++row) {
        const Vector weighted = load(pixels[row] + at) * gains;
        energies[row] = multiply_add(weighted, weighted, energies[row]);
      }
    }
    const Quad upper = totals({energies[0], energies[1], energies[2], energies[3]});
    const Quad lower = totals({energies[4], energies[5], energies[4], energies[5]});
    const Quad smaller = upper < lower ? upper : lower;
    const Quad larger = upper > lower ? upper : lower;
    least = least < smaller ? least : smaller;
    most = most > larger ? most : larger;
    all += upper + lower / 2;
  }
  bool is_even = true;
  for (int low = 0; low < 4; ++low)
    for (int high = 0; high < 4; ++high) is_even &= most[high] < outlier_ratio * least[low];
  return is_even ? 0 : error_share * sqrt(splat(all[0] + all[1] + all[2] + all[3]))[0];
}

/// Takes `depth` channels of a panel to one row of points. `to` is [point, channel, filter].
inline void transform_weights(const float* weights, i64 depth, i64 row, float* to) {
  constexpr i64 below = 3 * panel_width;
  const bool is_end = row == 0 || row == 5;
  const float point = (row < 3 ? a : b) * (row % 2 == 0 ? -1.0F : 1.0F);
  if (row == 5) weights += 2 * below;
  for (i64 channel = 0; channel < depth; ++channel, weights += 3 * below, to += panel_width) {
#pragma GCC unroll 2
    for (i64 at = 0; at < panel_width; at += lanes) {
      Vector line[3];
#pragma GCC unroll 3
      for (int column = 0; column < 3; ++column) {
        const float* const tap = weights + column * panel_width + at;
        line[column] = load(tap);
        if (!is_end)
          line[column] = add_scaled(line[column], point, add_scaled(load(tap + below), point, load(tap + 2 * below)));
      }
      spread_taps(line, {to + at, weight_stride});
    }
  }
}

/// One slice's product at one point, and the weights that are fetched meanwhile, `pace` bytes for each step of depth.
struct Slice {
  const float* patches = nullptr;
  const float* weights = nullptr;
  float* sums = nullptr;
  i64 depth = 0;
  bool is_first = true;
  const char* ahead = nullptr;
  i64 pace = 0;
};

/// Does the next `Height` tiles. Each slice is summed from zero, which keeps the rounding errors small.
template <int Height>
WICK_INLINE void multiply_rows(Slice& slice) {
  constexpr int width = Layer::panel_vectors;
  Vector sums[Height][width];
#pragma GCC unroll 32
  for (int at = 0; at < Height * width; ++at) sums[at / width][at % width] = Vector{};
#pragma GCC unroll 2
  for (i64 step = 0; step < slice.depth; ++step, slice.ahead += slice.pace) {
    __builtin_prefetch(slice.ahead);
    add_outer_product(sums, Rows<const float>{slice.patches, slice_depth}, step, slice.weights + step * panel_width);
  }
  if (!slice.is_first) {
#pragma GCC unroll 32
    for (int at = 0; at < Height * width; ++at) sums[at / width][at % width] += load(slice.sums + at * lanes);
  }
#pragma GCC unroll 32
  for (int at = 0; at < Height * width; ++at) store(slice.sums + at * lanes, sums[at / width][at % width]);
  slice.patches += Height * slice_depth;
  slice.sums += Height * panel_width;
}

/// How many times `multiply` calls `multiply_rows`.
constexpr i64 passes_over(i64 tiles) { return tiles / most_rows + tiles % most_rows / 4 + tiles % most_rows % 4; }

/// Returns where the fetching got to.
inline const char* multiply(Slice slice, i64 tiles) {
  for (; tiles >= most_rows; tiles -= most_rows) multiply_rows<most_rows>(slice);
  for (; tiles >= 4; tiles -= 4) multiply_rows<4>(slice);
  for (; tiles > 0; --tiles) multiply_rows<1>(slice);
  return slice.ahead;
}

/// One pixel's results by the definition. `weights` points into a panel.
inline Vector convolve_directly(const Layer& layer, i64 image, i64 row, i64 column, const float* weights) {
  static constexpr float padding = 0;
  const float* pixels[9];
  i64 steps[9];
  for (int tap = 0; tap < 9; ++tap) {
    const i64 down = row - layer.top + tap / 3;
    const i64 across = column - layer.left + tap % 3;
    const bool is_inside = down >= 0 && down < layer.height && across >= 0 && across < layer.width;
    pixels[tap] =
        is_inside ? layer.x + ((image * layer.height + down) * layer.width + across) * layer.channels : &padding;
    steps[tap] = is_inside ? 1 : 0;
  }
  Vector sum{};
  for (int first = 0; first < 9; first += 3) {
    Vector parts[3]{};
    for (i64 channel = 0; channel < layer.channels; ++channel) {
#pragma GCC unroll 3
      for (int tap = 0; tap < 3; ++tap)
        parts[tap] = add_scaled(parts[tap], pixels[first + tap][channel * steps[first + tap]],
                                load(weights + (channel * 9 + first + tap) * panel_width));
    }
    sum += parts[0] + parts[1] + parts[2];
  }
  return sum;
}

/// A result's error must stay below `absolute_tolerance + relative_tolerance * |result|`.
inline constexpr float absolute_tolerance = 1e-4F;
inline constexpr float relative_tolerance = 5e-4F;

/// Computes again those sums of one vector of filters for which `error` is too much. `sums` is [row, column, filter].
[[gnu::noinline]] inline void repair_tile(const Layer& layer, const Layer::Tile& tile, i64 filter, const float* weights,
                                          float error, Rows<float> sums) {
  const i64 count = lesser(lanes, layer.filters - filter);
  for (i64 row = 0; row < tile.rows; ++row) {
    for (i64 column = 0; column < tile.columns; ++column) {
      float* const sum = sums[row] + column * lanes;
      Vector result = multiply_add(load(sum), load(layer.scale + filter, count), load(layer.bias + filter, count));
      if (layer.residual) result += load(layer.residual + layer.result_at(tile, row, column) + filter, count);
      const Vector tolerance = add_scaled(splat(absolute_tolerance), relative_tolerance, abs(result));
      const Vector is_doubtful = splat(error) < tolerance ? Vector{} : splat(1);
      if (nonzero_lanes(first_lanes(is_doubtful, count, Vector{})) != 0)
        store(sum, convolve_directly(layer, tile.image, tile.row + row, tile.column + column, weights));
    }
  }
}

/// Writes one vector of filters of a tile's results, from its sums at the points and its `outlier_error`.
inline void finish_tile(const Layer& layer, const Layer::Tile& tile, i64 filter, Rows<const float> sums,
                        const float* weights, float error) {
  alignas(alignment) float half[4][6 * lanes];
  alignas(alignment) float results[4][4 * lanes];
  for (i64 column = 0; column < 6; ++column)
    gather_sums({sums[column], 6 * sums.stride}, {half[0] + column * lanes, 6 * lanes});
  Vector total_of_all{};
  for (i64 row = 0; row < tile.rows; ++row) {
    gather_sums({half[row], lanes}, {results[row], lanes});
    const float* const line = results[row];
    total_of_all += (load(line) + load(line + lanes)) + (load(line + 2 * lanes) + load(line + 3 * lanes));
  }
  // The transforms spread an infinity or a NaN over the tile, and may overflow where the true sums do not.
  if (math::is_nan(total(total_of_all * 0))) error = __builtin_inff();
  if (error >= absolute_tolerance) [[unlikely]]
    repair_tile(layer, tile, filter, weights, error, {results[0], 4 * lanes});

  const i64 stride = layer.filters;
  const i64 count = stride - filter;
  const Vector scale = load_up_to(layer.scale + filter, count);
  const Vector bias = load_up_to(layer.bias + filter, count);
  const Vector low = splat(layer.bounds.low);
  const Vector high = splat(layer.bounds.high);
  const float* const residual = layer.residual;
  float* const y = layer.y;
  for (i64 row = 0; row < tile.rows; ++row) {
    i64 at = layer.result_at(tile, row, 0) + filter;
    for (i64 column = 0, columns = tile.columns; column < columns; ++column, at += stride) {
      Vector result = multiply_add(load(results[row] + column * lanes), scale, bias);
      if (residual) result += load_up_to(residual + at, count);
      store_up_to(y + at, bounded(result, low, high), count);
    }
  }
}

inline void convolve(const Layer& layer, const WinogradBlock& block) {
  const i64 tiles = block.tiles;
  const Rows<float> patches{block.scratch, Layer::point_stride(tiles, slice_depth)};
  const Rows<float> sums{patches[ceil_divide(layer.channels, slice_depth) * Layer::points],
                         Layer::point_stride(tiles, panel_width)};
  const Rows<float> transformed{sums[Layer::points], weight_stride};
  Layer::Tile places[Layer::most_tiles];
  float errors[Layer::most_tiles];
  for (i64 tile = 0; tile < tiles; ++tile) {
    places[tile] = layer.tile(block.first_tile + tile);
    transform_patch(layer, places[tile], {patches.data + tile * slice_depth, patches.stride});
    errors[tile] = outlier_error(layer, places[tile]);
  }

  constexpr i64 channel_floats = 9 * panel_width;
  const i64 pace = channel_floats * i64{sizeof(float)} / (Layer::points * passes_over(tiles));
  const float* const end = layer.weights + ceil_divide(block.end_filter, panel_width) * layer.channels * channel_floats;
  for (i64 first = block.first_filter; first < block.end_filter; first += panel_width) {
    const float* const panel = layer.weights + first * layer.channels * 9;
    for (i64 channel = 0; channel < layer.channels; channel += slice_depth) {
      const i64 depth = lesser(slice_depth, layer.channels - channel);
      const float* const weights = panel + channel * channel_floats;
      const float* const next = weights + depth * channel_floats;
      const char* ahead = reinterpret_cast<const char*>(end - next < next - weights ? weights : next);
      for (i64 point = 0; point < Layer::points; ++point) {
        if (point % 6 == 0) transform_weights(weights, depth, point / 6, transformed.data);
        ahead = multiply({patches[channel / slice_depth * Layer::points + point], transformed[point % 6], sums[point],
                          depth, channel == 0, ahead, pace},
                         tiles);
      }
    }
    for (i64 tile = 0; tile < tiles; ++tile)
      for (i64 at = 0; at < lesser(panel_width, block.end_filter - first); at += lanes)
        finish_tile(layer, places[tile], first + at, {sums.data + tile * panel_width + at, sums.stride}, panel + at,
                    errors[tile]);
  }
}

}  // namespace winograd
