// The elementary functions of f64 vectors, lane by lane. The rarer ones serve f32 too, whose result is then rounded
// correctly almost everywhere.
//
// The operators for which `is_partial` holds give NaN wherever their formula does not hold, such as for a huge angle.
// The row then asks the C library about those lanes.

template <class V>
WICK_INLINE V undefined() {
  return filled<V>(__builtin_nan(""));
}

/// `2^whole * (1 + fraction)` where `|x|` is below `limit`, and otherwise what a power of `x` tends to.
template <class V>
WICK_INLINE V join_power(V x, Real<V> limit, V whole, V fraction) {
  const V result = times_two_to_the(fraction + 1, whole);
  return abs(x) < limit ? result : x < 0 ? V{} : x + std::numeric_limits<Real<V>>::infinity();
}

template <class V>
WICK_INLINE V exp2(V x) {
  constexpr Real<V> limit = std::numeric_limits<Real<V>>::max_exponent + 60;
  const V near = abs(x) < limit ? x : V{};
  const V whole = near + rounder<V> - rounder<V>;
  return join_power(x, limit, whole, expm1_near_zero((near - whole) * std::numbers::ln2_v<Real<V>>));
}

template <std::same_as<Doubles> V>
WICK_INLINE V exp(V x) {
  V whole;
  const V fraction = split_exp(abs(x) < 746 ? x : V{}, whole);
  return join_power(x, 746, whole, fraction);
}

template <std::same_as<Doubles> V>
WICK_INLINE V expm1(V x) {
  return with_sign_of(x, expm1_of_clamped(x < -40 ? filled<V>(-40) : x > 710 ? filled<V>(710) : x));
}

template <std::same_as<Doubles> V>
WICK_INLINE V tanh(V x) {
  const V t = expm1(2 * (abs(x) > 20 ? filled<V>(20) : abs(x)));
  return with_sign_of(x, t / (t + 2));
}

template <std::same_as<Doubles> V>
WICK_INLINE V sinh(V x) {
  const V t = expm1(abs(x));
  return with_sign_of(x, 0.5 * (t + t / (t + 1)));
}

template <std::same_as<Doubles> V>
WICK_INLINE V cosh(V x) {
  const V power = exp(abs(x));
  return power < 1e308 ? 0.5 * power + 0.5 / power : undefined<V>();
}

/// `factor * erfc(x)` for `x >= 0`.
template <std::same_as<Doubles> V>
WICK_INLINE V erfc(V x, V minus_square, double factor) {
  const V t = 2 / (x + 2);
  return t * factor * polynomial(t - 0.5, erfc_terms_f64) * exp(minus_square);
}

/// Splits a positive normal number into `2^whole * (1 + result)`, between the roots of a half and of two.
template <std::same_as<Doubles> V>
WICK_INLINE V split_log(V x, V& whole) {
  constexpr auto root_half = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const DoubleBits shifted = double_bits(x) + (std::bit_cast<std::uint64_t>(1.0) - root_half);
  whole = from_double_bits(shifted >> 52 | std::bit_cast<std::uint64_t>(0x1p52)) - (0x1p52 + 1023);
  const V fraction = from_double_bits((shifted & ((1ULL << 52) - 1)) + root_half) - 1;
  return x >= 0x1p-1022 ? fraction + 0 * x : undefined<V>();
}

/// `log(x) + tiny`
template <std::same_as<Doubles> V>
WICK_INLINE V log_plus(V x, V tiny) {
  V whole;
  const V fraction = split_log(x, whole);
  return multiply_add(whole, filled<V>(ln2_high<V>),
                      log_near_one(fraction, multiply_add(whole, filled<V>(ln2_low<V>), tiny)));
}

template <std::same_as<Doubles> V>
WICK_INLINE V log(V x) {
  return log_plus(x, V{});
}

