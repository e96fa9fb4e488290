// Matrix products whose sizes are constants.

/// Pads a part of a vector with zeros.
template <class V>
WICK_INLINE Vector zero_extended(V x) {
  constexpr int size = sizeof x / sizeof(float);
  if constexpr (size == lanes) return x;
  else return zero_extended(pick_lanes<0, 1>(x, V{}, std::make_integer_sequence<int, 2 * size>{}));
}

// The next step reads a short result at once, and masked moves cannot be forwarded. So these two avoid them.

/// Loads `Count` floats that lie `Step` apart. The other lanes are zero, unless the step is.
template <i64 Count, i64 Step = 1>
WICK_INLINE Vector load_lanes(const float* from) {
  if constexpr (Step == 0) return splat(*from);
  else if constexpr (Count == 1) return Vector{*from};
  else if constexpr (Step != 1) return load_strided(from, Step, Count);
  else if constexpr (Count == 4) return zero_extended(load_as<Quad>(from));
  else return load_units(from, Count);
}

template <i64 Count, int First = 0>
WICK_INLINE void store_lanes(float* to, Vector x) {
  constexpr auto piece = static_cast<int>(std::bit_floor(std::uint64_t{Count}));
  if constexpr (piece == lanes) {
    store(to, x);
  } else if constexpr (piece == 1) {
    to[First] = x[First];
  } else {
    const auto part = pick_lanes<First, 1>(x, x, std::make_integer_sequence<int, piece>{});
    __builtin_memcpy(to + First, &part, sizeof part);
  }
  if constexpr (Count > piece) store_lanes<Count - piece, First + piece>(to, x);
}

/// The operands of a product, from some row and column on.
template <FixedKernel K>
struct Corner {
  static constexpr int c = 0;
  static constexpr int a = 1;
  static constexpr int b = 2;
  static constexpr int bias = 3;
  static constexpr int residual = 4;
  static constexpr int flag = 5;

  const OperandAddresses& operands;
  i64 row;
  i64 column;

  template <int Operand>
  WICK_INLINE float* at(i64 down = 0, i64 across = 0) const {
    constexpr FixedOperand layout = K.operands[Operand];
    return operands.f32(Operand) + (Operand == b ? 0 : (row + down) * layout.row) +
           (Operand == a ? 0 : (column + across) * layout.step);
  }

  template <int Operand, i64 Count>
  WICK_INLINE Vector term(i64 down, i64 across) const {
    return load_lanes<Count, K.operands[Operand].step>(at<Operand>(down, across));
  }

  template <i64 Count>
  WICK_INLINE Vector start(i64 down, i64 across) const {
    if constexpr (K.operands[bias].is_given) return term<bias, Count>(down, across);
    else return Vector{};
  }

  template <i64 Count>
  WICK_INLINE void finish(Vector sum, i64 down, i64 across) const {
    if constexpr (K.operands[residual].is_given) sum += term<residual, Count>(down, across);
    if constexpr (K.settings[0] != std::bit_cast<i64>(-math::infinity))
      sum = at_least(sum, splat(static_cast<float>(K.setting(0))));
    if constexpr (K.settings[1] != std::bit_cast<i64>(math::infinity))
      sum = at_most(sum, splat(static_cast<float>(K.setting(1))));
    store_lanes<Count>(at<c>(down, across), sum);
  }
};

/// Adds `Count` sets of sums as a tree.
template <int First, int Count, class Sums>
WICK_INLINE Vector sum_of_sets(const Sums& sums, int row, int column) {
  if constexpr (Count == 1) return sums[First][row][column];
  else
    return sum_of_sets<First, Count / 2>(sums, row, column) +
           sum_of_sets<First + Count / 2, Count / 2>(sums, row, column);
}

