// The elementary functions of f32 vectors, lane by lane, and the steps that they share with those of f64.

/// ln 2 in two parts, the first so short that its product with an exponent is exact.
template <class V>
inline constexpr Real<V> ln2_high = static_cast<Real<V>>(std::is_same_v<V, Doubles> ? 0x1.62e42feep-1 : 0x1.62e4p-1);
template <class V>
inline constexpr Real<V> ln2_low =
    static_cast<Real<V>>(std::is_same_v<V, Doubles> ? 0x1.a39ef35793c76p-33 : 0x1.7f7d1cp-20);

// Of a whole number that is a normal exponent, or one below those, which gives zero.
WICK_INLINE Vector two_to_the(Vector whole) { return from_bits(bits_of(whole + exponent_rounder<Vector>) << 23); }
WICK_INLINE Doubles two_to_the(Doubles whole) {
  return from_double_bits(double_bits(whole + exponent_rounder<Doubles>) << 52);
}

/// The whole number nearest to `x * factor`.
template <class V>
WICK_INLINE V rounded_product(V x, Real<V> factor) {
  return multiply_add(x, factor - V{}, rounder<V> - V{}) - rounder<V>;
}

/// `x * 2^whole`. Two factors reach the subnormal numbers and infinity, which one cannot.
template <class V>
WICK_INLINE V times_two_to_the(V x, V whole) {
  const V half = rounded_product(whole, 0.5F);
  return x * two_to_the(half) * two_to_the(whole - half);
}

/// `exp(rest) - 1` for a `rest` of at most half of ln 2.
template <class V>
WICK_INLINE V expm1_near_zero(V rest) {
  return multiply_add(rest * rest, polynomial(rest, terms_for<V>(exp_terms, exp_terms_f64)), rest);
}

/// Splits `exp(x)` into `2^whole * (1 + result)`, for `|x|` up to 110 in f32.
template <class V>
WICK_INLINE V split_exp(V x, V& whole) {
  whole = rounded_product(x, std::numbers::log2e_v<Real<V>>);
  return expm1_near_zero(multiply_add(whole, -ln2_low<V> - V{}, multiply_add(whole, -ln2_high<V> - V{}, x)));
}

/// `exp(x) - 1`, for an `x` that has been clamped at the points where the result becomes -1 and infinite.
template <class V>
WICK_INLINE V expm1_of_clamped(V x) {
  V whole;
  const V fraction = split_exp(x, whole);
  // Half of the result, because the last power of two overflows. Halving a tiny fraction would lose its last bit.
  const V scale = two_to_the(whole - 1);
  return whole == 0 ? fraction : 2 * multiply_add(fraction, scale, scale - 0.5F);
}

/// Unlike `join_power`, it compares bits: see `compares_nan`.
WICK_INLINE Vector exp(Vector x) {
  // Lanes beyond the limit compute exp(0), since a mask of -inf would otherwise pay for an underflow in each.
  constexpr int limit = std::bit_cast<int>(104.0F);
  const Integers size = bits_of(abs(x));
  Vector whole;
  const Vector fraction = split_exp(size < limit ? x : Vector{}, whole);
  const Vector beyond = x < 0 ? Vector{} : x + from_bits(Integers{} + infinity_bits);
  return size < limit ? times_two_to_the(fraction + 1, whole) : beyond;
}

/// Two terms of `exp_terms` from `Power` on, rescaled so that the series gives `(exp(2x) - 1 - 2x) / 2x^2`.
template <int Power>
WICK_INLINE Vector doubled_exp_terms(Vector x) {
  return multiply_add(splat(exp_terms[Power + 1] * (4 << Power)), x, splat(exp_terms[Power] * (2 << Power)));
}

/// With `t = (exp(2|x|) - 1) / 2`, which is computed without cancellation, it is `t / (t + 1)`. The longest chain of
/// dependent steps sets the speed even of a loop, so this does without `split_exp`, and NaN simply flows through.
WICK_INLINE Vector tanh(Vector x) {
  const Vector size = abs(x) > 10 ? splat(10) : abs(x);
  const Vector shifted = multiply_add(size, splat(2.88539008F), splat(exponent_rounder<Vector>));
  const Vector scale = from_bits(bits_of(shifted) << 23);
  // One part of ln 2 is enough, since the result flattens faster than the error grows.
  const Vector rest = multiply_add(shifted - exponent_rounder<Vector>, splat(-0.346573590F), size);
  const Vector square = rest * rest;
  const Vector upper = multiply_add(doubled_exp_terms<4>(rest), square, doubled_exp_terms<2>(rest));
  const Vector fraction = multiply_add(multiply_add(upper, square, doubled_exp_terms<0>(rest)), square, rest);
  const Vector t = multiply_add(fraction, scale, multiply_add(scale, splat(0.5F), splat(-0.5F)));
  return with_sign_of(x, t / (t + 1));
}

