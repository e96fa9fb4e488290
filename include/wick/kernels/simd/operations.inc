// The operations on vectors that are made of those in vector.inc, or of a target's own. Templates are defaults here
// too.

/// The first `count` lanes of `x`, and the rest of `other`.
WICK_INLINE Vector first_lanes(Vector x, i64 count, Vector other) {
  return lane_numbers() < static_cast<int>(count) ? x : other;
}

/// `load`, for a vector that is used several times. g++ would read it again for each use, across two cache lines.
WICK_INLINE Vector load_once(const float* from) {
  Vector x = load(from);
#if defined(__x86_64__) && !defined(__clang__)
  asm("" : "+v"(x));
#endif
  return x;
}

/// `splat(from[lane])`, for a constant lane. A target may read the whole vector at `from`.
template <i64 = lanes>
WICK_INLINE Vector splat_lane(const float* from, int lane) {
  return splat(from[lane]);
}

/// Loads 1 to `lanes` floats and touches no memory after them. The other lanes are zero.
template <std::same_as<Quad> = Vector>
WICK_INLINE Vector load(const float* from, i64 count) {
  if (count == lanes) return load(from);
  return Vector{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

/// Stores 1 to `lanes` floats.
template <std::same_as<Quad> = Vector>
WICK_INLINE void store(float* to, Vector x, i64 count) {
  if (count == lanes) return store(to, x);
  to[0] = x[0];
  if (count > 1) to[1] = x[1];
  if (count > 2) to[2] = x[2];
}

/// A whole vector, or the `left` floats that remain if they are fewer. A predicted branch costs less than a mask.
WICK_INLINE Vector load_up_to(const float* from, i64 left) { return left >= lanes ? load(from) : load(from, left); }

WICK_INLINE void store_up_to(float* to, Vector x, i64 left) {
  if (left >= lanes) store(to, x);
  else store(to, x, left);
}

template <class Double = double>
WICK_INLINE Doubles load_up_to(const std::type_identity_t<Double>* from, i64 left) {
  if (left >= lanes / 2) return load_as<Doubles>(from);
  if constexpr (lanes == 4) return Doubles{*from};
  else return __builtin_bit_cast(Doubles, load(reinterpret_cast<const float*>(from), 2 * left));
}

template <class Double = double>
WICK_INLINE void store_up_to(std::type_identity_t<Double>* to, Doubles x, i64 left) {
  if (left >= lanes / 2) __builtin_memcpy(to, &x, sizeof x);
  else if constexpr (lanes == 4) *to = x[0];
  else store(reinterpret_cast<float*>(to), __builtin_bit_cast(Vector, x), 2 * left);
}

/// The vector of a floating type, and how many of them it holds.
template <class T>
using VectorOf = decltype(load_up_to(static_cast<const T*>(nullptr), 0));
template <class T>
inline constexpr i64 lanes_of = sizeof(Vector) / sizeof(T);

// The next operator reads a short result at once, and a masked store cannot be forwarded to a load. So these two use
// plain moves for the commonest short lengths.

template <i64 = lanes>
WICK_INLINE Vector load_tail(const float* from, i64 count) {
  return count == 1 ? Vector{from[0]} : load(from, count);
}

template <i64 = lanes>
WICK_INLINE void store_tail(float* to, Vector x, i64 count) {
  if (count == 1) to[0] = x[0];
  else store(to, x, count);
}

/// `load_up_to` and `store_up_to` for a routine that is bound by latency.
WICK_INLINE Vector load_units(const float* from, i64 left) {
  return left >= lanes ? load(from) : load_tail(from, left);
}

WICK_INLINE void store_units(float* to, Vector x, i64 left) {
  if (left >= lanes) store(to, x);
  else store_tail(to, x, left);
}

/// One bit for each lane, which is set unless the lane is zero.
template <std::same_as<Quad> = Vector>
WICK_INLINE unsigned nonzero_lanes(Vector x) {
  const Integers bits = (x != 0) & Integers{1, 2, 4, 8};
  return static_cast<unsigned>(bits[0] | bits[1] | bits[2] | bits[3]);
}

// g++ converts lane by lane unless the width changes by one step at a time.
using Bytes [[gnu::vector_size(lanes)]] = std::uint8_t;
using Words [[gnu::vector_size(2 * lanes)]] = std::uint16_t;

/// Loads `lanes` bytes, one into each lane.
template <i64 = lanes>
WICK_INLINE Integers load_bytes(const std::uint8_t* from) {
  return __builtin_convertvector(__builtin_convertvector(load_as<Bytes>(from), Words), Integers);
}

template <i64 = lanes>
WICK_INLINE void store_bytes(std::uint8_t* to, Integers x) {
  const Bytes bytes = __builtin_convertvector(__builtin_convertvector(x, Words), Bytes);
  __builtin_memcpy(to, &bytes, sizeof bytes);
}

template <i64 = lanes>
WICK_INLINE Integers load_signed_bytes(const std::uint8_t* from) {
#ifdef __clang__
  using SignedBytes [[gnu::vector_size(lanes)]] = std::int8_t;
  return __builtin_convertvector(load_as<SignedBytes>(from), Integers);
#else
  return (load_bytes(from) ^ 0x80) - 0x80;
#endif
}

/// Loads `lanes` unsigned 16-bit words, one into each lane.
template <i64 = lanes>
WICK_INLINE Integers load_words(const std::uint8_t* from) {
  return __builtin_convertvector(load_as<Words>(from), Integers);
}

/// Loads `lanes` IEEE binary16 numbers.
template <i64 = lanes>
WICK_INLINE Vector load_halves(const std::uint8_t* from) {
  const Integers words = load_words(from);
  const Integers size = words & 0x7fff;
  const Integers normal = ((size << 13) + ((127 - 15) << 23)) | ((size >= 0x7c00) & (0xff << 23));
  const Integers subnormal = bits_of(__builtin_convertvector(size, Vector) * 0x1p-24F);
  return from_bits((size < 0x400 ? subnormal : normal) | (words & 0x8000) << 16);
}

/// Adds the two products in each lane, each of which fits in 16 bits.
template <class H>
WICK_INLINE Integers add_pair_products(H a, H b) {
#ifdef __SSE2__
  return __builtin_ia32_pmaddwd128(a, b);
#else
  const auto products = __builtin_bit_cast(UnsignedIntegers, a * b);
  return (__builtin_bit_cast(Integers, products << 16) >> 16) + (__builtin_bit_cast(Integers, products) >> 16);
#endif
}

/// For each byte of `places`, which is below 16, that byte of `table`. The table repeats every 16 bytes.
template <i64 = lanes>
WICK_INLINE Integers look_up(Integers table, Integers places) {
  using AllBytes [[gnu::vector_size(4 * lanes)]] = std::uint8_t;
  auto bytes = __builtin_bit_cast(AllBytes, places);
  for (int at = 0; at < 4 * lanes; ++at) bytes[at] = __builtin_bit_cast(AllBytes, table)[bytes[at]];
  return __builtin_bit_cast(Integers, bytes);
}

/// The lanes `First`, `First + Step`, ... of `low` followed by `high`.
template <int First, int Step, class V, int... Lane>
WICK_INLINE auto pick_lanes(V low, V high, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(low, high, (First + Step * Lane)...);
}

WICK_INLINE Vector even_lanes(Vector low, Vector high) {
  return pick_lanes<0, 2>(low, high, std::make_integer_sequence<int, lanes>{});
}
WICK_INLINE Vector odd_lanes(Vector low, Vector high) {
  return pick_lanes<1, 2>(low, high, std::make_integer_sequence<int, lanes>{});
}

/// One half of the lanes, as doubles.
template <int Half>
WICK_INLINE Doubles widened(Vector x) {
  using Wide [[gnu::vector_size(8 * lanes)]] = double;
  const Wide all = __builtin_convertvector(x, Wide);
  return load_as<Doubles>(reinterpret_cast<const char*>(&all) + Half * sizeof(Doubles));
}

template <int = 0>
WICK_INLINE Vector narrowed(Doubles low, Doubles high) {
  using Floats [[gnu::vector_size(2 * lanes)]] = float;
  return pick_lanes<0, 1>(__builtin_convertvector(low, Floats), __builtin_convertvector(high, Floats),
                          std::make_integer_sequence<int, lanes>{});
}

/// Swaps the lanes whose numbers differ in the bit `Distance`.
template <int Distance, class V, int... Lane>
WICK_INLINE V swap_lanes(V x, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(x, x, (Lane ^ Distance)...);
}

template <int Distance, class V>
WICK_INLINE V swap_lanes(V x) {
  return swap_lanes<Distance>(x, std::make_integer_sequence<int, lanes_of<Real<V>>>{});
}

/// `x` clamped to bounds that are not NaN. It stays NaN itself.
WICK_INLINE Vector bounded(Vector x, Vector low, Vector high) { return at_most(at_least(x, low), high); }

/// Splits `2^x`. The scale stops at `2^highest`, which for 128 is infinite. NaN gives a rest of NaN.
template <i64 = lanes>
WICK_INLINE SplitPower split_power(Vector x, float highest) {
  const Vector within = bounded(x, splat(-126), splat(highest));
  const auto rounded = __builtin_bit_cast(UnsignedIntegers, within + exponent_rounder<Vector>);
  const auto exponent = __builtin_bit_cast(Integers, rounded - __builtin_bit_cast(unsigned, exponent_rounder<Vector>));
  return {__builtin_bit_cast(Vector, rounded << 23), within - __builtin_convertvector(exponent, Vector)};
}

/// Four partial sums of the lanes.
template <class V>
WICK_INLINE Quad fold(V x) {
  constexpr int half = sizeof x / sizeof(float) / 2;
  constexpr std::make_integer_sequence<int, half> half_lanes;
  if constexpr (half == 2) return x;
  else return fold(pick_lanes<0, 1>(x, x, half_lanes) + pick_lanes<half, 1>(x, x, half_lanes));
}

template <i64 = lanes>
WICK_INLINE float total(Vector x) {
  const Quad parts = fold(x);
  return (parts[0] + parts[2]) + (parts[1] + parts[3]);
}

template <i64 = lanes>
WICK_INLINE Quad add_pairs(Quad a, Quad b) {
  return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

/// The totals of four vectors, for much less than four times the work.
WICK_INLINE Quad totals(const Vector (&x)[4]) {
  return add_pairs(add_pairs(fold(x[0]), fold(x[1])), add_pairs(fold(x[2]), fold(x[3])));
}