/// The second term is what rounding took from the sum.
template <std::same_as<Doubles> V>
WICK_INLINE V log1p(V x) {
  const V sum = x + 1;
  return with_sign_of(x, log_plus(sum, (x - (sum - 1)) / sum));
}

template <std::same_as<Doubles> V>
WICK_INLINE V log2(V x) {
  V whole;
  const V fraction = split_log(x, whole);
  return multiply_add(log_near_one(fraction, V{}), filled<V>(std::numbers::log2e), whole);
}

template <std::same_as<Doubles> V>
WICK_INLINE V log10(V x) {
  V whole;
  const V fraction = split_log(x, whole);
  const V rest =
      multiply_add(log_near_one(fraction, V{}), filled<V>(std::numbers::log10e), whole * 0x1.f79fef311f12bp-34);
  return multiply_add(whole, filled<V>(0x1.34413508p-2), rest);
}

/// The sine and the cosine of `|x|`.
template <std::same_as<Doubles> V>
WICK_INLINE void sine_and_cosine(V x, V& sine, V& cosine) {
  const V size = abs(x) < 0x1p20 ? abs(x) : undefined<V>();
  const V shifted = multiply_add(size, filled<V>(2 / std::numbers::pi), filled<V>(rounder<V>));
  const V turns = shifted - rounder<V>;
  const V rest = size - turns * 0x1.921fb544p0 - turns * 0x1.0b4611a6p-34 - turns * 0x1.3198a2e037073p-69;
  const V square = rest * rest;
  const V odd = multiply_add(rest * square, polynomial(square, sin_terms_f64), rest);
  const V even = multiply_add(square, polynomial(square, cos_terms_f64), filled<V>(1));
  // Each quarter turn swaps the two, and one of the next two bits of their number says which is negative.
  const DoubleBits quadrant = double_bits(shifted);
  const DoubleBits swap = (double_bits(odd) ^ double_bits(even)) & -(quadrant & 1);
  sine = times_sign_of(from_double_bits(quadrant << 62), from_double_bits(double_bits(odd) ^ swap));
  cosine = times_sign_of(from_double_bits((quadrant + 1) << 62), from_double_bits(double_bits(even) ^ swap));
}

template <std::same_as<Doubles> V>
WICK_INLINE V sin(V x) {
  V sine;
  V cosine;
  sine_and_cosine(x, sine, cosine);
  return times_sign_of(x, sine);
}

template <std::same_as<Doubles> V>
WICK_INLINE V cos(V x) {
  V sine;
  V cosine;
  sine_and_cosine(x, sine, cosine);
  return cosine;
}

template <std::same_as<Doubles> V>
WICK_INLINE V tan(V x) {
  V sine;
  V cosine;
  sine_and_cosine(x, sine, cosine);
  return times_sign_of(x, sine / cosine);
}

/// Reflections bring the point into the first eighth of a turn, and a rotation to within half of that from the axis.
template <std::same_as<Doubles> V>
WICK_INLINE V atan2(V y, V x) {
  constexpr double pi = std::numbers::pi;
  const V rise = abs(y) > abs(x) ? abs(x) : abs(y);
  const V run = abs(y) > abs(x) ? abs(y) : abs(x);
  const V turned = rise > run * (std::numbers::sqrt2 - 1) ? filled<V>(1) : V{};
  const V t = (rise - turned * run) / (run < 1e300 ? run + turned * rise : undefined<V>());
  V angle = turned * (pi / 4) + multiply_add(t * (t * t), polynomial(t * t, atan_terms_f64), t);
  angle = abs(y) > abs(x) ? pi / 2 - angle : angle;
  return with_sign_of(y, x < 0 ? pi - angle : angle);
}

