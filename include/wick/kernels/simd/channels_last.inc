// The inner loops of convolution and pooling where vectors run along the channels.

/// Ends a tile that is cut short, in pixels or in filters.
[[gnu::noinline]] inline void finish_partly(const Patches& patches, i64 first, i64 pixels, const Vector* sums) {
  const Vector low = splat(patches.bounds.low);
  const Vector high = splat(patches.bounds.high);
  const i64 filters = patches.filters;
  const Rows<float> y = patches.y;
  const Rows<const float> residual{patches.residual, y.stride};
  for (i64 pixel = first; pixel < first + pixels; ++pixel) {
    for (i64 at = 0; at < filters; at += lanes) {
      Vector sum = *sums++;
      if (residual.data) sum += load_up_to(residual[pixel] + at, filters - at);
      store_up_to(y[pixel] + at, bounded(sum, low, high), filters - at);
    }
  }
}

template <int Height, int Width>
WICK_INLINE void finish_patches(const Patches& patches, i64 first, Vector (&sums)[Height][Width]) {
  if (patches.filters < Width * lanes || first + Height > patches.pixels) {
    Vector spilled[Height * Width];
#pragma GCC unroll 32
    for (int at = 0; at < Height * Width; ++at) spilled[at] = sums[at / Width][at % Width];
    return finish_partly(patches, first, lesser(Height, patches.pixels - first), spilled);
  }
  const Rows<float> y{patches.y[first], patches.y.stride};
  if (patches.residual) {
    const Rows<const float> residual{patches.residual + first * y.stride, y.stride};
#pragma GCC unroll 32
    for (int at = 0; at < Height * Width; ++at)
      sums[at / Width][at % Width] += load(residual[at / Width] + at % Width * lanes);
  }
  const Vector low = splat(patches.bounds.low);
  const Vector high = splat(patches.bounds.high);
#pragma GCC unroll 32
  for (int at = 0; at < Height * Width; ++at)
    store(y[at / Width] + at % Width * lanes, bounded(sums[at / Width][at % Width], low, high));
}

/// What `multiply_patch_tiles` does with the elements of an image and of its filters.
struct FloatArithmetic {
  using Sum = Vector;
  static constexpr int height = tile_rows;

  WICK_INLINE static Vector start(const Patches& /*patches*/, i64 /*filter*/) { return Vector{}; }
  WICK_INLINE static Vector add(Vector sums, const float* x, const float* weights) {
    return multiply_add(splat(*x), load(weights), sums);
  }
  WICK_INLINE static Vector finish(Vector sums) { return sums; }
};

/// Computes the pixels from `first` up to `last`, in tiles of `Height` pixels by `Width` vectors.
template <class Arithmetic, int Height, int Width>
WICK_TILE void multiply_patch_tiles(const Patches& patches, i64 first, i64 last) {
  Vector scale[Width];
  typename Arithmetic::Sum starts[Width];
#pragma GCC unroll 4
  for (int at = 0; at < Width; ++at) {
    scale[at] = load_up_to(patches.scale + at * lanes, patches.filters - at * lanes) * patches.input_scale;
    starts[at] = Arithmetic::start(patches, at * lanes);
  }
  Vector bias[Width]{};
  for (int at = 0; patches.bias && at < Width; ++at)
    bias[at] = load_up_to(patches.bias + at * lanes, patches.filters - at * lanes);
  // The next panel comes from memory a little at each step, so that its first tile does not wait for all of it.
  const i64 depth = patches.tap_rows * patches.stretches * patches.stretch;
  const float* upcoming = patches.weights + depth * Width * lanes;
  const i64 pace = first > 0 ? 0 : lesser(patches.upcoming / (depth * ceil_divide(last, Height)), 16);
  i64 column = first % patches.width;
  i64 row_start = first / patches.width * patches.row_step;
  for (; first < last; first += Height) {
    const float* corners[Height];
    typename Arithmetic::Sum sums[Height][Width];
#pragma GCC unroll 8
    for (int row = 0; row < Height; ++row) {
      corners[row] = patches.x + (first + row < last ? row_start + column * patches.pixel_step : 0);
      if (++column == patches.width) {
        column = 0;
        row_start += patches.row_step;
      }
#pragma GCC unroll 4
      for (int at = 0; at < Width; ++at) sums[row][at] = starts[at];
    }
    const float* weights = patches.weights;
    i64 tap_row = 0;
    i64 stretch = 0;
    do {
      i64 step = tap_row * patches.tap_row_step + stretch * patches.stretch_step;
      const i64 end = step + patches.stretch;
      do {
#pragma GCC unroll 8
        for (int row = 0; row < Height; ++row)
#pragma GCC unroll 4
          for (int at = 0; at < Width; ++at)
            sums[row][at] = Arithmetic::add(sums[row][at], corners[row] + step, weights + at * lanes);
        weights += Width * lanes;
        __builtin_prefetch(upcoming, 0, 2);
        upcoming += pace;
      } while (++step < end);
      if (++stretch == patches.stretches) {
        stretch = 0;
        ++tap_row;
      }
    } while (tap_row < patches.tap_rows);
    Vector results[Height][Width];
#pragma GCC unroll 32
    for (int at = 0; at < Height * Width; ++at)
      results[at / Width][at % Width] =
          multiply_add(Arithmetic::finish(sums[at / Width][at % Width]), scale[at % Width], bias[at % Width]);
    finish_patches(patches, first, results);
  }
}

