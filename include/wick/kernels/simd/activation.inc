// Activation functions of vectors of either floating type. Those with settings take three, in the order of their
// operator's attributes.

template <class V>
WICK_INLINE V sigmoid(V x) {
  const V small = exp(neg(abs(x)));
  return (x < 0 ? small : filled<V>(1)) / (small + 1);
}

template <class V>
WICK_INLINE V silu(V x) {
  return x * sigmoid(x);
}

template <class V>
WICK_INLINE V erf(V x) {
  const V square = x * x;
  return square < 1 ? x * polynomial(square, terms_for<V>(erf_terms, erf_terms_f64))
                    : with_sign_of(x, 1 - erfc(abs(x), neg(square), Real<V>{1}));
}

/// Through `erfc`, because `1 + erf` cancels for negative arguments.
template <class V>
WICK_INLINE V gelu(V x) {
  const V tail = erfc(abs(x) * (std::numbers::sqrt2_v<Real<V>> / 2), -0.5F * x * x, Real<V>{0.5});
  return x * (x < 0 ? tail : 1 - tail);
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2u)`.
template <class V>
WICK_INLINE V gelu_tanh(V x) {
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * multiply_add(x * x, filled<V>(0.044715 * slope), filled<V>(slope)));
}

template <class V>
WICK_INLINE V prelu(V x, V slope) {
  return x > 0 ? x : x * slope;
}

template <class V>
WICK_INLINE V hardsigmoid(V x) {
  const V ramp = relu(x + 3);
  return (ramp > 6 ? filled<V>(6) : ramp) / 6;
}

template <class V>
WICK_INLINE V hardswish(V x) {
  return x * hardsigmoid(x);
}

/// With `e = exp(x)` and `n = e (e + 2)`, `tanh(log(1 + e))` is `n / (n + 2)`, which is 1 long before `n` overflows.
template <class V>
WICK_INLINE V mish(V x) {
  const V e = exp(x > 20 ? filled<V>(20) : x);
  const V n = e * (e + 2);
  return x * (n / (n + 2));
}

using kernels::clamp;

template <class V>
WICK_INLINE V clamp(V x, V low, V high, V /*unused*/) {
  // A comparison with NaN is false, so `x` stays NaN. The bounds' own tests leave the loop.
  const V raised = x < low ? low : x;
  return keep_nan(low, keep_nan(high, raised > high ? high : raised));
}

template <class V>
WICK_INLINE V hardtanh(V x, V low, V high, V unused) {
  return clamp(x, low, high, unused);
}

template <class V>
WICK_INLINE V leaky_relu(V x, V slope, V /*unused*/, V /*unused*/) {
  return prelu(x, slope);
}

template <class V>
WICK_INLINE V elu(V x, V alpha, V scale, V input_scale) {
  return x > 0 ? x * scale : expm1(x * input_scale) * (alpha * scale);
}

template <class V>
WICK_INLINE V softplus(V x, V beta, V threshold, V /*unused*/) {
  const V scaled = x * beta;
  return scaled > threshold ? x : (relu(scaled) + log_near_one(exp(neg(abs(scaled))), V{})) / beta;
}

template <class V>
WICK_INLINE V nan_to_num(V x, V for_nan, V for_highest, V for_lowest) {
  constexpr Real<V> highest = std::numeric_limits<Real<V>>::max();
  return abs(x) <= highest ? x : x > 0 ? for_highest : x < 0 ? for_lowest : for_nan;
}