// clang-format off
template <std::same_as<Doubles> V> WICK_INLINE V atan(V x) { return atan2(x, filled<V>(1)); }
template <std::same_as<Doubles> V> WICK_INLINE V asin(V x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
template <std::same_as<Doubles> V> WICK_INLINE V acos(V x) { return atan2(sqrt((1 - x) * (1 + x)), x); }
// clang-format on

/// Adds `x` to `sum`, and what that rounds off to `error`.
template <class V>
WICK_INLINE void add_exactly(V& sum, V& error, V x) {
  const V next = sum + x;
  const V taken = next - sum;
  error += (sum - (next - taken)) + (x - taken);
  sum = next;
}

/// The first 26 bits, so that the product of two such halves is exact.
WICK_INLINE Doubles upper_half(Doubles x) { return from_double_bits(double_bits(x) >> 27 << 27); }

/// It is exact, because a quotient of 26 bits times either half of the divisor is.
template <std::same_as<Doubles> V>
WICK_INLINE V fmod(V a, V b) {
  const V quotient = abs(a / b);
  const V whole = quotient < 0x1p26 ? quotient + rounder<V> - rounder<V> : undefined<V>();
  const V high = upper_half(abs(b));
  const V rest = abs(a) - whole * high - whole * (abs(b) - high);
  return with_sign_of(a, (rest < 0 ? rest + abs(b) : rest) + 0 * abs(rest));
}

template <std::same_as<Vector> V>
WICK_INLINE V fmod(V a, V b) {
  return narrowed(fmod(widened<0>(a), widened<0>(b)), fmod(widened<1>(a), widened<1>(b)));
}

/// 1 where the division that left `rest` rounded up, where Python rounds down.
template <class V>
WICK_INLINE V rounded_up(V rest, V divisor) {
  return times_sign_of(divisor, rest) < 0 ? filled<V>(1) : V{};
}

template <class V>
WICK_INLINE V remainder(V a, V b) {
  const V rest = fmod(a, b);
  return rounded_up(rest, b) > 0 ? rest + b : rest;
}

/// The steps are those of `scalar::floor_divide`.
template <class V>
WICK_INLINE V floor_divide(V a, V b) {
  const V rest = fmod(a, b);
  const V quotient = (a - rest) / b - rounded_up(rest, b);
  const V whole = floor(quotient);
  return quotient == 0 ? times_sign_of(a, times_sign_of(b, V{})) : 2 * (quotient - whole) > 1 ? whole + 1 : whole;
}

/// `exp(exponent * log(base))`, where each step keeps a second part with the digits that the result will need.
template <std::same_as<Doubles> V>
WICK_INLINE V pow(V base, V exponent) {
  V whole;
  const V t = split_log(abs(base), whole);
  const V inverse = 2 / (t + 2);
  const V r = t * inverse;
  const V r_high = upper_half(r);
  const V r_low = ((t - r_high) - 0.5 * r_high * upper_half(t) - 0.5 * r_high * (t - upper_half(t))) * inverse;
  const V series = r * (r * r) * polynomial(r * r, log_terms_f64);
  V sum = whole * ln2_high<V>;
  V error = whole * ln2_low<V> + r_low + series;
  add_exactly(sum, error, r_high);
  const V log_high = upper_half(sum + error);
  const V high = upper_half(exponent) * log_high;
  const V low = (exponent - upper_half(exponent)) * log_high + exponent * ((sum - log_high) + error);

  const V twos = rounded_product(high, std::numbers::log2e);
  const V rest_high = high - twos * ln2_high<V>;
  const V rest_low = low - twos * ln2_low<V>;
  const V rest = rest_high + rest_low;
  V power = filled<V>(1);
  V tail = multiply_add(rest * rest, polynomial(rest, exp_terms_f64), rest_low);
  add_exactly(power, tail, rest_high);
  // A large exponent would magnify the error of the series.
  const V size = abs(high) + abs(exponent * series) * 4000 < 700 ? (power + tail) * two_to_the(twos) : undefined<V>();
  const V parity = abs(exponent - 2 * round(exponent / 2));
  const V of_negative = parity == 0 ? size : parity == 1 ? neg(size) : undefined<V>();
  return exponent == 2 ? base * base : base < 0 ? of_negative : size;
}
