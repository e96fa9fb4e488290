// The inner loops of pooling, and of normalising channel by channel.

/// Loads `from[0], from[step], ...`, 1 to `lanes` of them.
WICK_INLINE Vector load_strided(const float* from, i64 step, i64 count) {
  if (step == 1) return load_up_to(from, count);
  if (step == 2) return load_even(from, count);
  Vector x{};
  for (i64 lane = 0; lane < count; ++lane) x[lane] = from[lane * step];
  return x;
}

template <Vector (*Combine)(Vector, Vector)>
void combine_windows(Rows<const float> x, i64 taps, i64 step, float* y, i64 count) {
  for (i64 at = 0; at < count; at += lanes) {
    const i64 some = lesser(lanes, count - at);
    Vector result = load_strided(x[0] + at * step, step, some);
    for (i64 tap = 1; tap < taps; ++tap) result = Combine(result, load_strided(x[tap] + at * step, step, some));
    store_up_to(y + at, result, some);
  }
}

inline void rescale(const float* x, float* y, i64 count, float centre, float scale, float shift) {
  for (i64 at = 0; at < count; at += lanes)
    store_up_to(y + at, multiply_add(load_up_to(x + at, count - at) - centre, splat(scale), splat(shift)), count - at);
}