/// Computes `Height` rows of `Columns` columns. It reads the rows of `b` in whole vectors.
template <FixedKernel K, int Height, i64 Columns>
WICK_INLINE void multiply_fixed_tile(Corner<K> corner) {
  using At = Corner<K>;
  constexpr int width = ceil_divide(Columns, lanes);
  constexpr i64 last = (width - 1) * lanes;
  constexpr i64 depth = K.depth;
  constexpr FixedOperand left = K.operands[At::a];
  constexpr i64 b_row = K.operands[At::b].row;
  constexpr bool skips_zeros = K.operands[At::flag].is_given && width >= 4;
  constexpr i64 most_sets = skips_zeros ? 1 : depth >= 64 ? 8 : depth >= 8 ? 4 : 2;
  constexpr int sets =
      std::bit_floor<std::uint64_t>(clamp(lesser(row_sums / (Height * width), depth / 2), 1, most_sets));
  const Rows<const float> a{corner.template at<At::a>(), left.row};
  const float* b = corner.template at<At::b>();

  Vector sums[sets][Height][width];
#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row) {
#pragma GCC unroll 8
    for (int at = 0; at < width - 1; ++at) sums[0][row][at] = corner.template start<lanes>(row, at * lanes);
    sums[0][row][width - 1] = corner.template start<Columns - last>(row, last);
#pragma GCC unroll 8
    for (int at = width; at < sets * width; ++at) sums[at / width][row][at % width] = Vector{};
  }

  if constexpr (skips_zeros) {
    // The flag has every bit set if a weight is not finite, since zero times infinity is not zero.
    const auto all = load_as<std::uint64_t>(corner.operands.at[At::flag]);
    for (i64 first = 0; first < depth; first += 64) {
      const i64 count = lesser(64, depth - first);
      for (std::uint64_t bits = nonzero_bits(a[0] + first, count) | all >> (64 - count); bits != 0; bits &= bits - 1) {
        const i64 step = first + __builtin_ctzll(bits);
        add_outer_product(sums[0], a, step, b + step * b_row);
      }
    }
  } else if constexpr (sets == 1) {
    for (i64 step = 0; step < depth; ++step) add_outer_product(sums[0], a, step * left.step, b + step * b_row);
  } else {
#pragma GCC unroll 2
    for (i64 first = 0; first + sets <= depth; first += sets) {
#pragma GCC unroll 8
      for (int set = 0; set < sets; ++set)
        add_outer_product(sums[set], a, (first + set) * left.step, b + (first + set) * b_row);
    }
#pragma GCC unroll 8
    for (i64 step = depth / sets * sets; step < depth; ++step)
      add_outer_product(sums[step % sets], a, step * left.step, b + step * b_row);
  }

#pragma GCC unroll 8
  for (int row = 0; row < Height; ++row) {
#pragma GCC unroll 8
    for (int at = 0; at < width; ++at) {
      const Vector sum = sum_of_sets<0, sets>(sums, row, at);
      if (at < width - 1) corner.template finish<lanes>(sum, row, at * lanes);
      else corner.template finish<Columns - last>(sum, row, last);
    }
  }
}

/// Computes `Columns` columns of every row.
template <FixedKernel K, i64 Columns>
WICK_INLINE void multiply_fixed_band(const OperandAddresses& operands, i64 column) {
  constexpr i64 rows = K.rows;
  constexpr int height = clamp(tile_rows * tile_vectors / ceil_divide(Columns, lanes), 1, lesser(rows, 8));
  for (i64 row = 0; row + height <= rows; row += height)
    multiply_fixed_tile<K, height, Columns>({operands, row, column});
  if constexpr (rows % height != 0)
    multiply_fixed_tile<K, rows % height, Columns>({operands, rows / height * height, column});
}

/// Adds `Depth` steps to the sums of a product with few columns. A vector of `b` holds several whole rows, and lane
/// `i` meets the element of `x` for row `i / Columns`.
template <i64 Columns, i64 Depth, int Part = 0, int Sets, int... Lane>
WICK_INLINE void add_interleaved(Vector (&sums)[Sets][1][1], Vector x, const float* b,
                                 std::integer_sequence<int, Lane...> all) {
  constexpr i64 left = Depth * Columns - Part * lanes;
  const Vector spread = __builtin_shufflevector(x, x, (Part * lanes + Lane) / Columns...);
  sums[Part % Sets][0][0] =
      multiply_add(spread, load_lanes<lesser(left, lanes)>(b + Part * lanes), sums[Part % Sets][0][0]);
  if constexpr (left > lanes) add_interleaved<Columns, Depth, Part + 1>(sums, x, b, all);
}

