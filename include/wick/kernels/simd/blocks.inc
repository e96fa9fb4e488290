// Weights that are quantised by blocks: their rotation, and their products with f32 inputs.

/// A *word* holds the levels of four features of one row. The words of a panel's sixteen rows are adjacent.
inline constexpr i64 word_bytes = 4 * panel_rows;
inline constexpr i64 word_pairs = block_features / 8;
inline constexpr int panel_vectors = panel_rows / lanes;
inline constexpr int block_vectors = block_features / lanes;

// Each format specialises these two, and one that is forgotten does not compile.

/// Word `2 * pair + odd` of `lanes` rows, with 128 added to each level. `block` is the first byte of the first row's.
template <WeightType Stored>
Integers load_levels(const std::uint8_t* block, i64 pair, int odd) = delete;
/// Writes one row of a block, whose bytes are zero, and gives its scale. The weights are finite.
template <WeightType Stored>
BrainFloat encode_block(const float* weights, std::uint8_t* block) = delete;

/// A table for `look_up` of sixteen levels, each 128 too high.
constexpr std::array<std::uint8_t, sizeof(Integers)> repeated_table(const int (&levels)[16]) {
  std::array<std::uint8_t, sizeof(Integers)> table{};
  for (std::size_t at = 0; at < table.size(); ++at) table[at] = static_cast<std::uint8_t>(levels[at % 16] + 128);
  return table;
}

/// For each size below 128, rounded down, the place of the nearest of sixteen rising levels.
constexpr std::array<std::uint8_t, 128> nearest_levels(const int (&levels)[16]) {
  std::array<std::uint8_t, 128> places{};
  for (int size = 0, place = 0; size < 128; ++size) {
    while (place < 15 && 2 * size + 1 > levels[place] + levels[place + 1]) ++place;
    places[static_cast<std::size_t>(size)] = static_cast<std::uint8_t>(place);
  }
  return places;
}

#include <wick/kernels/quantized/i4.inc>
#include <wick/kernels/quantized/i8.inc>

/// Multiplies by Sylvester's Hadamard matrix, whose square is 64. That spreads an outlier over its block.
template <int Distance = 1>
WICK_INLINE void rotate(Vector (&x)[block_vectors]) {
  const Vector sign = (lane_numbers() & Distance) == 0 ? splat(1) : splat(-1);
#pragma GCC unroll 16
  for (int at = 0; at < block_vectors; ++at) {
    if constexpr (Distance < lanes) {
      x[at] = multiply_add(x[at], sign, swap_lanes<Distance>(x[at]));
    } else if (constexpr int apart = Distance / lanes; (at & apart) == 0) {
      const Vector other = x[at | apart];
      x[at | apart] = x[at] - other;
      x[at] += other;
    }
  }
  if constexpr (2 * Distance < block_features) rotate<2 * Distance>(x);
}

/// The first block of `hadamard(x * scales)`, where `left` features remain.
WICK_INLINE void load_rotated(const float* x, const float* scales, i64 left, Vector (&block)[block_vectors]) {
  float padded[2][block_features];
  if (left < block_features) [[unlikely]] {
    __builtin_memset(padded, 0, sizeof padded);
    x = static_cast<float*>(__builtin_memcpy(padded[0], x, bytes_of<float>(left)));
    scales = static_cast<float*>(__builtin_memcpy(padded[1], scales, bytes_of<float>(left)));
  }
#pragma GCC unroll 16
  for (int at = 0; at < block_vectors; ++at) block[at] = load(x + at * lanes) * load(scales + at * lanes);
  rotate(block);
}

inline void rotate_row(const float* x, const float* scales, i64 features, float* y) {
  for (i64 first = 0; first < features; first += block_features) {
    Vector block[block_vectors];
    load_rotated(x + first, scales + first, features - first, block);
#pragma GCC unroll 16
    for (int at = 0; at < block_vectors; ++at) store(y + first + at * lanes, block[at]);
  }
}

/// The signed level in byte number `byte` of each word.
WICK_INLINE Vector level_of(Integers words, int byte) {
  const auto moved = (__builtin_bit_cast(UnsignedIntegers, words) ^ 0x80808080) << (24 - 8 * byte);
  return __builtin_convertvector(__builtin_bit_cast(Integers, moved) >> 24, Vector);
}

/// Of `lanes` rows of a panel.
WICK_INLINE Vector load_block_scales(const std::uint8_t* panel, i64 block, i64 row) {
  return load_widened<RowFormat::bf16>(panel + (block * panel_rows + row) * 2);
}

template <WeightType Stored>
void widen_block_row(const BlockWeight& weight, i64 row, float* to) {
  const i64 first_row = row % panel_rows / lanes * lanes;
  for (i64 block = 0; block < weight.blocks; ++block) {
    const std::uint8_t* from = weight.levels[row / panel_rows] + block * block_bytes(bits_in(Stored)) + 4 * first_row;
    int words[2 * word_pairs];
    for (int word = 0; word < 2 * word_pairs; ++word)
      words[word] = load_levels<Stored>(from, word / 2, word % 2)[row % lanes];
    const float scale =
        widen(read<BrainFloat>(weight.block_scales[row / panel_rows], block * panel_rows + row % panel_rows));
    Vector x[block_vectors];
#pragma GCC unroll 16
    for (int at = 0; at < block_vectors; ++at)
      x[at] = __builtin_convertvector(load_bytes(reinterpret_cast<std::uint8_t*>(words) + at * lanes) - 128, Vector);
    rotate(x);
    for (i64 at = block * block_features, next = 0; next < block_vectors && at < weight.features; at += lanes, ++next) {
      const i64 left = weight.features - at;
      store_up_to(to + at, x[next] * (load_up_to(weight.feature_scales + at, left) * scale), left);
    }
  }
}

