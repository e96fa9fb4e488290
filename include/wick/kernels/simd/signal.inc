// One-dimensional convolutions that read their taps where they lie. One layout of the weights serves both routines.

/// Adds the residual to `count` sums and clamps them. They belong in the result from `at` on, and may be there.
inline void finish_sums(const Filtering& filtering, const float* sums, i64 at, i64 count) {
  const Vector low = splat(filtering.bounds.low);
  const Vector high = splat(filtering.bounds.high);
  for (; count > 0; count -= lanes, sums += lanes, at += lanes) {
    Vector sum = load_up_to(sums, count);
    if (filtering.residual) sum += load_up_to(filtering.residual + at, count);
    store_up_to(filtering.y + at, bounded(sum, low, high), count);
  }
}

/// Copies a vector of each channel out of several stretches. A row has room for two, so that every store can be whole.
[[gnu::noinline]] inline Rows<const float> join_stretches(const Signal& signal, i64 time, float* room) {
  const i64 channels = signal.channels;
  for (i64 done = 0; done < lanes;) {
    const Samples stretch = signal.from(time + done);
    const i64 count = lesser(stretch.length, lanes - done);
    for (i64 channel = 0; channel < channels; ++channel)
      store(room + channel * 2 * lanes + done, load(stretch.channels()[channel], count));
    done += count;
  }
  return {room, 2 * lanes};
}

/// With two vectors of positions, the sums of this many filters fill up to half of the registers. Their weights for one
/// step lie in one vector.
inline constexpr int filters_at_once = lesser(registers / 4, lanes);

template <int Width>
WICK_INLINE void finish_positions(const Filtering& filtering, i64 filter, i64 position,
                                  Vector (&sums)[filters_at_once * Width]) {
  constexpr int count = filters_at_once * Width;
  const i64 stride = filtering.positions;
  const i64 corner = filter * stride + position;
  if (filter + filters_at_once > filtering.filters || position + Width * lanes > stride) {
    float tile[count * lanes];
#pragma GCC unroll 16
    for (int at = 0; at < count; ++at) store(tile + at * lanes, sums[at]);
    for (i64 row = 0; row < lesser(filters_at_once, filtering.filters - filter); ++row)
      finish_sums(filtering, tile + row * Width * lanes, corner + row * stride,
                  lesser(Width * lanes, stride - position));
    return;
  }
  if (filtering.residual) {
    const Rows<const float> residual{filtering.residual + corner, stride};
#pragma GCC unroll 16
    for (int at = 0; at < count; ++at) sums[at] += load(residual[at / Width] + at % Width * lanes);
  }
  if (filtering.clamps) {
#pragma GCC unroll 16
    for (int at = 0; at < count; ++at)
      sums[at] = bounded(sums[at], splat(filtering.bounds.low), splat(filtering.bounds.high));
  }
  const Rows<float> y{filtering.y + corner, stride};
#pragma GCC unroll 16
  for (int at = 0; at < count; ++at) store(y[at / Width] + at % Width * lanes, sums[at]);
}

/// Computes `filters_at_once` filters at `Width` vectors of positions.
template <int Width>
[[gnu::noinline]] void positions_tile(const Filtering& filtering, const Tap* tap, const Tap* end, i64 filter,
                                      i64 position) {
  const float* weights = filtering.weights + (filter & -lanes) * filtering.steps + (filter & (lanes - 1));
  Vector sums[filters_at_once * Width];
#pragma GCC unroll 16
  for (int at = 0; at < filters_at_once * Width; ++at) sums[at] = splat(weights[at / Width]);
  do {
    i64 channel = 0;
    do {
      weights += lanes;
      Vector samples[Width];
#pragma GCC unroll 2
      for (int at = 0; at < Width; ++at) samples[at] = load(tap->samples[at][channel]);
#pragma GCC unroll 16
      for (int at = 0; at < filters_at_once * Width; ++at)
        sums[at] = multiply_add(splat_lane(weights, at / Width), samples[at % Width], sums[at]);
    } while (++channel != tap->channels);
  } while (++tap != end);
  finish_positions<Width>(filtering, filter, position, sums);
}

