// Products of 8-bit integers, whose sums are exact.
//
// A `Dot` says how a CPU adds the four products of unsigned and signed bytes in each lane to that lane's sum:
//
//   static Integers add(Integers sums, Integers unsigned_bytes, Integers signed_bytes);
//   static constexpr int bias;    what `add` takes from each unsigned byte first: 0 or 128
//   static constexpr int height;  the rows of a tile that leaves it enough registers

/// Widens the even and the odd bytes to 16 bits. `pmaddubsw` would take half the work, but it saturates.
struct WideningDot {
  static constexpr int bias = 0;
  static constexpr int height = 4;

  WICK_INLINE static Integers add(Integers sums, Integers unsigned_bytes, Integers signed_bytes) {
    using UnsignedHalves [[gnu::vector_size(4 * lanes)]] = std::uint16_t;
    const auto left = __builtin_bit_cast(UnsignedHalves, unsigned_bytes);
    const auto right = __builtin_bit_cast(UnsignedHalves, signed_bytes);
    const Integers even =
        add_pair_products(__builtin_bit_cast(Halfwords, left & 0xff), __builtin_bit_cast(Halfwords, right << 8) >> 8);
    const Integers odd =
        add_pair_products(__builtin_bit_cast(Halfwords, left >> 8), __builtin_bit_cast(Halfwords, right) >> 8);
    return wrapping_add(sums, even + odd);
  }
};

WICK_INLINE Integers splat_word(const void* from) { return Integers{} + load_as<int>(from); }

/// The arithmetic of `multiply_patch_tiles` for an image of words and signed filters.
template <class Dot>
struct IntegerArithmetic {
  using Sum = Integers;
  static constexpr int height = Dot::height;

  /// Takes the zero point out of the sums beforehand.
  WICK_INLINE static Integers start(const Patches& patches, i64 filter) {
    return load_as<Integers>(patches.filter_sums + filter) * (Dot::bias - patches.zero_point);
  }

  WICK_INLINE static Integers add(Integers sums, const float* x, const float* weights) {
    return Dot::add(sums, splat_word(x), load_as<Integers>(weights));
  }

  WICK_INLINE static Vector finish(Integers sums) { return __builtin_convertvector(sums, Vector); }
};

/// Computes `Height` rows of some panels. A tall tile also asks for a share of the panels that come next.
template <class Dot, WeightType Stored, int Height, int Panels>
[[gnu::noinline]] void multiply_block_tile(const Product& product, const BlockWeight& weight, const InputBlock* inputs,
                                           i64 row, i64 first_panel) {
  constexpr int width = Panels * panel_vectors;
  constexpr i64 bytes = block_bytes(bits_in(Stored));
  // One row has too few sums to hide the latency of an addition, so its odd words have their own.
  constexpr int sets = Height == 1 ? 2 : 1;
  const auto streams = streams_of<Panels>(product, weight, first_panel);
  const i64 blocks = weight.blocks;
  const i64 ahead = blocks * bytes + row / Height * word_bytes % bytes;
  inputs += InputBlock::index(row, blocks);
  Vector sums[width][Height]{};
  for (i64 block = 0; block < blocks; ++block, inputs += InputBlock::group) {
    Integers dots[sets][width][Height];
#pragma GCC unroll 32
    for (int at = 0; at < sets * width * Height; ++at)
      dots[at / Height / width][at / Height % width][at % Height] =
          Dot::bias == 0 && at < width * Height ? splat_word(&inputs[at % Height].start) : Integers{};
    if constexpr (Height > 1) {
#pragma GCC unroll 4
      for (const std::uint8_t* levels : streams.levels) prefetch(levels, block * bytes + ahead);
    }
#pragma GCC unroll 1
    for (i64 pair = 0; pair < word_pairs; ++pair) {
#pragma GCC unroll 2
      for (int odd = 0; odd < 2; ++odd) {
        Integers levels[width];
#pragma GCC unroll 4
        for (int at = 0; at < width; ++at)
          levels[at] = load_levels<Stored>(
              streams.levels[at / panel_vectors] + block * bytes + at % panel_vectors * 4 * lanes, pair, odd);
#pragma GCC unroll 8
        for (int line = 0; line < Height; ++line) {
          const Integers x = splat_word(inputs[line].levels + 8 * pair + 4 * odd);
#pragma GCC unroll 4
          for (int at = 0; at < width; ++at)
            dots[odd % sets][at][line] = Dot::add(dots[odd % sets][at][line], levels[at], x);
        }
      }
    }
    // The sums of a tall tile stay in memory, since the registers are full.
    if constexpr (Height > 1) asm volatile("" : : "r"(sums) : "memory");
#pragma GCC unroll 4
    for (int at = 0; at < width; ++at) {
      const Vector scale = load_block_scales(streams.scales[at / panel_vectors], block, at % panel_vectors * lanes);
#pragma GCC unroll 8
      for (int line = 0; line < Height; ++line) {
        const Integers dot = sets == 1 ? dots[0][at][line] : wrapping_add(dots[0][at][line], dots[sets - 1][at][line]);
        sums[at][line] = multiply_add(__builtin_convertvector(dot, Vector), scale * inputs[line].scale, sums[at][line]);
      }
    }
  }
  store_streams(product, row, lesser(Height, product.rows - row), streams.columns, {sums[0], Height});
}

template <class Dot, WeightType Stored>
void multiply_quantized(const Product& product, const BlockWeight& weight, const InputBlock* inputs) {
  constexpr int panels = lanes > 8 ? 4 : 1;
  constexpr int height = panels * panel_vectors > tile_vectors ? Dot::height / 2 : Dot::height;
  static_assert(InputBlock::group % height == 0);
  const bool is_tall = product.rows > few_quantized_rows;
  const auto tile =
      is_tall ? multiply_block_tile<Dot, Stored, height, panels> : multiply_block_tile<Dot, Stored, 1, row_panels>;
  for (i64 first = 0; first < ceil_divide(product.columns, (is_tall ? panels : row_panels) * panel_rows); ++first)
    for (i64 row = 0; row < product.rows; row += is_tall ? height : 1) tile(product, weight, inputs, row, first);
}

/// `simd`, with the routines that multiply integers. Inputs by blocks are never -128, which `BlockDot` may rely on.
template <class Dot, class BlockDot = Dot>
constexpr Simd with_dot(Simd simd) {
#define WICK_MULTIPLY(name, ...) multiply_quantized<BlockDot, WeightType::name>,
  simd.multiply_quantized = {{WICK_BLOCK_FORMATS(WICK_MULTIPLY)}};
#undef WICK_MULTIPLY
  simd.multiply_integer_patches = multiply_patches<IntegerArithmetic<Dot>>;
  return simd;
}
