// Arithmetic on vectors of either floating type, lane by lane. This and the functions that build on it count on IEEE
// arithmetic, which families.hpp keeps whatever the compiler's floating-point options.

inline constexpr int sign_bit = std::numeric_limits<int>::min();
inline constexpr int infinity_bits = 0x7f800000;

/// The sign bit of each lane of a `V`.
template <class V>
WICK_INLINE Integers signs() {
  if constexpr (std::is_same_v<V, Doubles>) return __builtin_bit_cast(Integers, DoubleBits{} + (1ULL << 63));
  else return Integers{} + sign_bit;
}

template <class V>
WICK_INLINE V neg(V x) {
  return __builtin_bit_cast(V, __builtin_bit_cast(Integers, x) ^ signs<V>());
}

template <class V>
WICK_INLINE V abs(V x) {
  return __builtin_bit_cast(V, __builtin_bit_cast(Integers, x) & ~signs<V>());
}

/// Negates `y` where the sign bit of `x` is set.
template <class V>
WICK_INLINE V times_sign_of(V x, V y) {
  return __builtin_bit_cast(V, __builtin_bit_cast(Integers, y) ^ (__builtin_bit_cast(Integers, x) & signs<V>()));
}

template <class V>
WICK_INLINE V with_sign_of(V x, V magnitude) {
  return __builtin_bit_cast(V,
                            __builtin_bit_cast(Integers, magnitude) | (__builtin_bit_cast(Integers, x) & signs<V>()));
}

/// `result`, but NaN wherever `x` is.
WICK_INLINE Vector keep_nan(Vector x, Vector result) { return bits_of(abs(x)) > infinity_bits ? x : result; }
WICK_INLINE Doubles keep_nan(Doubles x, Doubles result) {
  // SSE2 cannot compare integers of this size.
  if constexpr (compares_nan) return x >= -__builtin_inf() ? result : x;
  else return double_bits(abs(x)) > 0x7ffULL << 52 ? x : result;
}

// clang-format off
template <class V> WICK_INLINE V add(V a, V b) { return a + b; }
template <class V> WICK_INLINE V sub(V a, V b) { return a - b; }
template <class V> WICK_INLINE V mul(V a, V b) { return a * b; }
template <class V> WICK_INLINE V div(V a, V b) { return a / b; }
template <class V> WICK_INLINE V rsqrt(V x) { return 1 / sqrt(x); }
template <class V> WICK_INLINE V relu(V x) { return x < 0 ? V{} : x; }
template <class V> WICK_INLINE V sign(V x) { return x > 0 ? filled<V>(1) : x < 0 ? filled<V>(-1) : V{}; }

// A comparison with NaN is false, which already keeps a NaN in `x`. A zero keeps its sign too.
template <class V> WICK_INLINE V clamp_min(V x, V low) { return keep_nan(low, low > x ? low : x); }
template <class V> WICK_INLINE V clamp_max(V x, V high) { return keep_nan(high, high < x ? high : x); }
// clang-format on

// Between 0.0 and -0.0 these may choose either, as PyTorch's do.
template <class V>
WICK_INLINE V maximum(V a, V b) {
  if constexpr (bounds_may_be_nan && std::is_same_v<V, Vector>) return at_least(a, b);
  else return clamp_min(a, b);
}

template <class V>
WICK_INLINE V minimum(V a, V b) {
  if constexpr (bounds_may_be_nan && std::is_same_v<V, Vector>) return at_most(a, b);
  else return clamp_max(a, b);
}

/// From this size on, every number of the type is whole. So adding it rounds a smaller one.
template <class V>
inline constexpr Real<V> all_whole = 1 / std::numeric_limits<Real<V>>::epsilon();

template <class V>
WICK_INLINE V round(V x) {
  const V size = abs(x);
  return size < all_whole<V> ? with_sign_of(x, (size + all_whole<V>)-all_whole<V>) : x;
}

template <class V>
WICK_INLINE V floor(V x) {
  const V nearest = round(x);
  return nearest > x ? nearest - 1 : nearest;
}

// clang-format off
template <class V> WICK_INLINE V ceil(V x) { return neg(floor(neg(x))); }
template <class V> WICK_INLINE V trunc(V x) { return with_sign_of(x, floor(abs(x))); }
// clang-format on

/// Of every `Step`th term from `First` on. A long one is two shorter chains, which the CPU works on at once.
template <int First = 0, int Step = 1, class V, class Terms>
WICK_INLINE V polynomial(V x, const Terms& terms) {
  constexpr int count = sizeof terms / sizeof terms[0];
  if constexpr (Step == 1 && count > 10) {
    return multiply_add(polynomial<1, 2>(x * x, terms), x, polynomial<0, 2>(x * x, terms));
  } else {
    constexpr int last = count - 1 - (count - 1 - First) % Step;
    V result = terms[last] - V{};
#pragma GCC unroll 16
    for (int power = last - Step; power >= 0; power -= Step) result = multiply_add(result, x, terms[power] - V{});
    return result;
  }
}

/// Whichever of two tables is for the type of `V`.
template <class V>
constexpr const auto& terms_for(const auto& of_floats, const auto& of_doubles) {
  if constexpr (std::is_same_v<V, Doubles>) return of_doubles;
  else return of_floats;
}

/// `log(1 + t) + tiny` for `t` from -1/2 to 1. The logarithm is `2 atanh(r / 2)`, where `r = t / (1 + t / 2)`.
template <class V>
WICK_INLINE V log_near_one(V t, V tiny) {
  const V half = 0.5F * t;
  const V r = t / (half + 1);
  const V square = r * r;
  const V series = polynomial(square, terms_for<V>(log_terms, log_terms_f64));
  // The first term, `r`, is written as `t - r * half`, so that only a correction bears the division's error.
  return t + multiply_add(r, multiply_add(square, series, neg(half)), tiny);
}
