// The vector type, and the few operations that differ between instruction sets. No other file names a builtin of one.

inline constexpr i64 lanes = WICK_X86_BITS > 128 ? WICK_X86_BITS / 32 : 4;
#if WICK_X86_BITS == 512 || defined(WICK_USES_NEON)
inline constexpr int registers = 32;
#else
inline constexpr int registers = 16;
#endif

using Vector [[gnu::vector_size(4 * lanes)]] = float;
using Integers [[gnu::vector_size(4 * lanes)]] = int;
using Quad [[gnu::vector_size(16)]] = float;
using Octet [[gnu::vector_size(32)]] = float;

#if WICK_X86_BITS == 512
/// The mask of those builtins for which the compilers disagree on its sign.
#ifdef __clang__
inline constexpr unsigned short all_lanes = 0xffff;
#else
inline constexpr short all_lanes = -1;
#endif
#endif

WICK_INLINE Vector splat(float x) { return x - Vector{}; }
WICK_INLINE Integers bits_of(Vector x) { return __builtin_bit_cast(Integers, x); }
WICK_INLINE Vector from_bits(Integers bits) { return __builtin_bit_cast(Vector, bits); }

WICK_INLINE Integers lane_numbers() {
  static constexpr int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  Integers result;
  __builtin_memcpy(&result, numbers, sizeof result);
  return result;
}

/// The first `count` lanes of `x`, and the rest of `other`.
WICK_INLINE Vector first_lanes(Vector x, i64 count, Vector other) {
  return lane_numbers() < static_cast<int>(count) ? x : other;
}

#ifdef WICK_USES_NEON
// g++ takes a copy of 16 bytes for one of an integer, and may then keep the vector in general registers or in memory.
WICK_INLINE Vector load(const float* from) { return vld1q_f32(from); }
WICK_INLINE void store(float* to, Vector x) { vst1q_f32(to, x); }
#else
WICK_INLINE Vector load(const float* from) {
  Vector x;
  __builtin_memcpy(&x, from, sizeof x);
  return x;
}

WICK_INLINE void store(float* to, Vector x) { __builtin_memcpy(to, &x, sizeof x); }
#endif

/// `splat(from[lane])`, for a constant lane. NEON multiplies by any lane of a register, so there it reads the whole
/// vector at `from`, which then serves them all.
WICK_INLINE Vector splat_lane(const float* from, int lane) {
#ifdef WICK_USES_NEON
  Vector all = load(from);
  asm("" : "+w"(all));  // Or g++ loads each lane by itself after all.
  return splat(all[lane]);
#else
  return splat(from[lane]);
#endif
}

