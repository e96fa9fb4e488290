// Rounding activations to eight bits.

template <bool Largest, int Distance = lanes / 2>
WICK_INLINE Integers across_integers(Integers x) {
  const Integers other = swap_lanes<Distance>(x);
  x = Largest ? (x > other ? x : other) : wrapping_add(x, other);
  if constexpr (Distance > 1) return across_integers<Largest, Distance / 2>(x);
  else return x;
}

/// Its sign bit is set in the lanes that are not finite: only an exponent of all ones carries so far.
WICK_INLINE Integers mark_unless_finite(Vector x) {
  return wrapping_add(bits_of(x) & infinity_bits, Integers{} + 0x800000);
}

WICK_INLINE bool has_mark(Integers marks) { return nonzero_lanes(marks < 0 ? splat(1) : Vector{}) != 0; }

inline void quantize_blocks(const float* x, const float* scales, i64 features, InputBlock* to) {
  for (i64 first = 0; first < features; first += block_features, to += InputBlock::group) {
    Vector block[block_vectors];
    load_rotated(x + first, scales + first, features - first, block);
    // Without their signs, the bits of floats rise with their size, and those of NaN come last.
    Integers top = bits_of(splat(127 * least_step));
#pragma GCC unroll 16
    for (const Vector& part : block) top = top > bits_of(abs(part)) ? top : bits_of(abs(part));
    top = across_integers<true>(top);
    const Vector inverse = splat(127 / from_bits(top)[0]);
    Integers sum{};
#pragma GCC unroll 16
    for (int at = 0; at < block_vectors; ++at) {
      const Integers levels = bits_of(multiply_add(block[at], inverse, splat(rounder<Vector>)));
      store_bytes(reinterpret_cast<std::uint8_t*>(to->levels) + at * lanes, levels);
      sum = wrapping_add(sum, levels);
    }
    to->scale = top[0] < infinity_bits ? from_bits(top)[0] * (1.0F / 127) : Grid::spoiled().scale;
    // The rounder's bits are all high, and leave at the top.
    to->start = static_cast<std::int32_t>(0 - (static_cast<std::uint32_t>(across_integers<false>(sum)[0]) << 7));
  }
}

/// Of the elements and 0. It passes over NaN.
inline Bounds bounds_of(const float* x, i64 count) {
  Vector low[4]{};
  Vector high[4]{};
  i64 at = 0;
  for (; at + 4 * lanes <= count; at += 4 * lanes) {
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      const Vector next = load(x + at + part * lanes);
      low[part] = at_most(low[part], next);
      high[part] = at_least(high[part], next);
    }
  }
  Vector lowest = at_most(at_most(low[0], low[1]), at_most(low[2], low[3]));
  Vector highest = at_least(at_least(high[0], high[1]), at_least(high[2], high[3]));
  for (; at < count; at += lanes) {
    lowest = at_most(lowest, load_up_to(x + at, count - at));
    highest = at_least(highest, load_up_to(x + at, count - at));
  }
  return {neg(from_bits(across_integers<true>(bits_of(abs(lowest)))))[0],
          from_bits(across_integers<true>(bits_of(abs(highest))))[0]};
}

struct GridVectors {
  Vector inverse;
  Vector low;
  Vector high;
};

WICK_INLINE GridVectors vectors_of(Grid grid) {
  return {splat(1 / grid.scale), splat(rounder<Vector> - grid.zero), splat(rounder<Vector> + 255 - grid.zero)};
}

/// `rounder`, and the nearest whole number of steps on the grid. A tie goes to the even one.
WICK_INLINE Vector snapped(Vector x, const GridVectors& grid) {
  return bounded(multiply_add(x, grid.inverse, splat(rounder<Vector>)), grid.low, grid.high);
}

inline bool quantize_rows(Rows<const float> x, Rows<std::uint8_t> y, i64 rows, i64 columns, Grid grid) {
  const GridVectors vectors = vectors_of(grid);
  const Integers zero = Integers{} + static_cast<int>(grid.zero);
  Integers marks{};
  for (i64 row = 0; row < rows; ++row) {
    i64 at = 0;
    for (; at + lanes <= columns; at += lanes) {
      const Vector next = load(x[row] + at);
      marks |= mark_unless_finite(next);
      store_bytes(y[row] + at, wrapping_add(bits_of(snapped(next, vectors)), zero));
    }
    if (at == columns) continue;
    const Vector last = load(x[row] + at, columns - at);
    marks |= mark_unless_finite(last);
    std::uint8_t bytes[lanes];
    store_bytes(bytes, wrapping_add(bits_of(snapped(last, vectors)), zero));
    for (i64 word = 0; at + word < columns; word += 4) __builtin_memcpy(y[row] + at + word, bytes + word, 4);
  }
  return !has_mark(marks);
}

inline void snap_row(const float* x, float* y, i64 count, Grid grid) {
  const GridVectors vectors = vectors_of(grid);
  for (i64 at = 0; at < count; at += lanes) {
    const Vector next = load_up_to(x + at, count - at);
    const Vector result = (snapped(next, vectors) - rounder<Vector>)*grid.scale;
    store_up_to(y + at, mark_unless_finite(next) < 0 ? splat(Grid::spoiled().scale) : result, count - at);
  }
}

/// Rounds sums to a grid that covers their clamp, while they are in registers.
struct QuantizedOutput {
  std::uint8_t* levels;
  Vector inverse;
  Vector zero;  ///< Like the bounds, it has `rounder` added.
  Vector low;
  Vector high;
  Vector poison;  ///< Zero while the sums are finite.

  WICK_INLINE void put(i64 at, Vector sum) {
    poison = multiply_add(sum, Vector{}, poison);
    store_bytes(levels + at, bits_of(bounded(multiply_add(sum, inverse, zero), low, high)));
  }
};

inline bool slide_and_quantize(const Sliding& sliding, std::uint8_t* levels, Grid grid) {
  const Vector inverse = splat(1 / grid.scale);
  const Vector zero = splat(rounder<Vector> + grid.zero);
  const Vector least = splat(rounder<Vector>);
  const Vector low = bounded(multiply_add(splat(sliding.bounds.low), inverse, zero), least, least + 255);
  const Vector high = bounded(multiply_add(splat(sliding.bounds.high), inverse, zero), least, least + 255);
  QuantizedOutput output{levels, inverse, zero, low, high, Vector{}};
  slide_all(sliding, output);
  return !has_mark(mark_unless_finite(output.poison));
}
