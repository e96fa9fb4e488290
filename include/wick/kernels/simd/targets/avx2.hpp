// Eight lanes, with fused multiply-adds and conversions from f16.
#pragma once

#include <wick/kernels/simd/target.hpp>

#ifdef __x86_64__
#define WICK_AVX2_FEATURES "avx2,fma,f16c"
WICK_BEGIN_TARGET(WICK_AVX2_FEATURES)
namespace wick::detail::kernels::avx2 {

inline constexpr i64 lanes = 8;
inline constexpr int registers = 16;
inline constexpr bool bounds_may_be_nan = false;
#include <wick/kernels/simd/vector.inc>

WICK_INLINE Vector load(const float* from, i64 count) {
  return __builtin_ia32_maskloadps256(reinterpret_cast<const Vector*>(from), lane_numbers() < static_cast<int>(count));
}

WICK_INLINE void store(float* to, Vector x, i64 count) {
  if (count == lanes) return store(to, x);
  __builtin_ia32_maskstoreps256(reinterpret_cast<Vector*>(to), lane_numbers() < static_cast<int>(count), x);
}

WICK_INLINE unsigned nonzero_lanes(Vector x) {
  return static_cast<unsigned>(__builtin_ia32_movmskps256(from_bits(x != 0)));
}

WICK_INLINE Vector multiply_add(Vector a, Vector b, Vector c) {
#if __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddps256(a, b, c);
#endif
}

WICK_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
#if __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddpd256(a, b, c);
#endif
}

#if !__has_builtin(__builtin_elementwise_sqrt)
WICK_INLINE Doubles sqrt(Doubles x) { return __builtin_ia32_sqrtpd256(x); }
WICK_INLINE Vector sqrt(Vector x) { return __builtin_ia32_sqrtps256(x); }
#endif

#ifdef __clang__
WICK_INLINE Vector load_halves(const std::uint8_t* from) {
  using Halves [[gnu::vector_size(16)]] = __fp16;
  Halves halves;
  __builtin_memcpy(&halves, from, sizeof halves);
  return __builtin_convertvector(halves, Vector);
}
#else
using Shorts [[gnu::vector_size(16)]] = short;

WICK_INLINE Vector load_halves(const std::uint8_t* from) { return __builtin_ia32_vcvtph2ps256(load_as<Shorts>(from)); }
WICK_INLINE Integers load_words(const std::uint8_t* from) { return __builtin_ia32_pmovzxwd256(load_as<Shorts>(from)); }

WICK_INLINE Integers load_signed_bytes(const std::uint8_t* from) {
  using Chars [[gnu::vector_size(16)]] = char;
  using Pair [[gnu::vector_size(16)]] = long long;
  return __builtin_ia32_pmovsxbd256(__builtin_bit_cast(Chars, Pair{load_as<long long>(from), 0}));
}

WICK_INLINE Vector at_least(Vector x, Vector low) { return __builtin_ia32_maxps256(low, x); }
WICK_INLINE Vector at_most(Vector x, Vector high) { return __builtin_ia32_minps256(high, x); }
#endif

/// The rest is needed first, and this way it does not wait for the exponent.
WICK_INLINE SplitPower split_power(Vector x, float highest) {
  constexpr int nearest_without_flags = 8;
  const Vector within = at_most(at_least(x, splat(-126)), splat(highest));
  const Vector whole = __builtin_ia32_roundps256(within, nearest_without_flags);
  const auto exponent = __builtin_bit_cast(UnsignedIntegers, whole + exponent_rounder<Vector>);
  return {__builtin_bit_cast(Vector, exponent << 23), within - whole};
}

WICK_INLINE Integers add_pair_products(Halfwords a, Halfwords b) { return __builtin_ia32_pmaddwd256(a, b); }

WICK_INLINE Integers look_up(Integers table, Integers places) {
  asm("vpshufb %0, %1, %0" : "+x"(places) : "x"(table));
  return places;
}

/// Moves the signs to the signed bytes, which must not be -128. Then no pair of products saturates `vpmaddubsw`.
struct BlockDot {
  static constexpr int bias = 128;
  static constexpr int height = 4;

  WICK_INLINE static Integers add(Integers sums, Integers unsigned_bytes, Integers signed_bytes) {
    const Integers centred = unsigned_bytes ^ static_cast<int>(0x80808080);
    Integers sizes;
    Halfwords pairs;
    asm("vpabsb %1, %0" : "=x"(sizes) : "x"(centred));
    asm("vpsignb %2, %1, %0\n\tvpmaddubsw %0, %3, %0" : "=&x"(pairs) : "x"(signed_bytes), "x"(centred), "x"(sizes));
    return wrapping_add(sums, add_pair_products(pairs, Halfwords{} + 1));
  }
};

#define WICK_BLOCK_DOT BlockDot
#include <wick/kernels/simd/body.inc>

}  // namespace wick::detail::kernels::avx2
WICK_END_TARGET

WICK_INSTRUCTION_SET(avx2)
#endif
