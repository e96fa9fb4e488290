// The inner loops of matrix products. Every loop over registers must be unrolled by pragma: at -O2, g++ would otherwise
// keep the sums in memory.

/// With `tile_rows`, this fills up to three quarters of the registers with sums.
inline constexpr int tile_vectors = registers / 8;

/// Each shape of tile is a kilobyte of code, which the routines that serve only old or small CPUs do without.
inline constexpr bool has_many_tiles = lanes > 4 || registers > 16;

/// Adds one step of depth to the sums. `a` is `Rows`, or an array with the address of each row.
template <int Height, int Width, class Left>
WICK_INLINE void add_outer_product(Vector (&sums)[Height][Width], const Left& a, i64 step, const float* b) {
  Vector right[Width];
#pragma GCC unroll 8
  for (int column = 0; column < Width; ++column) right[column] = load(b + column * lanes);
#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row) {
    const Vector left = splat(a[row][step]);
#pragma GCC unroll 8
    for (int column = 0; column < Width; ++column)
      sums[row][column] = multiply_add(left, right[column], sums[row][column]);
  }
}

template <int Height, int Width>
WICK_INLINE void add_whole_vectors(Vector (&sums)[Height][Width], Rows<const float> term, i64 first) {
  if (!term.data) return;
#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row)
#pragma GCC unroll 8
    for (int column = 0; column < Width - 1; ++column) sums[row][column] += load(term[first + row] + column * lanes);
}

/// Finishes the last vector of some rows, which starts at `column` and is the only one that can be partial. A copy of
/// these branches for each row would be most of a tile's code.
[[gnu::noinline]] inline void store_ends(const Product& product, i64 first, i64 column, const Vector* ends, int count) {
  const i64 rest = product.columns - column;
#pragma GCC unroll 1
  for (i64 row = first; row < first + count; ++row) {
    Vector end = ends[row - first];
    if (product.addend.data) end += load_up_to(product.addend[row] + column, rest);
    if (product.residual.data) end += load_up_to(product.residual[row] + column, rest);
    if (product.bounds) end = bounded(end, splat(product.bounds->low), splat(product.bounds->high));
    store_up_to(product.c[row] + column, end, rest);
  }
}

/// Finishes a tile while it is still in registers.
template <int Height, int Width>
WICK_INLINE void store_tile(const Product& product, i64 first, Vector (&sums)[Height][Width]) {
  constexpr int last = Width - 1;
  add_whole_vectors(sums, product.addend, first);
  add_whole_vectors(sums, product.residual, first);
  if (product.bounds) {
    const Vector low = splat(product.bounds->low);
    const Vector high = splat(product.bounds->high);
#pragma GCC unroll 8
    for (int row = 0; row < Height; ++row)
#pragma GCC unroll 8
      for (int column = 0; column < last; ++column) sums[row][column] = bounded(sums[row][column], low, high);
  }
  const Rows<float> c = product.c;
  Vector ends[Height];
#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row) {
#pragma GCC unroll 8
    for (int column = 0; column < last; ++column) store(c[first + row] + column * lanes, sums[row][column]);
    ends[row] = sums[row][last];
  }
  store_ends(product, first, last * lanes, ends, Height);
}

/// The fewest rows of a tile that has time to fetch what is upcoming.
inline constexpr int fetching_rows = 4;

/// Computes `Height` rows from `first` on, of `Width` vectors each. A tall tile also asks for the cache line at `ahead`
/// in each step, and moves that on by `pace` bytes.
template <int Height, int Width>
[[gnu::noinline]] void multiply_tile(const Product& product, i64 first, const char* ahead, i64 pace) {
  // A small tile has too few sums to hide the latency of an addition, so it keeps several sets that take turns.
  constexpr int sets = !has_many_tiles ? 1 : Height * Width <= 2 ? 4 : Height * Width <= 4 ? 2 : 1;
  Vector sums[sets][Height][Width];
#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row) {
    const Vector bias = splat(product.row_bias ? product.row_bias[first + row] : 0);
#pragma GCC unroll 16
    for (int at = 0; at < sets * Width; ++at) sums[at / Width][row][at % Width] = at < Width ? bias : Vector{};
  }
  const Rows<const float> a{product.a[first], product.a.stride};
  const Rows<const float> b = product.b;
  const i64 depth = product.depth;
  i64 step = 0;
  for (; step + sets <= depth; step += sets) {
    if constexpr (has_many_tiles && Height >= fetching_rows) {
      constexpr int second_level = 2;
      __builtin_prefetch(ahead, 0, second_level);
      ahead += pace;
    }
#pragma GCC unroll 4
    for (int set = 0; set < sets; ++set) add_outer_product(sums[set], a, step + set, b[step + set]);
  }
  if constexpr (sets > 1)
    for (; step < depth; ++step) add_outer_product(sums[0], a, step, b[step]);
#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row) {
#pragma GCC unroll 16
    for (int at = Width; at < sets * Width; ++at) sums[0][row][at % Width] += sums[at / Width][row][at % Width];
  }
  store_tile(product, first, sums[0]);
}

/// Deals a product's `upcoming` out evenly to its tiles. Asking for it all at once would stall them as a miss does.
struct Fetcher {
  const char* start;
  i64 pace = 0;   ///< Bytes for each step of depth: at most a cache line.
  i64 share = 0;  ///< Bytes for each tile.
  i64 left = 0;   ///< Bytes after the share at `start`.
};

