// Functions of vectors, lane by lane. They count on IEEE arithmetic, which families.hpp keeps whatever the compiler's
// floating-point options.

inline constexpr int sign_bit = std::numeric_limits<int>::min();
inline constexpr int infinity_bits = 0x7f800000;

WICK_INLINE Vector neg(Vector x) { return from_bits(bits_of(x) ^ sign_bit); }
WICK_INLINE Vector abs(Vector x) { return from_bits(bits_of(x) & ~sign_bit); }
WICK_INLINE Vector with_sign_of(Vector x, Vector magnitude) {
  return from_bits(bits_of(magnitude) | (bits_of(x) & sign_bit));
}
/// `result`, but NaN wherever `x` is.
WICK_INLINE Vector keep_nan(Vector x, Vector result) { return bits_of(abs(x)) > infinity_bits ? x : result; }

WICK_INLINE Vector add(Vector a, Vector b) { return a + b; }
WICK_INLINE Vector sub(Vector a, Vector b) { return a - b; }
WICK_INLINE Vector mul(Vector a, Vector b) { return a * b; }
WICK_INLINE Vector div(Vector a, Vector b) { return a / b; }
// A comparison with NaN is false, which already keeps a NaN in `x`. A zero keeps its sign too.
WICK_INLINE Vector clamp_min(Vector x, Vector low) { return keep_nan(low, low > x ? low : x); }
WICK_INLINE Vector clamp_max(Vector x, Vector high) { return keep_nan(high, high < x ? high : x); }
// Between 0.0 and -0.0 these may choose either, as PyTorch's do.
WICK_INLINE Vector maximum(Vector a, Vector b) { return bounds_may_be_nan ? at_least(a, b) : clamp_min(a, b); }
WICK_INLINE Vector minimum(Vector a, Vector b) { return bounds_may_be_nan ? at_most(a, b) : clamp_max(a, b); }
WICK_INLINE Vector relu(Vector x) { return x < 0 ? Vector{} : x; }
WICK_INLINE Vector rsqrt(Vector x) { return 1 / sqrt(x); }

template <int Count>
WICK_INLINE Vector polynomial(Vector x, const float (&terms)[Count]) {
  Vector result = splat(terms[Count - 1]);
#pragma GCC unroll 16
  for (int power = Count - 2; power >= 0; --power) result = multiply_add(result, x, splat(terms[power]));
  return result;
}

WICK_INLINE Vector power_of_two(Integers exponent) { return from_bits((exponent + 127) << 23); }

/// Splits `exp(x)` into `2^exponent * (1 + result)`, for `|x|` up to 110.
WICK_INLINE Vector split_exp(Vector x, Integers& exponent) {
  // Conversion rounds towards zero, so the quotient is made positive first.
  exponent = __builtin_convertvector(multiply_add(x, splat(1.44269504F), splat(160.5F)), Integers) - 160;
  const Vector whole = __builtin_convertvector(exponent, Vector);
  // ln 2 in two parts, the first so short that its product is exact.
  const Vector rest = multiply_add(whole, splat(-1.42860682e-6F), multiply_add(whole, splat(-0.693145751953125F), x));
  return multiply_add(rest * rest, polynomial(rest, exp_terms), rest);
}

WICK_INLINE Vector exp(Vector x) {
  // Lanes beyond the limit compute exp(0), since a mask of -inf would otherwise pay for an underflow in each.
  constexpr int limit = std::bit_cast<int>(104.0F);
  const Integers size = bits_of(abs(x));
  Integers exponent;
  const Vector fraction = split_exp(size < limit ? x : Vector{}, exponent) + 1;
  // Two factors reach the subnormal numbers and infinity, which one cannot.
  const Integers half = exponent >> 1;
  const Vector result = fraction * power_of_two(half) * power_of_two(exponent - half);
  const Vector beyond = x < 0 ? Vector{} : x + from_bits(Integers{} + infinity_bits);
  return size < limit ? result : beyond;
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
  // Adding this rounds to a whole number, and leaves the biased exponent in the lowest bits.
  constexpr float rounder = 0x1.8p23F + 127;
  const Vector shifted = multiply_add(size, splat(2.88539008F), splat(rounder));
  const Vector scale = from_bits(bits_of(shifted) << 23);
  // One part of ln 2 is enough, since the result flattens faster than the error grows.
  const Vector rest = multiply_add(shifted - rounder, splat(-0.346573590F), size);
  const Vector square = rest * rest;
  const Vector upper = multiply_add(doubled_exp_terms<4>(rest), square, doubled_exp_terms<2>(rest));
  const Vector fraction = multiply_add(multiply_add(upper, square, doubled_exp_terms<0>(rest)), square, rest);
  const Vector t = multiply_add(fraction, scale, multiply_add(scale, splat(0.5F), splat(-0.5F)));
  return with_sign_of(x, t / (t + 1));
}

WICK_INLINE Vector sigmoid(Vector x) {
  const Vector small = exp(neg(abs(x)));
  return (x < 0 ? small : splat(1)) / (small + 1);
}

WICK_INLINE Vector silu(Vector x) { return x * sigmoid(x); }

