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

/// Adds the product of `x` with a block's weights, and returns where they end. The last gate goes to sum `Last`.
template <int Gates, int Last>
WICK_INLINE const float* add_gates(CellSums& sums, const float* x, i64 depth, const float* weights) {
  for (i64 step = 0; step < depth; ++step, weights += Gates * 2 * lanes) {
#pragma GCC unroll 8
    for (int at = 0; at < 2 * Gates; ++at) {
      Vector& sum = sums[at / 2 == Gates - 1 ? Last : at / 2][at % 2];
      sum = multiply_add(splat(x[step]), load(weights + at * lanes), sum);
    }
  }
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

/// A whole cell on one row, a block of units at a time. The gates never leave the registers.
template <int Gates>
bool run_cell(const Task& task) {
  const auto& plan = task.get_plan<CellPlan>();
  const auto* weights = static_cast<const float*>(task.packed ? task.packed : task.scratch);
  for (i64 first = 0, left = plan.hidden; left > 0; first += 2 * lanes, left -= 2 * lanes) {
    CellSums sums;
#pragma GCC unroll 8
    for (int at = 0; at < 8; ++at, weights += lanes) sums[at / 2][at % 2] = load(weights);
    if (plan.is_projected) {
#pragma GCC unroll 4
      for (int gate = 0; gate < Gates; ++gate) {
        Vector given[2];
        load_pair(given, task.input<float>(0) + gate * plan.hidden + first, left);
        sums[gate][0] += given[0];
        sums[gate][1] += given[1];
      }
    }
    weights = add_gates<Gates, Gates - 1>(sums, task.input<float>(0), plan.input_depth, weights);
    weights = add_gates<Gates, 3>(sums, task.input<float>(1), plan.state_depth, weights);

    Vector old[2];
    load_pair(old, task.input<float>(Gates == 4 ? 2 : 1) + first, left);
    if constexpr (Gates == 4) {
      const Vector c[] = {next_cell_state(sums[0][0], sums[1][0], sums[2][0], old[0]),
                          next_cell_state(sums[0][1], sums[1][1], sums[2][1], old[1])};
      store_pair(task.output<float>(1) + first, c[0], c[1], left);
      const Vector output[] = {inverse_gate(sums[3][0]), inverse_gate(sums[3][1])};
      const Vector h[] = {tanh_over(c[0], output[0]), tanh_over(c[1], output[1])};
      store_pair(task.output<float>(0) + first, h[0], h[1], left);
    } else {
      const Vector candidate[] = {sums[2][0] + sums[3][0] / inverse_gate(sums[0][0]),
                                  sums[2][1] + sums[3][1] / inverse_gate(sums[0][1])};
      store_pair(task.output<float>() + first, blend_state(sums[1][0], candidate[0], old[0]),
                 blend_state(sums[1][1], candidate[1], old[1]), left);
    }
  }
  return true;
}
