// The inner loops of pooling and convolution where vectors run along a row of an image.

/// Loads `from[0], from[2], ...`, 1 to `lanes` of them, and touches no memory after the last.
WICK_INLINE Vector load_even(const float* from, i64 count) {
  const i64 span = 2 * count - 1;
  return span > lanes ? even_lanes(load(from), load(from + lanes, span - lanes))
                      : even_lanes(load(from, span), Vector{});
}

/// Loads `from[0], from[step], ...`, 1 to `lanes` of them.
WICK_INLINE Vector load_strided(const float* from, i64 step, i64 count) {
  if (step == 1) return load_up_to(from, count);
  if (step == 2) return load_even(from, count);
  Vector x{};
  for (i64 lane = 0; lane < count; ++lane) x[lane] = from[lane * step];
  return x;
}

template <Vector (*Combine)(Vector, Vector)>
void combine_windows(Rows<const float> x, i64 taps, i64 step, float* y, i64 count) {
  // Elements that lie further apart are gathered many at a time, so that no vector waits for the stores that made it.
  constexpr i64 block = 256;
  for (i64 first = 0; step > 2 && first < count; first += block) {
    const i64 some = lesser(block, count - first);
    float gathered[block];
    for (i64 tap = 0; tap < taps; ++tap) {
      copy_short_rows<float>(x[tap] + first * step, step, 0, tap == 0 ? y + first : gathered, 1, some, 1);
      if (tap > 0) binary_loop<Combine, true, true>(y + first, gathered, y + first, some);
    }
  }
  for (i64 at = 0; step <= 2 && at < count; at += lanes) {
    const i64 some = lesser(lanes, count - at);
    Vector result = load_strided(x[0] + at * step, step, some);
    for (i64 tap = 1; tap < taps; ++tap) result = Combine(result, load_strided(x[tap] + at * step, step, some));
    store_up_to(y + at, result, some);
  }
}

inline void find_largest_rows(Rows<const float> x, const std::int32_t* rows, i64 taps, std::int32_t* found, i64 count) {
  for (i64 at = 0; at < count; at += lanes) {
    Vector best = load_up_to(x[rows[0]] + at, count - at);
    Integers place = Integers{} + rows[0];
    for (i64 tap = 1; tap < taps; ++tap) {
      const Vector next = load_up_to(x[rows[tap]] + at, count - at);
      const Integers here = Integers{} + rows[tap];
      place = next > best ? here : place;
      place = bits_of(abs(next)) > infinity_bits ? here : place;
      best = maximum(best, next);
    }
    if (count - at >= lanes) __builtin_memcpy(found + at, &place, sizeof place);
    else
      for (i64 lane = 0; lane < count - at; ++lane) found[at + lane] = place[lane];
  }
}

// Rows are short and many, so the inner loops run down them with their masks fixed.

inline void copy_rows(Rows<const float> from, Rows<float> to, i64 rows, i64 columns) {
  i64 at = 0;
  for (; at + lanes <= columns; at += lanes)
    for (i64 row = 0; row < rows; ++row) store(to[row] + at, load(from[row] + at));
  for (i64 row = 0, count = columns - at; count > 0 && row < rows; ++row)
    store(to[row] + at, load(from[row] + at, count), count);
}

inline void gather_rows(Rows<const float> from, i64 step, Rows<float> to, i64 rows, i64 columns) {
  if (step == 1) return copy_rows(from, to, rows, columns);
  for (i64 row = 0; step > 2 && row < rows; ++row)
    for (i64 at = 0; at < columns; ++at) to[row][at] = from[row][at * step];
  for (i64 at = 0; step == 2 && at < columns; at += lanes)
    for (i64 row = 0, count = lesser(lanes, columns - at); row < rows; ++row)
      store(to[row] + at, load_even(from[row] + 2 * at, count), count);
}

inline void mask_rows(Rows<const float> from, const float* mask, Rows<float> to, i64 rows, i64 columns) {
  for (i64 at = 0; at < columns; at += lanes) {
    const Integers kept = bits_of(load(mask + at));
    for (i64 row = 0; row < rows; ++row) store(to[row] + at, from_bits(bits_of(load(from[row] + at)) & kept));
  }
}

template <int Height>
WICK_INLINE void stencil_rows(const Stencil& stencil, i64 first) {
  for (i64 at = 0; at < stencil.columns; at += lanes) {
    Vector sums[Height];
#pragma GCC unroll 4
    for (int row = 0; row < Height; ++row) sums[row] = splat(stencil.bias);
    for (i64 tap = 0; tap < stencil.taps; ++tap) {
      const Vector weight = splat(stencil.weights[tap]);
      const Rows<const float> x{stencil.x[first] + at + stencil.offsets[tap], stencil.x.stride};
#pragma GCC unroll 4
      for (int row = 0; row < Height; ++row) sums[row] = multiply_add(weight, load(x[row]), sums[row]);
    }
#pragma GCC unroll 4
    for (int row = 0; row < Height; ++row)
      store_up_to(stencil.y + (first + row) * stencil.columns + at, sums[row], stencil.columns - at);
  }
}

inline void apply_stencil(const Stencil& stencil) {
  i64 row = 0;
  for (; row + 4 <= stencil.rows; row += 4) stencil_rows<4>(stencil, row);
  for (; row < stencil.rows; ++row) stencil_rows<1>(stencil, row);
}
