// Sums, extremes and normalisation over rows of floats.

/// Sums are kept in floats for this many elements and in a double beyond, so their error does not grow with the length.
inline constexpr i64 summed_at_once = 32 * lanes;

inline double sum(const float* x, i64 count) {
  double result = 0;
  for (i64 at = 0; at < count;) {
    const i64 end = lesser(count, at + summed_at_once);
    Vector even{};
    Vector odd{};
    for (; at + 2 * lanes <= end; at += 2 * lanes) {
      even += load(x + at);
      odd += load(x + at + lanes);
    }
    for (; at < end; at += lanes) even += load_up_to(x + at, end - at);
    result += total(even + odd);
  }
  return result;
}

inline void accumulate(const float* x, double* sums, i64 count) {
  using Doubles [[gnu::vector_size(8 * lanes)]] = double;
  i64 at = 0;
  for (; at + lanes <= count; at += lanes) {
    Doubles wide;
    __builtin_memcpy(&wide, sums + at, sizeof wide);
    wide += __builtin_convertvector(load(x + at), Doubles);
    __builtin_memcpy(sums + at, &wide, sizeof wide);
  }
  for (; at < count; ++at) sums[at] += x[at];
}

template <Vector (*Pick)(Vector, Vector)>
float extreme(const float* x, i64 count) {
  Vector best = splat(x[0]);
  i64 at = 0;
  for (; at + 2 * lanes <= count; at += 2 * lanes) best = Pick(best, Pick(load(x + at), load(x + at + lanes)));
  for (; at < count; at += lanes) {
    const i64 some = lesser(lanes, count - at);
    best = Pick(best, first_lanes(load(x + at, some), some, best));
  }
  // Each round picks between neighbours, which halves the number of candidates.
  for (i64 left = lanes; left > 1; left /= 2) best = Pick(even_lanes(best, best), odd_lanes(best, best));
  return best[0];
}

template <bool Logarithm>
void softmax(const void* input, void* output, i64 count) {
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  const float top = extreme<maximum>(x, count);
  binary_loop<sub, true, false>(x, &top, y, count);
  unary_row<exp>(y, y, count);
  const double weight = sum(y, count);
  if constexpr (Logarithm) {
    // The largest element adds 1 to the weight, which would swallow the others if they are all small.
    for (i64 at = 0; weight < 2 && at < count; at += lanes) {
      const Vector share = load_up_to(y + at, count - at);
      store_up_to(y + at, share == 1 ? Vector{} : share, count - at);
    }
    // In two steps, because a large `top` would swallow the logarithm.
    const float shift = __builtin_log1pf(static_cast<float>(weight < 2 ? sum(y, count) : weight - 1));
    for (i64 at = 0; at < count; at += lanes)
      store_up_to(y + at, load_up_to(x + at, count - at) - top - shift, count - at);
  } else {
    const auto scale = static_cast<float>(1 / weight);
    binary_loop<mul, true, false>(y, &scale, y, count);
  }
}

inline Moments moments(const float* x, i64 count) {
  const double share = 1 / static_cast<double>(count);
  const auto centre = static_cast<float>(sum(x, count) * share);
  // The second pass also measures what rounding left of the mean, which matters when it dwarfs the spread.
  double drift = 0;
  double squares = 0;
  for (i64 at = 0; at < count;) {
    Vector first{};
    Vector second{};
    for (const i64 end = lesser(count, at + summed_at_once); at < end; at += lanes) {
      const i64 some = end - at;
      const Vector offset =
          some >= lanes ? load(x + at) - centre : first_lanes(load(x + at, some) - centre, some, Vector{});
      first += offset;
      second = multiply_add(offset, offset, second);
    }
    drift += total(first) * share;
    squares += total(second) * share;
  }
  const double variance = squares - drift * drift;
  return {centre + drift, variance < 0 ? 0 : variance};
}

inline void layer_norm(const float* x, const float* weight, const float* bias, float* y, i64 count, double epsilon) {
  const Moments row = moments(x, count);
  const auto centre = static_cast<float>(row.mean);
  const auto drift = static_cast<float>(row.mean - centre);
  const auto scale = static_cast<float>(1 / __builtin_sqrt(row.variance + epsilon));
  for (i64 at = 0; at < count; at += lanes) {
    const i64 left = count - at;
    Vector result = (load_up_to(x + at, left) - centre - drift) * scale;
    if (weight) result *= load_up_to(weight + at, left);
    if (bias) result += load_up_to(bias + at, left);
    store_up_to(y + at, result, left);
  }
}
