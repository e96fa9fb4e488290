// The softmax inside attention.

inline float weigh_scores(float* scores, const float* bias, i64 count, float scale, float& top) {
  const Vector lowest = splat(-__builtin_inff());
  const Vector factor = splat(scale);
  Vector best = splat(top);
  i64 at = 0;
  for (; at + lanes <= count; at += lanes) {
    const Vector x = multiply_add(load(scores + at), factor, bias ? load(bias + at) : Vector{});
    store(scores + at, x);
    best = x > best ? x : best;
  }
  if (const i64 rest = count - at; rest > 0) {
    const Vector added = bias ? load(bias + at, rest) : Vector{};
    const Vector x = first_lanes(multiply_add(load(scores + at, rest), factor, added), rest, lowest);
    store(scores + at, x);
    best = x > best ? x : best;
  }
#pragma GCC unroll 4
  for (i64 left = lanes; left > 1; left /= 2) {
    const Vector even = even_lanes(best, best);
    const Vector odd = odd_lanes(best, best);
    best = even > odd ? even : odd;
  }
  top = best[0];
  // Under -ffast-math, clang would fold a comparison with infinity.
  const Vector shift = best >= std::numeric_limits<float>::lowest() ? best : Vector{};
  Vector weights{};
  // No difference is positive, so their sum is NaN only if one of them is.
  Vector differences{};
  for (at = 0; at < count; at += lanes) {
    const Vector difference = load(scores + at) - shift;
    const Vector weight = exp_below_one<0>(difference);
    store(scores + at, weight);
    weights += weight;
    differences += difference;
  }
  return total(keep_nan(differences, weights));
}