/// Loads 1 to `lanes` floats and touches no memory after them. The other lanes are zero.
WICK_INLINE Vector load(const float* from, i64 count) {
#if WICK_X86_BITS == 512
  return __builtin_ia32_loadups512_mask(from, Vector{}, static_cast<unsigned short>((1U << count) - 1));
#elif WICK_X86_BITS == 256
  return __builtin_ia32_maskloadps256(reinterpret_cast<const Vector*>(from), lane_numbers() < static_cast<int>(count));
#else
  if (count == lanes) return load(from);
  return Vector{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
}

/// Stores 1 to `lanes` floats.
WICK_INLINE void store(float* to, Vector x, i64 count) {
#if WICK_X86_BITS == 512
  __builtin_ia32_storeups512_mask(to, x, static_cast<unsigned short>((1U << count) - 1));
#else
  if (count == lanes) return store(to, x);
#if WICK_X86_BITS == 256
  __builtin_ia32_maskstoreps256(reinterpret_cast<Vector*>(to), lane_numbers() < static_cast<int>(count), x);
#else
  to[0] = x[0];
  if (count > 1) to[1] = x[1];
  if (count > 2) to[2] = x[2];
#endif
#endif
}

/// A whole vector, or the `left` floats that remain if they are fewer. A predicted branch costs less than a mask.
WICK_INLINE Vector load_up_to(const float* from, i64 left) { return left >= lanes ? load(from) : load(from, left); }

WICK_INLINE void store_up_to(float* to, Vector x, i64 left) {
  if (left >= lanes) store(to, x);
  else store(to, x, left);
}

// The next operator reads a short result at once, and a masked store cannot hand its value straight to a load. So
// these two use plain moves for the commonest short lengths.

WICK_INLINE Vector load_tail(const float* from, i64 count) {
#if WICK_X86_BITS == 512
  if (count == 8) {
    Octet half;
    __builtin_memcpy(&half, from, sizeof half);
    return __builtin_shufflevector(half, Octet{}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  }
#endif
  return count == 1 ? Vector{from[0]} : load(from, count);
}

WICK_INLINE void store_tail(float* to, Vector x, i64 count) {
#if WICK_X86_BITS == 512
  if (count == 8) {
    const Octet half = __builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7);
    __builtin_memcpy(to, &half, sizeof half);
    return;
  }
#endif
  if (count == 1) to[0] = x[0];
  else store(to, x, count);
}

/// `load_up_to` and `store_up_to` for a routine that is waiting for the one before.
WICK_INLINE Vector load_units(const float* from, i64 left) {
  return left >= lanes ? load(from) : load_tail(from, left);
}

WICK_INLINE void store_units(float* to, Vector x, i64 left) {
  if (left >= lanes) store(to, x);
  else store_tail(to, x, left);
}

/// One bit for each lane, which is set unless the lane is zero.
WICK_INLINE unsigned nonzero_lanes(Vector x) {
#if WICK_X86_BITS == 512
  constexpr int differs = 4;
  constexpr int current_rounding = 4;
  return __builtin_ia32_cmpps512_mask(x, Vector{}, differs, 0xffff, current_rounding);
#elif WICK_X86_BITS == 256
  return static_cast<unsigned>(__builtin_ia32_movmskps256(from_bits(x != 0)));
#elif defined(WICK_USES_NEON)
  return static_cast<unsigned>(vaddvq_s32((x != 0) & Integers{1, 2, 4, 8}));
#else
  const Integers bits = (x != 0) & Integers{1, 2, 4, 8};
  return static_cast<unsigned>(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

/// Loads `lanes` bytes, one into each lane.
WICK_INLINE Integers load_bytes(const std::uint8_t* from) {
#ifdef WICK_USES_NEON
  std::uint32_t bytes = 0;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(bytes))))));
#else
  // g++ converts lane by lane unless the width changes by one step at a time.
  using Bytes [[gnu::vector_size(lanes)]] = std::uint8_t;
  using Halves [[gnu::vector_size(2 * lanes)]] = std::uint16_t;
  Bytes bytes;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return __builtin_convertvector(__builtin_convertvector(bytes, Halves), Integers);
#endif
}

/// The same for bytes with a sign.
WICK_INLINE Integers load_signed_bytes(const std::uint8_t* from) {
#if WICK_X86_BITS == 512 && !defined(__clang__)
  using Chars [[gnu::vector_size(16)]] = char;
  Chars bytes;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return __builtin_ia32_pmovsxbd512_mask(bytes, Integers{}, -1);
#elif WICK_X86_BITS == 256 && !defined(__clang__)
  using Chars [[gnu::vector_size(16)]] = char;
  using Pair [[gnu::vector_size(16)]] = long long;
  long long bytes = 0;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return __builtin_ia32_pmovsxbd256(__builtin_bit_cast(Chars, Pair{bytes, 0}));
#elif defined(WICK_USES_NEON)
  std::uint32_t bytes = 0;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(vdup_n_u32(bytes)))));
#elif defined(__clang__)
  using Bytes [[gnu::vector_size(lanes)]] = std::int8_t;
  Bytes bytes;
  __builtin_memcpy(&bytes, from, sizeof bytes);
  return __builtin_convertvector(bytes, Integers);
#else
  return (load_bytes(from) ^ 0x80) - 0x80;
#endif
}

/// Loads `lanes` unsigned 16-bit words, one into each lane.
WICK_INLINE Integers load_words(const std::uint8_t* from) {
  using Words [[gnu::vector_size(2 * lanes)]] = short;
  Words words;
  __builtin_memcpy(&words, from, sizeof words);
#if WICK_X86_BITS == 512 && !defined(__clang__)
  return __builtin_ia32_pmovzxwd512_mask(words, Integers{}, -1);
#elif WICK_X86_BITS == 256 && !defined(__clang__)
  return __builtin_ia32_pmovzxwd256(words);
#elif defined(WICK_USES_NEON)
  return vreinterpretq_s32_u32(vmovl_u16(vreinterpret_u16_s16(words)));
#else
  return __builtin_convertvector(words, Integers) & 0xffff;
#endif
}

