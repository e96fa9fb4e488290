// Recurrent cells. Each step waits for the one before, so the gates are written for a short chain of dependent
// instructions, and a sigmoid is kept as a denominator, which lets it share a division with the tanh that it scales.

/// `(2^rest - 1) / rest`. The terms are summed as a tree, which is half as deep as Horner's rule.
WICK_INLINE Vector slope_of_power(Vector rest) {
  const Vector square = rest * rest;
  const Vector low = multiply_add(rest, splat(exp2_terms[1]), splat(exp2_terms[0]));
  const Vector middle = multiply_add(rest, splat(exp2_terms[3]), splat(exp2_terms[2]));
  const Vector high = multiply_add(rest, splat(exp2_terms[5]), splat(exp2_terms[4]));
  return multiply_add(multiply_add(high, square, middle), square, low);
}

/// `1 / sigmoid(x)`
WICK_INLINE Vector inverse_gate(Vector x) {
  const auto [scale, rest] = split_power(x * -1.44269504F, 128);
  return multiply_add(multiply_add(rest, slope_of_power(rest), splat(1)), scale, splat(1));
}

/// `tanh(x) / divisor`, through `exp(2x) - 1`, which is computed without cancellation.
WICK_INLINE Vector tanh_over(Vector x, Vector divisor) {
  const auto [scale, rest] = split_power(x * 2.88539008F, 29);
  const Vector slope = slope_of_power(rest);
  const Vector scaled = rest * scale;
  return multiply_add(scaled, slope, scale - 1) / (multiply_add(scaled, slope, scale + 1) * divisor);
}

WICK_INLINE Vector next_cell_state(Vector input, Vector forget, Vector candidate, Vector c) {
  const Vector kept = c / inverse_gate(forget);
  return kept + tanh_over(candidate, inverse_gate(input));
}

/// A GRU's next h. `candidate` is still to go through tanh.
WICK_INLINE Vector blend_state(Vector update, Vector candidate, Vector h) {
  const Vector kept = 1 / inverse_gate(update);
  const Vector fresh = tanh_over(candidate, splat(1));
  return multiply_add(h - fresh, kept, fresh);
}

inline bool update_lstm(const Task& task) {
  const auto& plan = task.get_plan<CellPlan>();
  const i64 hidden = plan.hidden;
  for (i64 row = 0; row < plan.rows; ++row) {
    const Rows<const float> gates{task.input<float>(0) + row * 4 * hidden, hidden};
    const float* c = task.input<float>(1) + row * hidden;
    float* next_h = task.output<float>(0) + row * hidden;
    float* next_c = task.output<float>(1) + row * hidden;
    // Two loops, so that the turns of each are short enough to overlap.
    for (i64 at = 0, left = hidden; left > 0; at += lanes, left -= lanes) {
      const Vector next = next_cell_state(load_units(gates[0] + at, left), load_units(gates[1] + at, left),
                                          load_units(gates[2] + at, left), load_units(c + at, left));
      store_units(next_c + at, next, left);
    }
    for (i64 at = 0, left = hidden; left > 0; at += lanes, left -= lanes) {
      const Vector output = inverse_gate(load_units(gates[3] + at, left));
      store_units(next_h + at, tanh_over(load_units(next_c + at, left), output), left);
    }
  }
  return true;
}

inline bool update_gru(const Task& task) {
  const auto& plan = task.get_plan<CellPlan>();
  const i64 hidden = plan.hidden;
  for (i64 row = 0; row < plan.rows; ++row) {
    const Rows<const float> input{task.input<float>(0) + row * 3 * hidden, hidden};
    const Rows<const float> state{task.input<float>(1) + row * 3 * hidden, hidden};
    const float* h = task.input<float>(2) + row * hidden;
    float* next = task.output<float>() + row * hidden;
    for (i64 at = 0, left = hidden; left > 0; at += lanes, left -= lanes) {
      const Vector reset = inverse_gate(load_units(input[0] + at, left) + load_units(state[0] + at, left));
      store_units(next + at, load_units(input[2] + at, left) + load_units(state[2] + at, left) / reset, left);
    }
    for (i64 at = 0, left = hidden; left > 0; at += lanes, left -= lanes) {
      const Vector update = load_units(input[1] + at, left) + load_units(state[1] + at, left);
      store_units(next + at, blend_state(update, load_units(next + at, left), load_units(h + at, left)), left);
    }
  }
  return true;
}

