// Products with weights of fewer than 32 bits, which are widened in registers.

// Each format specialises these two, and one that is forgotten does not compile.

/// Loads `lanes` weights, without their scales.
template <RowFormat Stored>
Vector load_widened(const std::uint8_t* from) = delete;
/// Writes the results of `reduce_weight`. It has a double of scratch memory for each row.
template <RowFormat Stored>
bool pack_weight(const Task& task, const FullWeight& weight) = delete;

#include <wick/kernels/quantized/bf16.inc>
#include <wick/kernels/quantized/f16.inc>
#include <wick/kernels/quantized/scaled_i8.inc>

template <RowFormat Stored>
inline constexpr bool has_scales = format_of(Stored).has_scales;

/// The bytes of `count` weights.
template <RowFormat Stored>
WICK_INLINE constexpr i64 stored_bytes(i64 count) {
  constexpr i64 bits = format_of(Stored).bits;
  return bits % 8 == 0 ? count * (bits / 8) : count * bits / 8;
}

/// Loads fewer than `lanes` elements and touches no memory after them. The other lanes are zero.
template <RowFormat Stored>
[[gnu::noinline]] Vector load_widened(const std::uint8_t* from, i64 count) {
  std::uint8_t padded[stored_bytes<Stored>(lanes)]{};
  __builtin_memcpy(padded, from, bytes_of<std::uint8_t>(stored_bytes<Stored>(count)));
  return load_widened<Stored>(padded);
}

/// The weights of one row from feature `at` on: a vector of them, or the `left` that remain.
template <RowFormat Stored>
WICK_INLINE Vector load_weights(const ReducedWeight& weight, i64 row, i64 at, i64 left) {
  const std::uint8_t* from = weight.elements[row] + stored_bytes<Stored>(at);
  const Vector x = left >= lanes ? load_widened<Stored>(from) : load_widened<Stored>(from, left);
  if constexpr (has_scales<Stored>) return x * load_up_to(weight.feature_scales + at, left) * weight.row_scales[row];
  else return x;
}

template <RowFormat Stored>
WICK_INLINE void widen_row(const ReducedWeight& weight, i64 row, float* to, i64 count) {
  for (i64 at = 0; at < count; at += lanes)
    store_up_to(to + at, load_weights<Stored>(weight, row, at, count - at), count - at);
}

inline void widen_halves(Rows<const Half> from, Rows<float> to, i64 rows) {
  const ReducedWeight halves{{reinterpret_cast<const std::uint8_t*>(from.data), 2 * from.stride}};
  for (i64 row = 0; row < rows; ++row) widen_row<RowFormat::f16>(halves, row, to[row], to.stride);
}

/// Each round moves the lowest bit of an element's place, counted row by row, to the top.
WICK_INLINE void transpose_vectors(Vector (&square)[lanes]) {
#pragma GCC unroll 4
  for (i64 moved = 1; moved < lanes; moved *= 2) {
    Vector next[lanes];
#pragma GCC unroll 8
    for (i64 pair = 0; pair < lanes / 2; ++pair) {
      next[pair] = even_lanes(square[2 * pair], square[2 * pair + 1]);
      next[pair + lanes / 2] = odd_lanes(square[2 * pair], square[2 * pair + 1]);
    }
#pragma GCC unroll 16
    for (i64 row = 0; row < lanes; ++row) square[row] = next[row];
  }
}

[[gnu::noinline]] inline void store_transposed(const Vector* rows, Rows<float> to) {
  Vector square[lanes];
#pragma GCC unroll 16
  for (i64 row = 0; row < lanes; ++row) square[row] = rows[row];
  transpose_vectors(square);
#pragma GCC unroll 16
  for (i64 row = 0; row < lanes; ++row) store(to[row], square[row]);
}

template <RowFormat Stored>
void widen_panel(const ReducedWeight& whole, i64 rows, i64 features, Rows<float> to) {
  // Squares are widened a band at a time, so that each row is read in a run.
  constexpr i64 band = 8;
  const ReducedWeight weight = whole;
  Vector squares[band][lanes];
  for (i64 first = 0; first < rows; first += lanes) {
    for (i64 start = 0; start < features; start += band * lanes) {
      const i64 left = lesser(band * lanes, features - start);
      for (i64 lane = 0; lane < lanes; ++lane) {
        const i64 row = lesser(first + lane, rows - 1);
        for (i64 at = 0; at < left; at += lanes)
          squares[at / lanes][lane] = load_weights<Stored>(weight, row, start + at, left - at);
      }
      for (i64 at = 0; at < left; at += lanes)
        store_transposed(squares[at / lanes], {to[start + at] + first, to.stride});
    }
  }
}

