// The vector type, and the simplest operations on it. A file in `targets` includes this inside its namespace, after it
// has defined `lanes`.
//
// An operation that is a template is a default. A target replaces it by declaring a plain function of the same
// signature, which overload resolution prefers. A default that suits only four lanes says so, and a wider target that
// does not replace it fails to compile.

using Vector [[gnu::vector_size(4 * lanes)]] = float;
using Integers [[gnu::vector_size(4 * lanes)]] = int;
using UnsignedIntegers [[gnu::vector_size(4 * lanes)]] = unsigned;
using Halfwords [[gnu::vector_size(4 * lanes)]] = short;
using Quad [[gnu::vector_size(16)]] = float;

/// A register holds half as many doubles. What is written for a type `V` serves both `Vector` and `Doubles`.
using Doubles [[gnu::vector_size(4 * lanes)]] = double;
using DoubleBits [[gnu::vector_size(4 * lanes)]] = std::uint64_t;

template <class V>
using Real = std::conditional_t<std::is_same_v<V, Doubles>, double, float>;

/// A sum of this size has no bits below the point, so its lowest bits are the whole number nearest to the other term.
template <class V>
inline constexpr Real<V> rounder = 1.5F / std::numeric_limits<Real<V>>::epsilon();

/// With this one, they are that number as a biased exponent.
template <class V>
inline constexpr Real<V> exponent_rounder = rounder<V> + (std::numeric_limits<Real<V>>::max_exponent - 1);

/// `scale * 2^rest`, where the scale is a whole power of two and the rest is from -1/2 to 1/2.
struct SplitPower {
  Vector scale;
  Vector rest;
};

WICK_INLINE Vector splat(float x) { return x - Vector{}; }
WICK_INLINE Integers bits_of(Vector x) { return __builtin_bit_cast(Integers, x); }
WICK_INLINE Vector from_bits(Integers bits) { return __builtin_bit_cast(Vector, bits); }

WICK_INLINE Integers wrapping_add(Integers a, Integers b) {
  return __builtin_bit_cast(Integers,
                            __builtin_bit_cast(UnsignedIntegers, a) + __builtin_bit_cast(UnsignedIntegers, b));
}

WICK_INLINE DoubleBits double_bits(Doubles x) { return __builtin_bit_cast(DoubleBits, x); }
WICK_INLINE Doubles from_double_bits(DoubleBits bits) { return __builtin_bit_cast(Doubles, bits); }

template <class V>
WICK_INLINE V filled(double x) {
  return static_cast<Real<V>>(x) - V{};
}

/// The bytes at `from`, which need no alignment.
template <class T>
WICK_INLINE T load_as(const void* from) {
  T x;
  __builtin_memcpy(&x, from, sizeof x);
  return x;
}

WICK_INLINE Integers lane_numbers() {
  static constexpr int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  static_assert(lanes <= std::ssize(numbers));
  return load_as<Integers>(numbers);
}

template <i64 = lanes>
WICK_INLINE Vector load(const float* from) {
  return load_as<Vector>(from);
}

template <i64 = lanes>
WICK_INLINE void store(float* to, Vector x) {
  __builtin_memcpy(to, &x, sizeof x);
}

/// `a * b + c`. A target with a fused multiply-add names its builtin, which fuses even under -ffp-contract=off.
template <class V>
WICK_INLINE V multiply_add(V a, V b, V c) {
  return a * b + c;
}

template <class V>
WICK_INLINE V sqrt(V x) {
#if __has_builtin(__builtin_elementwise_sqrt)
  return __builtin_elementwise_sqrt(x);
#elif defined(__SSE2__)
  if constexpr (std::is_same_v<V, Doubles>) return __builtin_ia32_sqrtpd(x);
  else return __builtin_ia32_sqrtps(x);
#else
#pragma GCC unroll 16
  for (std::size_t lane = 0; lane < sizeof x / sizeof x[0]; ++lane) x[lane] = std::sqrt(x[lane]);
  return x;
#endif
}

// Both give NaN for an `x` of NaN, and for a bound of NaN too if the target's `bounds_may_be_nan`. With a constant
// bound, g++ makes a comparison and a blend of these defaults.

template <i64 = lanes>
WICK_INLINE Vector at_least(Vector x, Vector low) {
  return low > x ? low : x;
}

template <i64 = lanes>
WICK_INLINE Vector at_most(Vector x, Vector high) {
  return high < x ? high : x;
}