/// Four sums for each of a block's two vectors of units. A GRU's are reset, update, and the candidate's two parts.
using CellSums = Vector[4][2];

/// Adds one element's weights, of a block's first `Width` vectors, to the sums from `Half` on. The last gate goes to
/// sum `Last`.
template <int Gates, int Last, int Width, int Half>
WICK_INLINE void add_element(CellSums& sums, float x, const float* weights) {
#pragma GCC unroll 8
  for (int at = 0; at < Width * Gates; ++at) {
    const int gate = at / Width;
    Vector& sum = sums[gate == Gates - 1 ? Last : gate][Half + at % Width];
    sum = multiply_add(splat(x), load(weights + (2 * gate + at % Width) * lanes), sum);
  }
}

/// Adds the product of `x` with a block's weights, and returns where they end. With one vector of units, the two halves
/// of the sums take turns, so that each waits half as long.
template <int Gates, int Last, int Width>
WICK_INLINE const float* add_gates(CellSums& sums, const float* x, i64 depth, const float* weights) {
  constexpr i64 stride = Gates * 2 * lanes;
  i64 step = 0;
  for (; Width == 1 && step + 1 < depth; step += 2, weights += 2 * stride) {
    add_element<Gates, Last, 1, 0>(sums, x[step], weights);
    add_element<Gates, Last, 1, 1>(sums, x[step + 1], weights + stride);
  }
  for (; step < depth; ++step, weights += stride) add_element<Gates, Last, Width, 0>(sums, x[step], weights);
  return weights;
}

/// Two vectors, or the `left` floats that remain and zeros.
WICK_INLINE void load_pair(Vector (&pair)[2], const float* from, i64 left) {
  if (left >= 2 * lanes) [[likely]] {
    pair[0] = load(from);
    pair[1] = load(from + lanes);
  } else {
    pair[0] = load_units(from, left);
    pair[1] = left > lanes ? load(from + lanes, left - lanes) : Vector{};
  }
}

WICK_INLINE void store_pair(float* to, Vector first, Vector second, i64 left) {
  if (left >= 2 * lanes) [[likely]] {
    store(to, first);
    store(to + lanes, second);
  } else {
    store_units(to, first, left);
    if (left > lanes) store(to + lanes, second, left - lanes);
  }
}

struct UnitStates {
  const float* old;  ///< c, or a GRU's h.
  float* next_c;     ///< Only for an LSTM.
  i64 left;
};

