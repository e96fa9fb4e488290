// Sums and matrix products of doubles.

/// Leaves in every lane the sum of them all.
template <int Distance, class V>
WICK_INLINE void add_lanes_exactly(V& sum, V& error) {
  if constexpr (Distance > 0) {
    error += swap_lanes<Distance>(error);
    add_exactly(sum, error, swap_lanes<Distance>(sum));
    add_lanes_exactly<Distance / 2>(sum, error);
  }
}

template <class V = Doubles>
CompensatedSum sum_f64(const double* x, i64 count, const double* centre) {
  constexpr i64 width = lanes_of<double>;
  const V shift = filled<V>(centre ? *centre : 0);
  V sum{};
  V error{};
  i64 at = 0;
  for (; at + width <= count; at += width) {
    const V term = load_as<V>(x + at);
    add_exactly(sum, error, centre ? (term - shift) * (term - shift) : term);
  }
  add_lanes_exactly<width / 2>(sum, error);
  CompensatedSum result{sum[0], error[0]};
  for (; at < count; ++at)
    add_exactly(result.sum, result.error, centre ? (x[at] - *centre) * (x[at] - *centre) : x[at]);
  return result;
}

/// The lanes `First`, `First + 1`, ... of `even` and of `odd` in turn.
template <int First, class V, int... Lane>
WICK_INLINE V interleaved(V even, V odd, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(even, odd, (First + Lane / 2 + Lane % 2 * static_cast<int>(sizeof...(Lane)))...);
}

template <class V = Doubles>
void accumulate_f64(const double* x, CompensatedSum* sums, i64 count) {
  constexpr int width = lanes_of<double>;
  constexpr std::make_integer_sequence<int, width> all;
  i64 at = 0;
  for (; at + width <= count; at += width) {
    const V low = load_as<V>(sums + at);
    const V high = load_as<V>(sums + at + width / 2);
    V sum = pick_lanes<0, 2>(low, high, all);
    V error = pick_lanes<1, 2>(low, high, all);
    add_exactly(sum, error, load_as<V>(x + at));
    const V first = interleaved<0>(sum, error, all);
    const V second = interleaved<width / 2>(sum, error, all);
    __builtin_memcpy(sums + at, &first, sizeof first);
    __builtin_memcpy(sums + at + width / 2, &second, sizeof second);
  }
  for (; at < count; ++at) add_exactly(sums[at].sum, sums[at].error, x[at]);
}

/// There is one shape of tile. One that overhangs the last row repeats it.
template <class V = Doubles>
void multiply_f64(const ProductF64& product) {
  constexpr i64 width = lanes_of<double>;
  constexpr int height = WICK_MICROCONTROLLER ? 1 : tile_rows;
  for (i64 top = 0; top < product.rows; top += height) {
    const double* a[height];
    for (int row = 0; row < height; ++row) a[row] = product.a[lesser(top + row, product.rows - 1)];
    for (i64 left = 0; left < product.columns; left += tile_vectors * width) {
      V sums[height * tile_vectors];
#pragma GCC unroll 32
      for (V& sum : sums) sum = V{};
      const double* b = product.b + left;
      for (i64 step = 0; step < product.depth; ++step, b += f64_panel_width) {
#pragma GCC unroll 32
        for (int at = 0; at < height * tile_vectors; ++at)
          sums[at] =
              multiply_add(a[at / tile_vectors][step] - V{}, load_as<V>(b + at % tile_vectors * width), sums[at]);
      }
      V spilled[height * tile_vectors];
#pragma GCC unroll 32
      for (int at = 0; at < height * tile_vectors; ++at) spilled[at] = sums[at];
      const i64 columns = lesser(product.columns - left, tile_vectors * width);
      for (i64 row = 0; row < lesser(height, product.rows - top); ++row) {
        double* c = product.c[top + row] + left;
        for (i64 at = 0; at < columns; at += width)
          store_up_to(c + at, load_up_to(c + at, columns - at) + spilled[row * tile_vectors + at / width],
                      columns - at);
      }
    }
  }
}