inline void convolve_positions(const Filtering& filtering, i64 first, i64 last, void* scratch) {
  Tap* const taps = static_cast<Tap*>(scratch);
  Tap* const end = taps + filtering.signals[0].taps + filtering.signals[1].taps;
  auto* const joined = reinterpret_cast<float*>(static_cast<char*>(scratch) + align_up(bytes_of<Tap>(end - taps)));
  for (i64 position = first; position < last; position += 2 * lanes) {
    const i64 width = last - position > lanes ? 2 : 1;
    Tap* tap = taps;
    float* room = joined;
    for (const Signal& signal : filtering.signals) {
      for (i64 index = 0; index < signal.taps; ++index, ++tap) {
        tap->channels = signal.channels;
        for (i64 at = 0; at < width; ++at) {
          const i64 time = signal.start + index * signal.dilation + position + at * lanes;
          const Samples stretch = signal.from(time);
          tap->samples[at] = stretch.channels();
          if (stretch.length >= lanes) continue;
          tap->samples[at] = join_stretches(signal, time, room);
          room += signal.channels * 2 * lanes;
        }
      }
    }
    for (i64 filter = 0; filter < filtering.filters; filter += filters_at_once) {
      if (width == 2) positions_tile<2>(filtering, taps, end, filter, position);
      else positions_tile<1>(filtering, taps, end, filter, position);
    }
  }
}

/// Computes `Width` vectors of filters at `Height` positions, as rows of `tile`.
template <int Height, int Width>
[[gnu::noinline]] void filters_tile(const Filtering& filtering, const Tap* tap, const Tap* end, i64 filter,
                                    Rows<float> tile) {
  const Rows<const float> blocks{filtering.weights + filter * filtering.steps, filtering.steps * lanes};
  Vector sums[Height * Width];
#pragma GCC unroll 16
  for (int at = 0; at < Height * Width; ++at) sums[at] = load(blocks[at % Width]);
  for (; tap != end; ++tap) {
    i64 channel = 0;
    do {
      Vector weights[Width];
#pragma GCC unroll 4
      for (int at = 0; at < Width; ++at) weights[at] = load(blocks[at] + (tap->first_step + channel) * lanes);
#pragma GCC unroll 16
      for (int at = 0; at < Height * Width; ++at)
        sums[at] = multiply_add(splat(*tap->samples[at / Width][channel]), weights[at % Width], sums[at]);
    } while (++channel != tap->channels);
  }
#pragma GCC unroll 16
  for (int at = 0; at < Height * Width; ++at) store(tile[at / Width] + at % Width * lanes, sums[at]);
}

/// Computes as many of the `left` filters as suit one tile, and returns how many.
template <int Height>
WICK_INLINE i64 some_filters(const Filtering& filtering, const Tap* taps, const Tap* end, i64 filter, i64 left,
                             Rows<float> tile) {
  constexpr int width = lesser(4, registers / 2 / Height);
  const bool is_wide = left > (width - 1) * lanes;
  if (is_wide) filters_tile<Height, width>(filtering, taps, end, filter, tile);
  else filters_tile<Height, 1>(filtering, taps, end, filter, tile);
  return lesser(left, is_wide ? width * lanes : lanes);
}

/// Finds the taps of up to four positions. It leaves out those that fall in the padding at all of them, whose weights
/// are then never read.
inline const Tap* find_taps(const Filtering& filtering, i64 position, i64 count, Tap* tap) {
  i64 step = 1;
  for (const Signal& signal : filtering.signals) {
    for (i64 index = 0; index < signal.taps; ++index, step += signal.channels) {
      bool is_needed = false;
      for (i64 at = 0; at < count; ++at) {
        const Samples stretch = signal.from(signal.start + index * signal.dilation + (position + at) * signal.stride);
        tap->samples[at] = stretch.channels();
        is_needed |= !stretch.is_padding();
      }
      if (count == 3) tap->samples[3] = tap->samples[2];
      tap->first_step = step;
      tap->channels = signal.channels;
      if (is_needed) ++tap;
    }
  }
  return tap;
}

inline void convolve_filters(const Filtering& filtering, i64 first, i64 last, void* scratch) {
  Tap* const taps = static_cast<Tap*>(scratch);
  const Rows<float> y{filtering.y, filtering.positions};
  alignas(64) float sums[4 * 4 * lanes];
  const Rows<float> tile{sums, 4 * lanes};
  for (i64 position = 0; position < y.stride; position += 4) {
    const i64 height = lesser(4, y.stride - position);
    const Tap* const end = find_taps(filtering, position, height, taps);
    for (i64 filter = first, count = 0; filter < last; filter += count) {
      if (height == 1) count = some_filters<1>(filtering, taps, end, filter, last - filter, tile);
      else if (height == 2) count = some_filters<2>(filtering, taps, end, filter, last - filter, tile);
      else count = some_filters<4>(filtering, taps, end, filter, last - filter, tile);
      if (y.stride == 1) finish_sums(filtering, sums, filter, count);
      else transpose<float>({sums, tile.stride}, {y[filter] + position, y.stride}, height, count);
    }
  }
  if (y.stride > 1 && (filtering.clamps || filtering.residual))
    finish_sums(filtering, y[first], first * y.stride, (last - first) * y.stride);
}
