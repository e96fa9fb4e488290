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

/// Copies `count` samples of each channel out of several stretches. A row has room to spare, so every store is whole.
[[gnu::noinline]] inline Samples join_stretches(const Signal& signal, i64 time, i64 count, float* room) {
  const Rows<float> joined{room, joining_vectors * lanes};
  const i64 channels = signal.channels;
  for (i64 done = 0; done < count;) {
    const Samples stretch = signal.from(time + done);
    const i64 some = lesser(lesser(stretch.length, count - done), lanes);
    for (i64 channel = 0; channel < channels; ++channel)
      store(joined[channel] + done, load(stretch.channels()[channel], some));
    done += some;
  }
  return {room, joined.stride, count};
}

/// Finds `count` adjacent samples for each tap, from `position` on. The taps that straddle one border share a copy.
WICK_INLINE Tap* find_stretches(const Signal& signal, i64 position, i64 count, Tap* tap, float*& room) {
  if (signal.taps == 0) return tap;
  const i64 channels = signal.channels;
  if (signal.taps == 1 && signal.start == 0 && position + count <= signal.length) {
    tap->samples[0] = {signal.block.data + position, signal.block.stride};
    tap->channels = channels;
    return tap + 1;
  }
  const i64 dilation = signal.dilation;
  const i64 last = signal.start + position + (signal.taps - 1) * dilation;
  for (i64 time = signal.start + position; time <= last;) {
    Samples stretch = signal.from(time);
    if (stretch.length < count) {
      stretch = join_stretches(signal, time, lesser(stretch.length - 1, last - time) + count, room);
      room += channels * stretch.stride;
    }
    const i64 step = stretch.is_padding() ? 0 : dilation;
    const i64 until = lesser(last, time + stretch.length - count);
    for (i64 offset = 0; time <= until; time += dilation, offset += step, ++tap) {
      tap->samples[0] = {stretch.data + offset, stretch.stride};
      tap->channels = channels;
    }
  }
  return tap;
}

// A tile's sums fill up to half of the registers, and its weights for one step lie in one vector.
inline constexpr int most_tile_filters = lesser(registers / 4, lanes);
inline constexpr int most_tile_width = lesser(registers / 8, most_position_vectors);

template <int Filters, int Width>
WICK_INLINE void finish_positions(const Filtering& filtering, i64 filter, i64 position,
                                  Vector (&sums)[Filters * Width]) {
  const i64 stride = filtering.positions;
  const i64 corner = filter * stride + position;
  const i64 rows = lesser(Filters, filtering.filters - filter);
  if (position + Width * lanes > stride) {
    float tile[Filters * Width * lanes];
#pragma GCC unroll 16
    for (int at = 0; at < Filters * Width; ++at) store(tile + at * lanes, sums[at]);
    for (i64 row = 0; row < rows; ++row)
      finish_sums(filtering, tile + row * Width * lanes, corner + row * stride, stride - position);
    return;
  }
  if (filtering.residual) {
    const Rows<const float> residual{filtering.residual + corner, stride};
#pragma GCC unroll 16
    for (int at = 0; at < Filters * Width; ++at)
      if (at / Width < rows) sums[at] += load(residual[at / Width] + at % Width * lanes);
  }
  if (filtering.clamps) {
#pragma GCC unroll 16
    for (int at = 0; at < Filters * Width; ++at)
      sums[at] = bounded(sums[at], splat(filtering.bounds.low), splat(filtering.bounds.high));
  }
  const Rows<float> y{filtering.y + corner, stride};
#pragma GCC unroll 16
  for (int at = 0; at < Filters * Width; ++at)
    if (at / Width < rows) store(y[at / Width] + at % Width * lanes, sums[at]);
}

/// Adds `Taps` taps of as many channels each to a set of sums of its own, and returns where their weights end.
template <int Filters, int Width, int Taps>
WICK_INLINE const float* add_taps(Vector (*sums)[Filters * Width], const Tap* taps, const float* weights, i64 step) {
  const i64 channels = taps->channels;
  i64 channel = 0;
  do {
#pragma GCC unroll 2
    for (int tap = 0; tap < Taps; ++tap) {
      Vector samples[Width];
#pragma GCC unroll 4
      for (int at = 0; at < Width; ++at) samples[at] = load_once(taps[tap].samples[0][channel] + at * lanes);
#pragma GCC unroll 16
      for (int at = 0; at < Filters * Width; ++at)
        sums[tap][at] =
            multiply_add(splat_lane(weights + tap * channels * step, at / Width), samples[at % Width], sums[tap][at]);
    }
    weights += step;
  } while (++channel != channels);
  return weights + (Taps - 1) * channels * step;
}

