// The elementary functions of f64 vectors, lane by lane. The rarer ones serve f32 too, whose result is then rounded
// correctly almost everywhere.
//
// The operators for which `is_partial` holds give NaN wherever their formula does not hold, such as for a huge angle.
// The row then asks the C library about those lanes.

/// A sum of this size has no bits below the point, so its lowest bits are the whole number nearest to the other term.
inline constexpr double rounder_f64 = 0x1.8p52;

/// Each constant is in parts, of which the first is so short that its product with an exponent is exact.
inline constexpr double ln2_high = 0x1.62e42feep-1;
inline constexpr double ln2_low = 0x1.a39ef35793c76p-33;

template <class V>
WICK_INLINE V undefined() {
  return filled<V>(__builtin_nan(""));
}

/// Of a whole number that is a normal exponent.
WICK_INLINE Doubles two_to_the(Doubles whole) {
  return from_double_bits(double_bits(whole + (rounder_f64 + 1023)) << 52);
}

/// `exp(rest) - 1` for a `rest` of at most half of ln 2.
template <class V>
WICK_INLINE V expm1_near_zero(V rest) {
  return multiply_add(rest * rest, polynomial(rest, terms_for<V>(exp_terms, exp_terms_f64)), rest);
}

/// `2^whole * (1 + fraction)` where `|x|` is below `limit`, and otherwise what a power of `x` tends to. Two factors
/// reach the subnormal numbers and infinity, which one cannot.
template <class V>
WICK_INLINE V join_power(V x, Real<V> limit, V whole, V fraction) {
  constexpr Real<V> rounder = all_whole<V> * 1.5F;
  const V half = (whole * 0.5F + rounder) - rounder;
  const V result = (fraction + 1) * two_to_the(half) * two_to_the(whole - half);
  return abs(x) < limit ? result : x < 0 ? V{} : x + std::numeric_limits<Real<V>>::infinity();
}

template <class V>
WICK_INLINE V exp2(V x) {
  constexpr Real<V> limit = std::numeric_limits<Real<V>>::max_exponent + 60;
  constexpr Real<V> rounder = all_whole<V> * 1.5F;
  const V near = abs(x) < limit ? x : V{};
  const V whole = (near + rounder) - rounder;
  return join_power(x, limit, whole, expm1_near_zero((near - whole) * std::numbers::ln2_v<Real<V>>));
}

/// Splits `exp(x)` into `2^whole * (1 + result)`.
template <std::same_as<Doubles> V>
WICK_INLINE V split_exp(V x, V& whole) {
  whole = multiply_add(x, filled<V>(std::numbers::log2e), filled<V>(rounder_f64)) - rounder_f64;
  return expm1_near_zero(multiply_add(whole, filled<V>(-ln2_low), multiply_add(whole, filled<V>(-ln2_high), x)));
}

template <std::same_as<Doubles> V>
WICK_INLINE V exp(V x) {
  V whole;
  const V fraction = split_exp(abs(x) < 746 ? x : V{}, whole);
  return join_power(x, 746, whole, fraction);
}

template <std::same_as<Doubles> V>
WICK_INLINE V expm1(V x) {
  V whole;
  const V fraction = split_exp(x < -40 ? filled<V>(-40) : x > 710 ? filled<V>(710) : x, whole);
  const V scale = two_to_the(whole - 1);
  return with_sign_of(x, whole == 0 ? fraction : 2 * multiply_add(fraction, scale, scale - 0.5));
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
  return multiply_add(whole, filled<V>(ln2_high),
                      log_near_one(fraction, multiply_add(whole, filled<V>(ln2_low), tiny)));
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
  const V shifted = multiply_add(size, filled<V>(2 / std::numbers::pi), filled<V>(rounder_f64));
  const V turns = shifted - rounder_f64;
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
  const V whole = quotient < 0x1p26 ? (quotient + rounder_f64) - rounder_f64 : undefined<V>();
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
  V sum = whole * ln2_high;
  V error = whole * ln2_low + r_low + series;
  add_exactly(sum, error, r_high);
  const V log_high = upper_half(sum + error);
  const V high = upper_half(exponent) * log_high;
  const V low = (exponent - upper_half(exponent)) * log_high + exponent * ((sum - log_high) + error);

  const V twos = multiply_add(high, filled<V>(std::numbers::log2e), filled<V>(rounder_f64)) - rounder_f64;
  const V rest = (high - twos * ln2_high) + (low - twos * ln2_low);
  V power = filled<V>(1);
  V tail = multiply_add(rest * rest, polynomial(rest, exp_terms_f64), low - twos * ln2_low);
  add_exactly(power, tail, high - twos * ln2_high);
  // A large exponent would magnify the error of the series.
  const V size = abs(high) + abs(exponent * series) * 4000 < 700 ? (power + tail) * two_to_the(twos) : undefined<V>();
  const V parity = abs(exponent - 2 * round(exponent / 2));
  const V of_negative = parity == 0 ? size : parity == 1 ? neg(size) : undefined<V>();
  return exponent == 2 ? base * base : base < 0 ? of_negative : size;
}