/// Adds one vector of depth, whole or of `count` lanes, to the dot products of `Height` inputs with `Width` weights.
template <RowFormat Stored, bool Whole, int Height, int Width>
WICK_INLINE void add_widened_dots(Vector (&sums)[Height][Width], const float* const (&inputs)[Height],
                                  const std::uint8_t* const (&weights)[Width], const float* scales, i64 at, i64 count) {
  Vector left[Height];
#pragma GCC unroll 4
  for (int row = 0; row < Height; ++row) {
    left[row] = Whole ? load(inputs[row] + at) : load(inputs[row] + at, count);
    if constexpr (has_scales<Stored>) left[row] *= Whole ? load(scales + at) : load(scales + at, count);
  }
#pragma GCC unroll 8
  for (int column = 0; column < Width; ++column) {
    const std::uint8_t* from = weights[column] + stored_bytes<Stored>(at);
    const Vector right = Whole ? load_widened<Stored>(from) : load_widened<Stored>(from, count);
#pragma GCC unroll 4
    for (int row = 0; row < Height; ++row) sums[row][column] = multiply_add(left[row], right, sums[row][column]);
  }
}

/// The columns of a tile lie far apart, and the next tile goes on where each of them ended. A core fetches from memory
/// faster along several such streams than along one.
template <RowFormat Stored, int Height, int Width>
void multiply_widened_tiles(const Product& product, const ReducedWeight& weight) {
  const i64 depth = product.depth;
  const i64 whole = depth / lanes * lanes;
  const i64 apart = ceil_divide(product.columns, Width);
  const bool prefetches = this_cpu().prefetches();
  for (i64 first = 0; first < apart; ++first) {
    const std::uint8_t* weights[Width];
#pragma GCC unroll 8
    for (int column = 0; column < Width; ++column)
      weights[column] = weight.elements[lesser(first + column * apart, product.columns - 1)];
    for (i64 top = 0; top < product.rows; top += Height) {
      const float* inputs[Height];
      Vector sums[Height][Width];
#pragma GCC unroll 4
      for (int row = 0; row < Height; ++row) inputs[row] = product.a[lesser(top + row, product.rows - 1)];
#pragma GCC unroll 16
      for (int at = 0; at < Height * Width; ++at) sums[at / Width][at % Width] = Vector{};
      if (whole < depth)
        add_widened_dots<Stored, false>(sums, inputs, weights, weight.feature_scales, whole, depth - whole);
      for (i64 at = 0; at < whole; at += lanes) {
        if (const i64 byte = stored_bytes<Stored>(at); prefetches && byte % 64 == 0) {
          constexpr i64 bytes_ahead = 768;
#pragma GCC unroll 8
          for (int column = 0; column < Width; ++column) prefetch(weights[column], byte + bytes_ahead);
        }
        add_widened_dots<Stored, true>(sums, inputs, weights, weight.feature_scales, at, lanes);
      }
      Quad results[Height][Width / 4];
#pragma GCC unroll 4
      for (int at = 0; at < Height * Width; at += 4) {
        const Vector* four = &sums[at / Width][at % Width];
        results[at / Width][at % Width / 4] = totals({four[0], four[1], four[2], four[3]});
      }
      for (i64 place = 0, column = first; column < product.columns; ++place, column += apart) {
        const float scale = has_scales<Stored> ? weight.row_scales[column] : 1;
        for (i64 row = 0; row < lesser(Height, product.rows - top); ++row)
          store_element(product, top + row, column, results[row][place / 4][place % 4] * scale);
      }
    }
  }
}

template <RowFormat Stored>
void multiply_widened(const Product& product, const ReducedWeight& weight) {
  if (product.rows == 1) multiply_widened_tiles<Stored, 1, 8>(product, weight);
  else multiply_widened_tiles<Stored, registers / 8, 4>(product, weight);
}