/// Computes `Filters` filters at `Width` vectors of positions. Too few sums would wait for each other, so the smallest
/// tile takes two taps at a time.
template <int Filters, int Width>
WICK_INLINE void positions_tile(const Filtering& filtering, const Tap* tap, const Tap* end, i64 filter, i64 position) {
  constexpr int count = Filters * Width;
  const float* weights = filtering.weights + (filter & -lanes) * filtering.steps + (filter & (lanes - 1));
  Vector sums[2][count];
#pragma GCC unroll 16
  for (int at = 0; at < count; ++at) {
    sums[0][at] = splat(weights[at / Width]);
    sums[1][at] = splat(-0.0F);
  }
  weights += filtering.step_floats;
  if constexpr (count < 8)
    for (const Tap* paired = tap + (filtering.signals[0].taps & -2); tap != paired; tap += 2)
      weights = add_taps<Filters, Width, 2>(sums, tap, weights, filtering.step_floats);
  for (; tap != end; ++tap) weights = add_taps<Filters, Width, 1>(sums, tap, weights, filtering.step_floats);
#pragma GCC unroll 4
  for (int at = 0; at < (count < 8 ? count : 0); ++at) sums[0][at] += sums[1][at];
  finish_positions<Filters, Width>(filtering, filter, position, sums[0]);
}

/// Computes every filter at `Width` vectors of positions.
template <int Filters, int Width>
[[gnu::noinline]] void positions_column(const Filtering& filtering, i64 position, Tap* taps) {
  const std::size_t tap_bytes = align_up(bytes_of<Tap>(filtering.signals[0].taps + 1));
  auto* room = reinterpret_cast<float*>(reinterpret_cast<char*>(taps) + tap_bytes);
  Tap* end = find_stretches(filtering.signals[0], position, Width * lanes, taps, room);
  end = find_stretches(filtering.signals[1], position, Width * lanes, end, room);
  i64 filter = 0;
  do positions_tile<Filters, Width>(filtering, taps, end, filter, position);
  while (Filters > 3 && (filter += Filters) < filtering.filters);
}

template <int Width>
WICK_INLINE void some_positions(const Filtering& filtering, i64 position, void* scratch) {
  constexpr int most = Width == 4 ? 4 : most_tile_filters;
  if (filtering.filters <= 3) positions_column<3, Width>(filtering, position, static_cast<Tap*>(scratch));
  else if (filtering.filters == 4) positions_column<4, Width>(filtering, position, static_cast<Tap*>(scratch));
  else positions_column<most, Width>(filtering, position, static_cast<Tap*>(scratch));
}

/// The last positions, which fit in one tile.
WICK_INLINE void last_positions(const Filtering& filtering, i64 first, i64 last, void* scratch) {
  if (last - first <= lanes) some_positions<1>(filtering, first, scratch);
  else if (last - first <= 2 * lanes) some_positions<2>(filtering, first, scratch);
  else some_positions<most_tile_width>(filtering, first, scratch);
}

[[gnu::noinline]] inline void many_positions(const Filtering& filtering, i64 first, i64 last, void* scratch) {
  for (; last - first > most_tile_width * lanes; first += most_tile_width * lanes)
    some_positions<most_tile_width>(filtering, first, scratch);
  last_positions(filtering, first, last, scratch);
}

inline void convolve_positions(const Filtering& filtering, i64 first, i64 last, void* scratch) {
  if (last - first > most_tile_width * lanes) many_positions(filtering, first, last, scratch);
  else last_positions(filtering, first, last, scratch);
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
      for (int at = 0; at < Width; ++at)
        weights[at] = load(blocks[at] + (tap->first_step + channel) * (Width > 1 ? lanes : filtering.step_floats));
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
