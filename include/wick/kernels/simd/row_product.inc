// The product of one row with a small matrix, where the time goes to latency and to reading the weights.

/// Eight sums keep two multipliers busy.
inline constexpr int row_sums = 8;

/// Adds one step of depth to the sums of some vectors, whose panels are `panel` floats apart.
template <int Width>
WICK_INLINE void add_scaled(Vector (&sums)[Width], float x, const float* weights, i64 panel) {
#pragma GCC unroll 8
  for (int at = 0; at < Width; ++at)
    sums[at] = multiply_add(splat(x), load(weights + at / tile_vectors * panel + at % tile_vectors * lanes), sums[at]);
}

/// One bit for each of up to 64 floats, which is set unless it is zero.
WICK_INLINE std::uint64_t nonzero_bits(const float* x, i64 count) {
  std::uint64_t bits = 0;
  for (i64 at = 0; at < count; at += lanes) bits |= std::uint64_t{nonzero_lanes(load_up_to(x + at, count - at))} << at;
  return bits;
}

/// Computes `Width` vectors from `column` on, whose weights for one step and the next are `stride` floats apart. Only a
/// single vector may be partial. A narrow block keeps several sets of sums, which take turns.
template <int Width>
WICK_INLINE void multiply_row_block(const Task& task, i64 column, const float* weights, i64 stride) {
  constexpr int sets = !has_many_tiles ? 1 : Width == 1 ? 4 : row_sums / Width;
  const auto& plan = task.get_plan<RowPlan>();
  const float* x = task.input<float>(0);
  const i64 depth = plan.depth;
  const i64 panel = depth * tile_vectors * lanes;
  const i64 left = Width == 1 ? plan.columns - column : lanes;
  Vector sums[sets][Width];
#pragma GCC unroll 8
  for (int at = 0; at < sets * Width; ++at) sums[at / Width][at % Width] = Vector{};
  if (task.input_count > 2) {
#pragma GCC unroll 8
    for (int at = 0; at < Width; ++at) sums[0][at] = load_up_to(task.input<float>(2) + column + at * lanes, left);
  }

  if (Width == row_sums && plan.skips_zeros) {
    for (i64 first = 0; first < depth; first += 64) {
      for (std::uint64_t bits = nonzero_bits(x + first, lesser(64, depth - first)); bits != 0; bits &= bits - 1) {
        const i64 step = first + __builtin_ctzll(bits);
        add_scaled(sums[0], x[step], weights + step * stride, panel);
      }
    }
  } else {
    i64 step = 0;
    for (; step + sets <= depth; step += sets) {
#pragma GCC unroll 4
      for (int set = 0; set < sets; ++set) add_scaled(sums[set], x[step + set], weights + (step + set) * stride, panel);
    }
    if constexpr (sets > 1)
      for (; step < depth; ++step) add_scaled(sums[0], x[step], weights + step * stride, panel);
#pragma GCC unroll 8
    for (int at = Width; at < sets * Width; ++at) sums[0][at % Width] += sums[at / Width][at % Width];
  }

  if (task.input_count > 3) {
#pragma GCC unroll 8
    for (int at = 0; at < Width; ++at) sums[0][at] += load_up_to(task.input<float>(3) + column + at * lanes, left);
  }
  if (plan.clamps) {
#pragma GCC unroll 8
    for (int at = 0; at < Width; ++at)
      sums[0][at] = bounded(sums[0][at], splat(plan.bounds.low), splat(plan.bounds.high));
  }
  float* y = task.output<float>() + column;
#pragma GCC unroll 8
  for (int at = 0; at < Width; ++at) store_units(y + at * lanes, sums[0][at], left);
}

inline bool multiply_packed_row(const Task& task) {
  constexpr i64 width = tile_vectors * lanes;
  const auto& plan = task.get_plan<RowPlan>();
  const auto* panels = static_cast<const float*>(task.packed);
  const i64 columns = plan.columns;
  i64 column = 0;
  if constexpr (has_many_tiles)
    for (; column + row_sums * lanes <= columns; column += row_sums * lanes)
      multiply_row_block<row_sums>(task, column, panels + column * plan.depth, width);
  for (; column + width <= columns; column += width)
    multiply_row_block<tile_vectors>(task, column, panels + column * plan.depth, width);
  for (i64 at = 0; column + at < columns; at += lanes)
    multiply_row_block<1>(task, column + at, panels + column * plan.depth + at,
                          (columns - column + lanes - 1) & -lanes);
  plan.activation(task.output<float>(), columns);
  return true;
}

inline bool multiply_row_by_column(const Task& task) {
  const auto& plan = task.get_plan<RowPlan>();
  const float* x = task.input<float>(0);
  const float* weights = task.input<float>(1);
  const float bias = task.input_count > 2 ? *task.input<float>(2) : 0;
  Vector sums{task.input_count > 3 ? bias + *task.input<float>(3) : bias};
  for (i64 at = 0, left = plan.depth; left > 0; at += lanes, left -= lanes)
    sums = multiply_add(load_units(x + at, left), load_units(weights + at, left), sums);
  float sum = total(sums);
  if (plan.clamps) sum = bounded(splat(sum), splat(plan.bounds.low), splat(plan.bounds.high))[0];
  float* y = task.output<float>();
  *y = sum;
  plan.activation(y, 1);
  return true;
}