/// `exp(x) * 2^Boost` for `x <= 0`, in much less work than `exp`. It is zero for NaN, and instead of most subnormal
/// numbers.
template <int Boost>
WICK_INLINE Vector exp_below_one(Vector x) {
  // Here the boosted exponent is -127, whose bits are those of zero.
  constexpr float lowest = -(127 + Boost) * 0.693147181F;
  Vector whole;
  const Vector fraction = split_exp(x > lowest ? x : splat(lowest), whole);
  const Vector scale = two_to_the(Boost == 0 ? whole : whole + splat(Boost));
  return multiply_add(fraction, scale, scale);
}

/// `factor * erfc(x)` for `x >= 0`. The caller can often round `-x * x` better than this function could.
WICK_INLINE Vector erfc(Vector x, Vector minus_square, float factor) {
  const Vector t = 2 / (x + 2);
  return t * (factor * 0x1p-24F) * polynomial(t - 0.5F, erfc_terms) * exp_below_one<24>(minus_square);
}

WICK_INLINE Vector expm1(Vector x) {
  const Vector raised = x > -20 ? x : splat(-20);
  // The series turns -0.0 into 0.0.
  return keep_nan(x, with_sign_of(x, expm1_of_clamped(raised < 89 ? raised : splat(89))));
}

WICK_INLINE Vector log(Vector x) {
  constexpr int root_half = std::bit_cast<int>(0.707106781F);
  const Integers is_subnormal = bits_of(abs(x)) < 1 << 23;
  const Integers bits = bits_of(abs(is_subnormal ? x * 0x1p23F : x));
  // `x` is `2^exponent * fraction`, with a fraction between the roots of a half and of two.
  const Integers exponent = (bits - root_half) >> 23;
  const Vector fraction = from_bits(((bits - root_half) & 0x7fffff) + root_half);
  const Vector whole = __builtin_convertvector(exponent - (is_subnormal & 23), Vector);
  const Vector result =
      multiply_add(whole, splat(ln2_high<Vector>), log_near_one(fraction - 1, whole * ln2_low<Vector>));
  const Vector infinity = from_bits(Integers{} + infinity_bits);
  const Vector undefined = from_bits(Integers{} + (infinity_bits | 1 << 22));
  return x > 0 ? (bits < infinity_bits ? result : x) : x == 0 ? neg(infinity) : undefined;
}

/// The sine of `x` plus `Quarters` quarter turns, for `Quarters` of 0 or 1.
template <int Quarters>
WICK_INLINE Vector sine(Vector x) {
  using Wide [[gnu::vector_size(8 * lanes)]] = double;
  constexpr int limit = std::bit_cast<int>(0x1p17F);
  const Integers is_near = bits_of(abs(x)) < limit;
  const Vector size = is_near ? abs(x) : Vector{};
  const Integers turns = __builtin_convertvector(multiply_add(size, splat(0.636619772F), splat(0.5F)), Integers);
  // By way of floats, which is exact here: g++ 12 at -O0 crashes on widening AVX-512 integers to doubles.
  const Wide whole = __builtin_convertvector(__builtin_convertvector(turns, Vector), Wide);
  // π/2 in two parts, the first so short that its product is exact.
  const Wide reduced = __builtin_convertvector(size, Wide) - whole * 0x1.921fb544p0 - whole * 6.077100506506192e-11;
  const Vector rest = __builtin_convertvector(reduced, Vector);
  const Vector square = rest * rest;
  const Integers quadrant = turns + Quarters;
  Vector result = (quadrant & 1) == 0 ? multiply_add(rest * square, polynomial(square, sin_terms), rest)
                                      : multiply_add(square, polynomial(square, cos_terms), splat(1));
  result = (quadrant & 2) == 0 ? result : neg(result);
  if constexpr (Quarters == 0) result = times_sign_of(x, result);
  if (total(is_near ? Vector{} : splat(1)) == 0) return result;
  // Larger angles need hundreds of digits of π, which the C library has.
  for (int lane = 0; lane < lanes; ++lane) {
    const double angle = x[lane];
    if (is_near[lane] == 0) result[lane] = static_cast<float>(Quarters == 0 ? libm::sin(angle) : libm::cos(angle));
  }
  return result;
}

WICK_INLINE Vector sin(Vector x) { return sine<0>(x); }
WICK_INLINE Vector cos(Vector x) { return sine<1>(x); }