/// Adds up the lanes that are `Columns` apart.
template <i64 Columns, class V>
WICK_INLINE Vector fold_to(V x) {
  constexpr int half = sizeof x / sizeof(float) / 2;
  if constexpr (half == 8) {
    // These shuffles do not wait for each other.
    constexpr std::make_integer_sequence<int, 4> quad;
    return fold_to<Columns>((pick_lanes<0, 1>(x, x, quad) + pick_lanes<4, 1>(x, x, quad)) +
                            (pick_lanes<8, 1>(x, x, quad) + pick_lanes<12, 1>(x, x, quad)));
  } else if constexpr (half == 4) {
    constexpr std::make_integer_sequence<int, half> half_lanes;
    return fold_to<Columns>(pick_lanes<0, 1>(x, x, half_lanes) + pick_lanes<half, 1>(x, x, half_lanes));
  } else {
    if constexpr (Columns <= 2) x += __builtin_shufflevector(x, x, 2, 3, 0, 1);
    if constexpr (Columns == 1) x += __builtin_shufflevector(x, x, 1, 0, 3, 2);
    return zero_extended(x);
  }
}

/// One row of a product whose columns would leave most lanes idle.
template <FixedKernel K>
WICK_INLINE void multiply_interleaved(Corner<K> corner) {
  constexpr i64 columns = K.count;
  constexpr i64 whole = K.depth / lanes * lanes;
  constexpr std::make_integer_sequence<int, lanes> all;
  const float* a = corner.template at<Corner<K>::a>();
  const float* b = corner.template at<Corner<K>::b>();
  constexpr int sets = lesser(lesser(ceil_divide(K.depth * columns, lanes), columns), K.rows == 1 ? 4 : 2);
  const Vector bias = corner.template start<columns>(0, 0);
  Vector sums[sets][1][1]{{{K.operands[Corner<K>::bias].step == 0 ? first_lanes(bias, columns, Vector{}) : bias}}};
#pragma GCC unroll 2
  for (i64 step = 0; step < whole; step += lanes)
    add_interleaved<columns, lanes>(sums, load(a + step), b + step * columns, all);
  if constexpr (constexpr i64 rest = K.depth - whole; rest > 0)
    add_interleaved<columns, rest>(sums, load_lanes<rest>(a + whole), b + whole * columns, all);
  corner.template finish<columns>(fold_to<columns>(sum_of_sets<0, sets>(sums, 0, 0)), 0, 0);
}

/// Adds a row times `Count` columns to `start`. Without vector registers, only plain floats stay out of memory.
template <int Count>
[[gnu::noinline]] Vector add_scalar_products(Vector start, const float* a, int a_step, const float* b, int b_row,
                                             int depth) {
  float sums[Count];
#pragma GCC unroll 4
  for (int lane = 0; lane < Count; ++lane) sums[lane] = start[lane];
  for (; depth > 0; --depth, a += a_step, b += b_row) {
#pragma GCC unroll 4
    for (int lane = 0; lane < Count; ++lane) sums[lane] += *a * b[lane];
  }
#pragma GCC unroll 4
  for (int lane = 0; lane < Count; ++lane) start[lane] = sums[lane];
  return start;
}

template <FixedKernel K, int Count>
WICK_INLINE void multiply_scalars(Corner<K> corner) {
  using At = Corner<K>;
  const Vector sums =
      add_scalar_products<Count>(corner.template start<Count>(0, 0), corner.template at<At::a>(),
                                 K.operands[At::a].step, corner.template at<At::b>(), K.operands[At::b].row, K.depth);
  corner.template finish<Count>(sums, 0, 0);
}

template <FixedKernel K>
WICK_INLINE void multiply_fixed(const OperandAddresses& operands) {
  constexpr i64 rows = K.rows;
  constexpr i64 columns = K.count;
  if constexpr (WICK_MICROCONTROLLER) {
    constexpr i64 whole = columns / lanes * lanes;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < whole; column += lanes) multiply_scalars<K, lanes>({operands, row, column});
      if constexpr (whole < columns) multiply_scalars<K, columns - whole>({operands, row, whole});
    }
  } else if constexpr (K.interleaves() && columns < lanes) {
    for (i64 row = 0; row < rows; ++row) multiply_interleaved<K>({operands, row, 0});
  } else {
    constexpr i64 band = lanes * (rows == 1 ? row_sums : tile_vectors);
    if constexpr (columns >= band)
      for (i64 column = 0; column + band <= columns; column += band) multiply_fixed_band<K, band>(operands, column);
    if constexpr (columns % band != 0) multiply_fixed_band<K, columns % band>(operands, columns / band * band);
  }
}