/// `exp(x) * 2^Boost` for `x <= 0`, in much less work than `exp`. It is zero for NaN, and instead of most subnormal
/// numbers.
template <int Boost>
WICK_INLINE Vector exp_below_one(Vector x) {
  // Here the boosted exponent is -127, whose bits are those of zero.
  constexpr float lowest = -(127 + Boost) * 0.693147181F;
  Integers exponent;
  const Vector fraction = split_exp(x > lowest ? x : splat(lowest), exponent);
  const Vector scale = power_of_two(exponent + Boost);
  return multiply_add(fraction, scale, scale);
}

/// `factor * erfc(x)` for `x >= 0`. The caller can often round `-x * x` better than this function could.
WICK_INLINE Vector erfc(Vector x, Vector minus_square, float factor) {
  const Vector t = 2 / (x + 2);
  return t * (factor * 0x1p-24F) * polynomial(t - 0.5F, erfc_terms) * exp_below_one<24>(minus_square);
}

WICK_INLINE Vector erf(Vector x) {
  const Vector square = x * x;
  return square < 1 ? x * polynomial(square, erf_terms) : with_sign_of(x, 1 - erfc(abs(x), neg(square), 1));
}

/// Through `erfc`, because `1 + erf` cancels for negative arguments.
WICK_INLINE Vector gelu(Vector x) {
  const Vector tail = erfc(abs(x) * 0.707106781F, -0.5F * x * x, 0.5F);
  return x * (x < 0 ? tail : 1 - tail);
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2u)`.
WICK_INLINE Vector gelu_tanh(Vector x) {
  return x * sigmoid(x * multiply_add(x * x, splat(0.0713548163F), splat(1.59576912F)));
}

WICK_INLINE Vector expm1(Vector x) {
  // Beyond these the result is -1 or infinite.
  const Vector raised = x > -20 ? x : splat(-20);
  Integers exponent;
  const Vector fraction = split_exp(raised < 89 ? raised : splat(89), exponent);
  // Half of the result, because 2^128 is not a float. Halving a tiny fraction would lose its last bit.
  const Vector scale = power_of_two(exponent - 1);
  const Vector result = exponent == 0 ? fraction : 2 * multiply_add(fraction, scale, scale - 0.5F);
  // The series turns -0.0 into 0.0.
  return keep_nan(x, with_sign_of(x, result));
}

/// `log(1 + t) + tiny` for `t` from -1/2 to 1. The logarithm is `2 atanh(r / 2)`, where `r = t / (1 + t / 2)`.
WICK_INLINE Vector log_near_one(Vector t, Vector tiny) {
  const Vector half = 0.5F * t;
  const Vector r = t / (half + 1);
  const Vector square = r * r;
  // The first term, `r`, is written as `t - r * half`, so that only a correction bears the division's error.
  return t + multiply_add(r, multiply_add(square, polynomial(square, log_terms), neg(half)), tiny);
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
      multiply_add(whole, splat(0.693145751953125F), log_near_one(fraction - 1, whole * 1.42860682e-6F));
  const Vector infinity = from_bits(Integers{} + infinity_bits);
  const Vector undefined = from_bits(Integers{} + (infinity_bits | 1 << 22));
  return x > 0 ? (bits < infinity_bits ? result : x) : x == 0 ? neg(infinity) : undefined;
}

/// The sine of `x` plus `Quarters` quarter turns, for `Quarters` of 0 or 1.
template <int Quarters>
WICK_INLINE Vector sine(Vector x) {
  using Doubles [[gnu::vector_size(8 * lanes)]] = double;
  constexpr int limit = std::bit_cast<int>(0x1p17F);
  const Integers is_near = bits_of(abs(x)) < limit;
  const Vector size = is_near ? abs(x) : Vector{};
  const Integers turns = __builtin_convertvector(multiply_add(size, splat(0.636619772F), splat(0.5F)), Integers);
  // By way of floats, which is exact here: g++ 12 at -O0 crashes on widening AVX-512 integers to doubles.
  const Doubles whole = __builtin_convertvector(__builtin_convertvector(turns, Vector), Doubles);
  // π/2 in two parts, the first so short that its product is exact.
  const Doubles reduced =
      __builtin_convertvector(size, Doubles) - whole * 0x1.921fb544p0 - whole * 6.077100506506192e-11;
  const Vector rest = __builtin_convertvector(reduced, Vector);
  const Vector square = rest * rest;
  const Integers quadrant = turns + Quarters;
  Vector result = (quadrant & 1) == 0 ? multiply_add(rest * square, polynomial(square, sin_terms), rest)
                                      : multiply_add(square, polynomial(square, cos_terms), splat(1));
  result = (quadrant & 2) == 0 ? result : neg(result);
  if constexpr (Quarters == 0) result = from_bits(bits_of(result) ^ (bits_of(x) & sign_bit));
  if (total(is_near ? Vector{} : splat(1)) == 0) return result;
  // Larger angles need hundreds of digits of π, which the C library has.
  for (int lane = 0; lane < lanes; ++lane) {
    const double angle = x[lane];
    if (is_near[lane] == 0)
      result[lane] = static_cast<float>(Quarters == 0 ? __builtin_sin(angle) : __builtin_cos(angle));
  }
  return result;
}

WICK_INLINE Vector sin(Vector x) { return sine<0>(x); }
WICK_INLINE Vector cos(Vector x) { return sine<1>(x); }