/// Advances the `Width` vectors of units from `first` on, and returns where their weights end. The gates never leave
/// the registers.
template <int Gates, int Width>
WICK_INLINE const float* advance_units(const CellPlan& plan, const float* weights, const float* x, const float* h,
                                       i64 first, const UnitStates& states, Vector (&next_h)[2]) {
  CellSums sums;
#pragma GCC unroll 8
  for (int at = 0; at < 8; ++at, weights += lanes) sums[at / 2][at % 2] = at % 2 < Width ? load(weights) : Vector{};
  if (plan.is_projected) {
#pragma GCC unroll 4
    for (int gate = 0; gate < Gates; ++gate) {
      Vector given[2];
      load_pair(given, x + gate * plan.hidden + first, lesser(plan.hidden - first, Width * lanes));
      sums[gate][0] += given[0];
      if (Width == 2) sums[gate][1] += given[1];
    }
  }
  weights = add_gates<Gates, Gates - 1, Width>(sums, x, plan.input_depth, weights);
  weights = add_gates<Gates, 3, Width>(sums, h, plan.state_depth, weights);
#pragma GCC unroll 4
  for (int gate = 0; gate < (Width == 1 ? 4 : 0); ++gate) sums[gate][0] += sums[gate][1];

  Vector state[2];
  load_pair(state, states.old, states.left);
  next_h[1] = Vector{};
  Vector pending[Width];
#pragma GCC unroll 2
  for (int at = 0; at < Width; ++at) {
    if constexpr (Gates == 4) state[at] = next_cell_state(sums[0][at], sums[1][at], sums[2][at], state[at]);
    else pending[at] = sums[2][at] + sums[3][at] / inverse_gate(sums[0][at]);
  }
  if (Gates == 4) store_pair(states.next_c, state[0], state[1], states.left);
#pragma GCC unroll 2
  for (int at = 0; at < (Gates == 4 ? Width : 0); ++at) pending[at] = inverse_gate(sums[3][at]);
#pragma GCC unroll 2
  for (int at = 0; at < Width; ++at) {
    if constexpr (Gates == 4) next_h[at] = tanh_over(state[at], pending[at]);
    else next_h[at] = blend_state(sums[1][at], pending[at], state[at]);
  }
  return weights;
}

/// A whole cell on one row, a block of units at a time.
template <int Gates>
bool run_cell(const Task& task) {
  const auto& plan = task.get_plan<CellPlan>();
  const auto* weights = static_cast<const float*>(task.packed ? task.packed : task.scratch);
  for (i64 first = 0, left = plan.hidden; left > 0; first += 2 * lanes, left -= 2 * lanes) {
    const UnitStates states{task.input<float>(Gates - 2) + first, task.output<float>(Gates - 3) + first, left};
    Vector h[2];
    weights = advance_units<Gates, 2>(plan, weights, task.input<float>(0), task.input<float>(1), first, states, h);
    store_pair(task.output<float>() + first, h[0], h[1], left);
  }
  return true;
}

/// The states stay in whole vectors, since a load waits long for a partial store.
template <int Gates>
bool run_sequence(const Task& task) {
  const CellPlan plan = task.get_plan<CellPlan>();
  const auto* const packed = static_cast<const float*>(task.packed ? task.packed : task.scratch);
  const i64 hidden = plan.hidden;
  const Rows<float> rows{static_cast<float*>(task.thread_scratch), (hidden + 2 * lanes - 1) & -(2 * lanes)};
  float* const c = rows[2];
  for (i64 at = 0; at < rows.stride; at += lanes) {
    store(rows[0] + at, at < hidden ? load_units(task.input<float>(1) + at, hidden - at) : Vector{});
    if (Gates == 4) store(c + at, at < hidden ? load_units(task.input<float>(2) + at, hidden - at) : Vector{});
  }
  const Rows<const float> x{task.input<float>(0), plan.is_projected ? Gates * hidden : plan.input_depth};
  const Rows<float> y{task.output<float>(Gates - 2), hidden};
  const i64 length = task.shape(0)[0];
  for (i64 time = 0; time < length; ++time) {
    const float* weights = packed;
    for (i64 first = 0; first < hidden; first += 2 * lanes) {
      const UnitStates states{(Gates == 4 ? c : rows[time & 1]) + first, c + first, 2 * lanes};
      Vector h[2];
      if (hidden - first > lanes)
        weights = advance_units<Gates, 2>(plan, weights, x[time], rows[time & 1], first, states, h);
      else weights = advance_units<Gates, 1>(plan, weights, x[time], rows[time & 1], first, states, h);
      store_pair(rows[~time & 1] + first, h[0], h[1], 2 * lanes);
      store_pair(y[time] + first, h[0], h[1], hidden - first);
    }
  }
  for (i64 at = 0; at < hidden; at += lanes) {
    store_units(task.output<float>() + at, load(rows[length & 1] + at), hidden - at);
    if (Gates == 4) store_units(task.output<float>(1) + at, load(c + at), hidden - at);
  }
  return true;
}