inline Fetcher fetcher_of(const Product& product) {
  if (product.upcoming.empty() || product.rows < tile_rows) return {reinterpret_cast<const char*>(product.b.data)};
  const auto bytes = static_cast<i64>(product.upcoming.size() * sizeof(float));
  const i64 step_bytes = bytes / product.depth;
  const i64 pace = lesser(ceil_divide(step_bytes, product.rows / tile_rows), 64);
  const i64 share = pace * product.depth;
  return {reinterpret_cast<const char*>(product.upcoming.data()), pace, share, bytes - share};
}

WICK_INLINE const char* next_share(Fetcher& fetcher) {
  const i64 move = lesser(fetcher.share, fetcher.left);
  fetcher.left -= move;
  fetcher.start += move;
  return fetcher.start - move;
}

using Tile = void (*)(const Product& product, i64 first, const char* ahead, i64 pace);

/// The tile of this height that is as wide as the product.
template <int Height, int Width = tile_vectors>
WICK_INLINE Tile tile_for(const Product& product) {
  if constexpr (Width > 1)
    if (product.columns <= (Width - 1) * lanes) return tile_for<Height, Width - 1>(product);
  return multiply_tile<Height, Width>;
}

inline void multiply_panel(const Product& product) {
  const i64 rows = product.rows;
  i64 row = 0;
  if constexpr (has_many_tiles) {
    for (Fetcher fetcher = fetcher_of(product); rows - row >= fetching_rows;) {
      // Eight rows are better cut into four and four than into six and two.
      const bool is_full = rows - row >= tile_rows && rows - row != 8;
      const Tile tile = is_full ? tile_for<tile_rows>(product) : tile_for<4>(product);
      tile(product, row, next_share(fetcher), fetcher.pace);
      row += is_full ? tile_rows : 4;
    }
    if (rows - row >= 2 && product.columns > (tile_vectors - 1) * lanes) {
      multiply_tile<2, tile_vectors>(product, row, nullptr, 0);
      row += 2;
    }
  } else if constexpr (!WICK_MICROCONTROLLER) {
    for (; rows - row >= tile_rows; row += tile_rows) tile_for<tile_rows>(product)(product, row, nullptr, 0);
  }
  for (; row < rows; ++row) tile_for<1>(product)(product, row, nullptr, 0);
}

/// Adds one vector of depth, whole or of `count` lanes, to the dot products of `Height` rows with four others.
template <bool Whole, int Height>
WICK_INLINE void add_dots(Vector (&sums)[Height][4], Rows<const float> few, const float* const (&four)[4], i64 at,
                          i64 count) {
  Vector right[4];
#pragma GCC unroll 4
  for (int other = 0; other < 4; ++other) right[other] = Whole ? load(four[other] + at) : load(four[other] + at, count);
#pragma GCC unroll 4
  for (int row = 0; row < Height; ++row) {
    const Vector left = Whole ? load(few[row] + at) : load(few[row] + at, count);
#pragma GCC unroll 4
    for (int other = 0; other < 4; ++other) sums[row][other] = multiply_add(left, right[other], sums[row][other]);
  }
}

template <int Height>
WICK_INLINE void dot_tile(Rows<const float> few, const float* const (&four)[4], i64 depth, Quad* results) {
  Vector sums[Height][4];
#pragma GCC unroll 16
  for (int at = 0; at < 4 * Height; ++at) sums[at / 4][at % 4] = Vector{};
  i64 at = 0;
  for (; at + lanes <= depth; at += lanes) add_dots<true>(sums, few, four, at, lanes);
  if (at < depth) add_dots<false>(sums, few, four, at, depth - at);
#pragma GCC unroll 4
  for (int row = 0; row < Height; ++row) results[row] = totals(sums[row]);
}

/// The dot products of some of `count` rows with four others. Returns how many rows it took.
inline i64 dot_rows(Rows<const float> few, i64 count, const float* const (&four)[4], i64 depth, Quad* results) {
  constexpr int most = registers / 8;
  const i64 height = has_many_tiles && count >= most ? most : 1;
  if (height == 1) dot_tile<1>(few, four, depth, results);
  else if constexpr (has_many_tiles) dot_tile<most>(few, four, depth, results);
  return height;
}

/// Ends one element of a product.
WICK_INLINE void store_element(const Product& product, i64 row, i64 column, float value) {
  if (product.addend.data) value += product.addend[row][column];
  if (product.row_bias) value += product.row_bias[row];
  if (product.residual.data) value += product.residual[row][column];
  if (product.bounds) value = bounded(splat(value), splat(product.bounds->low), splat(product.bounds->high))[0];
  product.c[row][column] = value;
}

inline void multiply_transposed(const Product& product) {
  // The larger operand is read once, four rows at a time, while the smaller stays in the cache.
  const bool tall = product.rows > product.columns;
  const Rows<const float> many = tall ? product.a : product.b;
  const Rows<const float> few = tall ? product.b : product.a;
  const i64 many_count = tall ? product.rows : product.columns;
  const i64 few_count = tall ? product.columns : product.rows;
  for (i64 first = 0; first < many_count; first += 4) {
    const i64 last = lesser(first + 3, many_count - 1);
    const float* const four[] = {many[first], many[lesser(first + 1, last)], many[lesser(first + 2, last)], many[last]};
    for (i64 next = 0; next < few_count;) {
      Quad results[4];
      const i64 height = dot_rows({few[next], few.stride}, few_count - next, four, product.depth, results);
      for (i64 done = 0; done < height; ++done, ++next) {
        for (i64 other = first; other <= last; ++other) {
          const i64 row = tall ? other : next;
          const i64 column = tall ? next : other;
          store_element(product, row, column, results[done][other - first]);
        }
      }
    }
  }
}