template <class Arithmetic, int Width = tile_vectors>
void multiply_patches(const Patches& patches) {
  if constexpr (Width > 1)
    if (patches.filters <= (Width - 1) * lanes) return multiply_patches<Arithmetic, Width - 1>(patches);
  constexpr int height = Arithmetic::height;
  const i64 rest = patches.pixels % height;
  const i64 most = rest > height / 2 ? patches.pixels : patches.pixels - rest;
  if (most > 0) multiply_patch_tiles<Arithmetic, height, Width>(patches, 0, most);
  if (most < patches.pixels) multiply_patch_tiles<Arithmetic, height / 2, Width>(patches, most, patches.pixels);
}

enum class Combination : std::uint8_t { weighted, average, largest };

/// Takes four vectors of the result at a time, in their order. A pixel's last vector overlaps the one before, and the
/// very last is repeated to make up the four.
template <Combination How>
void combine_channels(const PixelWindows& windows) {
  const i64 channels = windows.channels;
  const i64 count = lesser(lanes, channels);
  i64 pixel = 0;
  i64 next = 0;
  while (pixel < windows.pixels) {
    i64 channel[4];
    i64 from[4];
    i64 to[4];
    Vector results[4];
#pragma GCC unroll 4
    for (int item = 0; item < 4; ++item) {
      channel[item] = lesser(next, channels - count);
      from[item] = lesser(pixel, windows.pixels - 1) * windows.pixel_step + channel[item];
      to[item] = lesser(pixel, windows.pixels - 1) * channels + channel[item];
      if constexpr (How == Combination::weighted) results[item] = load(windows.bias + channel[item], count);
      else results[item] = splat(How == Combination::largest ? -__builtin_inff() : 0);
      if (next += lanes; next >= channels) {
        next = 0;
        ++pixel;
      }
    }
    for (i64 row = 0; row < windows.rows; ++row) {
      for (i64 column = 0; column < windows.columns; ++column) {
        const float* x = windows.x + row * windows.row_step + column * windows.column_step;
#pragma GCC unroll 4
        for (int item = 0; item < 4; ++item) {
          const Vector value = load(x + from[item], count);
          if constexpr (How == Combination::largest) results[item] = maximum(results[item], value);
          else if constexpr (How == Combination::average) results[item] += value;
          else
            results[item] = multiply_add(load(windows.weights[row] + column * channels + channel[item], count), value,
                                         results[item]);
        }
      }
    }
#pragma GCC unroll 4
    for (int item = 0; item < 4; ++item) {
      Vector result = results[item];
      if constexpr (How == Combination::average) result /= windows.divisor;
      if constexpr (How == Combination::weighted) {
        if (windows.residual) result += load(windows.residual + to[item], count);
        result = bounded(result, splat(windows.bounds.low), splat(windows.bounds.high));
      }
      store(windows.y + to[item], result, count);
    }
  }
}

/// Slides one vector of filters along the row. Each column of the input is loaded once, and added to the sums of all
/// the pixels that it reaches: `sums[age]` belongs to the pixel that was begun `age` steps ago.
template <int Taps, int Stride, class Output>
[[gnu::noinline]] void slide_vector(const Sliding& sliding, i64 channel, Output& shared) {
  constexpr int pending = (Taps + Stride - 1) / Stride;
  static constexpr float padding[lanes]{};
  Vector weights[Taps][Taps];
  const float* rows[Taps];
  i64 steps[Taps];
#pragma GCC unroll 32
  for (int tap = 0; tap < Taps * Taps; ++tap) weights[tap / Taps][tap % Taps] = load(sliding.weights[tap] + channel);
#pragma GCC unroll 8
  for (int row = 0; row < Taps; ++row) {
    rows[row] = sliding.rows[row] ? sliding.rows[row] + channel : padding;
    steps[row] = sliding.rows[row] ? sliding.channels : 0;
  }
  const Vector bias = load(sliding.bias + channel);
  Output output = shared;
  const i64 stride = sliding.y.stride;
  const i64 pixels = sliding.pixels;
  const auto width = static_cast<std::uint64_t>(sliding.width);
  Vector sums[pending]{};
  i64 column = -sliding.before;
  for (i64 pixel = 1 - pending; pixel < pixels; ++pixel) {
#pragma GCC unroll 8
    for (int age = pending - 1; age > 0; --age) sums[age] = sums[age - 1];
    sums[0] = bias;
#pragma GCC unroll 2
    for (int phase = 0; phase < Stride; ++phase, ++column) {
      if (static_cast<std::uint64_t>(column) >= width) continue;
#pragma GCC unroll 8
      for (int row = 0; row < Taps; ++row) {
        const Vector value = load(rows[row] + column * steps[row]);
#pragma GCC unroll 8
        for (int age = 0; age < pending; ++age)
          if (age * Stride + phase < Taps)
            sums[age] = multiply_add(weights[row][age * Stride + phase], value, sums[age]);
      }
    }
    if (pixel >= 0) output.put(pixel * stride + channel, sums[pending - 1]);
  }
  shared = output;
}

template <class Output>
WICK_INLINE void slide_all(const Sliding& sliding, Output& output) {
  const auto slide = sliding.taps == 3
                         ? (sliding.stride == 1 ? slide_vector<3, 1, Output> : slide_vector<3, 2, Output>)
                         : (sliding.stride == 1 ? slide_vector<5, 1, Output> : slide_vector<5, 2, Output>);
  // The last vector overlaps the one before.
  for (i64 at = 0; at < sliding.channels; at += lanes) slide(sliding, lesser(at, sliding.channels - lanes), output);
}

struct ClampedOutput {
  float* y;
  Vector low;
  Vector high;

  WICK_INLINE void put(i64 at, Vector sum) const { store(y + at, bounded(sum, low, high)); }
};

inline void slide_filters(const Sliding& sliding) {
  ClampedOutput output{sliding.y.data, splat(sliding.bounds.low), splat(sliding.bounds.high)};
  slide_all(sliding, output);
}
