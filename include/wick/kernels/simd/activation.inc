// Activation functions of vectors. Those with settings take up to three, in the order of their operator's attributes.

WICK_INLINE Vector prelu(Vector x, Vector slope) { return x > 0 ? x : x * slope; }
WICK_INLINE Vector hardsigmoid(Vector x) {
  const Vector ramp = relu(x + 3);
  return (ramp > 6 ? splat(6) : ramp) / 6;
}
WICK_INLINE Vector hardswish(Vector x) { return x * hardsigmoid(x); }

/// With `e = exp(x)` and `n = e (e + 2)`, `tanh(log(1 + e))` is `n / (n + 2)`, which is 1 long before `n` overflows.
WICK_INLINE Vector mish(Vector x) {
  const Vector e = exp(x > 20 ? splat(20) : x);
  const Vector n = e * (e + 2);
  return x * (n / (n + 2));
}

using kernels::clamp;

WICK_INLINE Vector clamp(Vector x, Vector low, Vector high, Vector /*unused*/) {
  // A comparison with NaN is false, so `x` stays NaN. The bounds' own tests leave the loop.
  const Vector raised = x < low ? low : x;
  return keep_nan(low, keep_nan(high, raised > high ? high : raised));
}

WICK_INLINE Vector hardtanh(Vector x, Vector low, Vector high, Vector unused) { return clamp(x, low, high, unused); }
WICK_INLINE Vector leaky_relu(Vector x, Vector slope, Vector /*unused*/, Vector /*unused*/) { return prelu(x, slope); }

WICK_INLINE Vector elu(Vector x, Vector alpha, Vector scale, Vector input_scale) {
  return x > 0 ? x * scale : expm1(x * input_scale) * (alpha * scale);
}

WICK_INLINE Vector softplus(Vector x, Vector beta, Vector threshold, Vector /*unused*/) {
  const Vector scaled = x * beta;
  return scaled > threshold ? x : (relu(scaled) + log_near_one(exp(neg(abs(scaled))), Vector{})) / beta;
}

template <Vector (*Function)(Vector, Vector, Vector, Vector)>
void tuned_row(const void* input, void* output, i64 count, const Settings& settings) {
  const auto* x = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  const Vector a = splat(static_cast<float>(settings[0]));
  const Vector b = splat(static_cast<float>(settings[1]));
  const Vector c = splat(static_cast<float>(settings[2]));
  for (; count >= lanes; count -= lanes, x += lanes, y += lanes) store(y, Function(load(x), a, b, c));
  if (count > 0) store_tail(y, Function(load_tail(x, count), a, b, c), count);
}

constexpr TunedRow find_tuned(Op op) {
  switch (op) {
    case Op::hardtanh:
    case Op::clamp: return tuned_row<clamp>;
    case Op::leaky_relu: return tuned_row<leaky_relu>;
    case Op::elu: return tuned_row<elu>;
    case Op::softplus: return tuned_row<softplus>;
    default: return nullptr;
  }
}