/// Loads `lanes` IEEE binary16 numbers.
WICK_INLINE Vector load_halves(const std::uint8_t* from) {
#if WICK_X86_BITS >= 256 && defined(__clang__)
  using Halves [[gnu::vector_size(2 * lanes)]] = __fp16;
  Halves halves;
  __builtin_memcpy(&halves, from, sizeof halves);
  return __builtin_convertvector(halves, Vector);
#elif WICK_X86_BITS >= 256
  using Words [[gnu::vector_size(2 * lanes)]] = short;
  Words words;
  __builtin_memcpy(&words, from, sizeof words);
#if WICK_X86_BITS == 512
  constexpr int current_rounding = 4;
  return __builtin_ia32_vcvtph2ps512_mask(words, Vector{}, all_lanes, current_rounding);
#else
  return __builtin_ia32_vcvtph2ps256(words);
#endif
#elif defined(WICK_USES_NEON)
  return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
#else
  const Integers words = load_words(from);
  const Integers size = words & 0x7fff;
  const Integers normal = ((size << 13) + ((127 - 15) << 23)) | ((size >= 0x7c00) & (0xff << 23));
  const Integers subnormal = bits_of(__builtin_convertvector(size, Vector) * 0x1p-24F);
  return from_bits((size < 0x400 ? subnormal : normal) | (words & 0x8000) << 16);
#endif
}

WICK_INLINE void store_bytes(std::uint8_t* to, Integers x) {
#ifdef WICK_USES_NEON
  const int16x4_t halves = vmovn_s32(x);
  const std::uint32_t bytes = vreinterpret_u32_s8(vmovn_s16(vcombine_s16(halves, halves)))[0];
#else
  using Bytes [[gnu::vector_size(lanes)]] = std::uint8_t;
  using Halves [[gnu::vector_size(2 * lanes)]] = std::uint16_t;
  const Bytes bytes = __builtin_convertvector(__builtin_convertvector(x, Halves), Bytes);
#endif
  __builtin_memcpy(to, &bytes, sizeof bytes);
}

/// Every second lane of `low` and then of `high`.
WICK_INLINE Vector even_lanes(Vector low, Vector high) {
#if WICK_X86_BITS == 512
  return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
#elif WICK_X86_BITS == 256
  return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14);
#else
  return __builtin_shufflevector(low, high, 0, 2, 4, 6);
#endif
}

WICK_INLINE Vector odd_lanes(Vector low, Vector high) {
#if WICK_X86_BITS == 512
  return __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
#elif WICK_X86_BITS == 256
  return __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15);
#else
  return __builtin_shufflevector(low, high, 1, 3, 5, 7);
#endif
}