template <WeightType Stored>
void widen_block_panel(const BlockWeight& weight, const Panel& panel, Rows<float> to) {
  for (i64 at = 0; at < panel.columns; at += lanes) {
    const i64 row = panel.first_column + at;
    const std::uint8_t* levels = weight.levels[row / panel_rows] + 4 * (row % panel_rows);
    for (i64 step = panel.first_step, end = step + panel.depth; step < end;) {
      const i64 block = step >> std::countr_zero(std::uint64_t{block_features});
      const Vector scale = load_block_scales(weight.block_scales[row / panel_rows], block, row % panel_rows);
      const Integers words = load_levels<Stored>(levels + block * block_bytes(bits_in(Stored)),
                                                 step >> 3 & (word_pairs - 1), static_cast<int>(step >> 2 & 1));
      do store(to[step - panel.first_step] + at, level_of(words, static_cast<int>(step & 3)) * scale);
      while (++step < end && (step & 3) != 0);
    }
  }
}

/// The panels of a tile lie far apart, and the next tile goes on where each of them ended. A core fetches from memory
/// faster along several long streams than along one. Where they run out, the last repeats.
template <int Panels>
struct PanelStreams {
  i64 columns[Panels];  ///< Beyond the product's for one that repeats.
  const std::uint8_t* levels[Panels];
  const std::uint8_t* scales[Panels];
};

template <int Panels>
WICK_INLINE PanelStreams<Panels> streams_of(const Product& product, const BlockWeight& weight, i64 first) {
  const i64 panels = ceil_divide(product.columns, panel_rows);
  PanelStreams<Panels> streams;
#pragma GCC unroll 4
  for (int stream = 0; stream < Panels; ++stream) {
    const i64 panel = first + stream * ceil_divide(panels, Panels);
    streams.columns[stream] = panel * panel_rows;
    streams.levels[stream] = weight.levels[lesser(panel, panels - 1)];
    streams.scales[stream] = weight.block_scales[lesser(panel, panels - 1)];
  }
  return streams;
}

/// Asks for what a product of one row will read a page after this pair of words.
template <WeightType Stored, int Panels>
WICK_INLINE void fetch_ahead(const PanelStreams<Panels>& streams, i64 block, i64 pair) {
  constexpr i64 bytes = block_bytes(bits_in(Stored)) / word_pairs;
#pragma GCC unroll 2
  for (i64 line = 0; line < bytes; line += 64)
#pragma GCC unroll 4
    for (const std::uint8_t* levels : streams.levels)
      prefetch(levels, (block * word_pairs + pair) * bytes + line + 4096);
}

/// Ends `rows` rows of a tile, whose `sums` are [vectors, height].
[[gnu::noinline]] inline void store_streams(const Product& product, i64 row, i64 rows, Span<const i64> columns,
                                            Rows<const Vector> sums) {
  for (i64 at = 0; at < std::ssize(columns) * panel_vectors; ++at)
    if (const i64 column = columns.data()[at / panel_vectors] + at % panel_vectors * lanes; column < product.columns)
      store_ends(product, row, column, sums[at], static_cast<int>(rows));
}

/// So many panels give one row enough sums to work on in turn.
inline constexpr int row_panels = lanes > 8 ? 4 : lanes / 4;

template <WeightType Stored>
void multiply_block_rows(const Product& product, const BlockWeight& weight) {
  constexpr int width = row_panels * panel_vectors;
  for (i64 first = 0; first < ceil_divide(product.columns, row_panels * panel_rows); ++first) {
    const auto streams = streams_of<row_panels>(product, weight, first);
    for (i64 row = 0; row < product.rows; ++row) {
      const float* x = product.a[row];
      Vector sums[width]{};
      for (i64 block = 0; block < weight.blocks; ++block) {
        Vector dots[2][width]{};
        for (i64 pair = 0; pair < word_pairs; ++pair, x += 8) {
          fetch_ahead<Stored>(streams, block, pair);
#pragma GCC unroll 8
          for (int turn = 0; turn < 2 * width; ++turn) {
            const int at = turn % width;
            const std::uint8_t* from = streams.levels[at / panel_vectors] + block * block_bytes(bits_in(Stored));
            const Integers words = load_levels<Stored>(from + at % panel_vectors * 4 * lanes, pair, turn / width);
            Vector& dot = dots[turn / width][at];
#pragma GCC unroll 4
            for (int byte = 0; byte < 4; ++byte)
              dot = multiply_add(level_of(words, byte), splat(x[turn / width * 4 + byte]), dot);
          }
        }
#pragma GCC unroll 4
        for (int at = 0; at < width; ++at) {
          const Vector scale = load_block_scales(streams.scales[at / panel_vectors], block, at % panel_vectors * lanes);
          sums[at] = multiply_add(dots[0][at] + dots[1][at], scale, sums[at]);
        }
      }
      store_streams(product, row, 1, streams.columns, {sums, 1});
    }
  }
}