/// `a * b + c`. The builtins fuse it even under -ffp-contract=off.
WICK_INLINE Vector multiply_add(Vector a, Vector b, Vector c) {
#if WICK_X86_BITS >= 256 && __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#elif WICK_X86_BITS == 512
  constexpr int current_rounding = 4;
  return __builtin_ia32_vfmaddps512_mask(a, b, c, all_lanes, current_rounding);
#elif WICK_X86_BITS == 256
  return __builtin_ia32_vfmaddps256(a, b, c);
#elif defined(WICK_USES_NEON)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

WICK_INLINE Vector sqrt(Vector x) {
#ifdef WICK_USES_NEON
  return vsqrtq_f32(x);
#elif __has_builtin(__builtin_elementwise_sqrt)
  return __builtin_elementwise_sqrt(x);
#elif WICK_X86_BITS == 512
  constexpr int current_rounding = 4;
#ifdef __clang__
  return __builtin_ia32_sqrtps512(x, current_rounding);
#else
  return __builtin_ia32_sqrtps512_mask(x, x, -1, current_rounding);
#endif
#elif WICK_X86_BITS == 256
  return __builtin_ia32_sqrtps256(x);
#elif WICK_X86_BITS == 128
  return __builtin_ia32_sqrtps(x);
#else
  return Vector{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
#endif
}

/// Whether `at_least` and `at_most` give NaN for a bound of NaN, as they always do for an `x` of NaN.
#ifdef WICK_USES_NEON
inline constexpr bool bounds_may_be_nan = true;
#else
inline constexpr bool bounds_may_be_nan = false;
#endif

// g++ makes a comparison and a blend of these two choices when the bound is a constant.

WICK_INLINE Vector at_least(Vector x, Vector low) {
#if WICK_X86_BITS == 512 && !defined(__clang__)
  constexpr int current_rounding = 4;
  return __builtin_ia32_maxps512_mask(low, x, x, -1, current_rounding);
#elif WICK_X86_BITS == 256 && !defined(__clang__)
  return __builtin_ia32_maxps256(low, x);
#elif defined(WICK_USES_NEON)
  return vmaxq_f32(x, low);
#else
  return low > x ? low : x;
#endif
}

WICK_INLINE Vector at_most(Vector x, Vector high) {
#if WICK_X86_BITS == 512 && !defined(__clang__)
  constexpr int current_rounding = 4;
  return __builtin_ia32_minps512_mask(high, x, x, -1, current_rounding);
#elif WICK_X86_BITS == 256 && !defined(__clang__)
  return __builtin_ia32_minps256(high, x);
#elif defined(WICK_USES_NEON)
  return vminq_f32(x, high);
#else
  return high < x ? high : x;
#endif
}

/// `x` clamped to bounds that are not NaN. It stays NaN itself.
WICK_INLINE Vector bounded(Vector x, Vector low, Vector high) { return at_most(at_least(x, low), high); }

/// `scale * 2^rest`, where the scale is a whole power of two and the rest is from -1/2 to 1/2.
struct SplitPower {
  Vector scale;
  Vector rest;
};

/// Splits `2^x`. The scale stops at `2^Highest`, which for 128 is infinite. NaN gives a rest of NaN.
template <int Highest>
WICK_INLINE SplitPower split_power(Vector x) {
#if WICK_X86_BITS == 512
  constexpr int nearest_without_flags = 8;
#ifdef __clang__
  constexpr unsigned short all = 0xffff;
  const Vector rest = __builtin_ia32_reduceps512_mask(x, nearest_without_flags, x, all, nearest_without_flags);
#else
  constexpr short all = -1;
  const Vector rest = __builtin_ia32_reduceps512_mask(x, nearest_without_flags, x, 0xffff);
#endif
  Vector whole = x - rest;
  if constexpr (Highest < 128) whole = at_most(whole, splat(float{Highest}));
  return {__builtin_ia32_scalefps512_mask(splat(1), whole, x, all, nearest_without_flags), rest};
#elif defined(WICK_USES_NEON)
  const Vector within = bounded(x, splat(-126), splat(float{Highest}));
  const Integers exponent = vcvtnq_s32_f32(within);
  const Vector whole = vrndnq_f32(within);
  return {from_bits((exponent + 127) << 23), within - whole};
#else
  // A sum of this size has no bits below the point, so its lowest bits are the rounded exponent with its bias.
  constexpr float rounder = 0x1.8p23F + 127;
  using Words [[gnu::vector_size(4 * lanes)]] = unsigned;
  const Vector within = bounded(x, splat(-126), splat(float{Highest}));
#if WICK_X86_BITS == 256
  // The rest is needed first, and this way it does not wait for the exponent.
  constexpr int nearest_without_flags = 8;
  const Vector whole = __builtin_ia32_roundps256(within, nearest_without_flags);
  const auto rounded = __builtin_bit_cast(Words, whole + rounder);
#else
  const auto rounded = __builtin_bit_cast(Words, within + rounder);
  const auto exponent = __builtin_bit_cast(Integers, rounded - __builtin_bit_cast(unsigned, rounder));
  const auto whole = __builtin_convertvector(exponent, Vector);
#endif
  return {__builtin_bit_cast(Vector, rounded << 23), within - whole};
#endif
}

/// Four partial sums of the lanes.
WICK_INLINE Quad fold(Vector x) {
#if WICK_X86_BITS == 512
  const Octet half = __builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7) +
                     __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15);
  return __builtin_shufflevector(half, half, 0, 1, 2, 3) + __builtin_shufflevector(half, half, 4, 5, 6, 7);
#elif WICK_X86_BITS == 256
  return __builtin_shufflevector(x, x, 0, 1, 2, 3) + __builtin_shufflevector(x, x, 4, 5, 6, 7);
#else
  return x;
#endif
}

WICK_INLINE float total(Vector x) {
#ifdef WICK_USES_NEON
  return vaddvq_f32(x);
#else
  const Quad parts = fold(x);
  return (parts[0] + parts[2]) + (parts[1] + parts[3]);
#endif
}

WICK_INLINE Quad add_pairs(Quad a, Quad b) {
#ifdef WICK_USES_NEON
  return vpaddq_f32(a, b);
#else
  return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
#endif
}

/// The totals of four vectors, for much less than four times the work.
WICK_INLINE Quad totals(const Vector (&x)[4]) {
  return add_pairs(add_pairs(fold(x[0]), fold(x[1])), add_pairs(fold(x[2]), fold(x[3])));
}
