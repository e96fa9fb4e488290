// Sixteen lanes, with masks.
#pragma once

#include <wick/kernels/simd/target.hpp>

#ifdef __x86_64__
#define WICK_AVX512_FEATURES "avx2,fma,f16c,avx512f,avx512dq,avx512bw,avx512vl"
WICK_BEGIN_TARGET(WICK_AVX512_FEATURES)
namespace wick::detail::kernels::avx512 {

inline constexpr i64 lanes = 16;
inline constexpr int registers = 32;
inline constexpr bool bounds_may_be_nan = false;
#include <wick/kernels/simd/vector.inc>

using Octet [[gnu::vector_size(32)]] = float;
inline constexpr int current_rounding = 4;
inline constexpr int nearest_without_flags = 8;

WICK_INLINE Vector load(const float* from, i64 count) {
  return __builtin_ia32_loadups512_mask(from, Vector{}, static_cast<unsigned short>((1U << count) - 1));
}

WICK_INLINE void store(float* to, Vector x, i64 count) {
  __builtin_ia32_storeups512_mask(to, x, static_cast<unsigned short>((1U << count) - 1));
}

WICK_INLINE Vector load_tail(const float* from, i64 count) {
  if (count == 8)
    return __builtin_shufflevector(load_as<Octet>(from), Octet{}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  return count == 1 ? Vector{from[0]} : load(from, count);
}

WICK_INLINE void store_tail(float* to, Vector x, i64 count) {
  const Octet half = __builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7);
  if (count == 8) __builtin_memcpy(to, &half, sizeof half);
  else if (count == 1) to[0] = x[0];
  else store(to, x, count);
}

WICK_INLINE unsigned nonzero_lanes(Vector x) {
  constexpr int differs = 4;
  return __builtin_ia32_cmpps512_mask(x, Vector{}, differs, 0xffff, current_rounding);
}

// The compilers disagree on the sign of some masks, and on the operands of some builtins.
#ifdef __clang__
inline constexpr unsigned short all_lanes = 0xffff;

WICK_INLINE Vector fraction(Vector x) {
  return __builtin_ia32_reduceps512_mask(x, nearest_without_flags, x, all_lanes, nearest_without_flags);
}

#if !__has_builtin(__builtin_elementwise_sqrt)
WICK_INLINE Vector sqrt(Vector x) { return __builtin_ia32_sqrtps512(x, current_rounding); }
WICK_INLINE Doubles sqrt(Doubles x) { return __builtin_ia32_sqrtpd512(x, current_rounding); }
#endif

WICK_INLINE Vector load_halves(const std::uint8_t* from) {
  using Halves [[gnu::vector_size(32)]] = __fp16;
  Halves halves;
  __builtin_memcpy(&halves, from, sizeof halves);
  return __builtin_convertvector(halves, Vector);
}
#else
inline constexpr short all_lanes = -1;
using Chars [[gnu::vector_size(16)]] = char;
using Shorts [[gnu::vector_size(32)]] = short;

WICK_INLINE Vector fraction(Vector x) { return __builtin_ia32_reduceps512_mask(x, nearest_without_flags, x, 0xffff); }
WICK_INLINE Vector sqrt(Vector x) { return __builtin_ia32_sqrtps512_mask(x, x, -1, current_rounding); }
WICK_INLINE Doubles sqrt(Doubles x) { return __builtin_ia32_sqrtpd512_mask(x, x, -1, current_rounding); }

WICK_INLINE Vector load_halves(const std::uint8_t* from) {
  return __builtin_ia32_vcvtph2ps512_mask(load_as<Shorts>(from), Vector{}, all_lanes, current_rounding);
}
WICK_INLINE Integers load_words(const std::uint8_t* from) {
  return __builtin_ia32_pmovzxwd512_mask(load_as<Shorts>(from), Integers{}, -1);
}
WICK_INLINE Integers load_signed_bytes(const std::uint8_t* from) {
  return __builtin_ia32_pmovsxbd512_mask(load_as<Chars>(from), Integers{}, -1);
}

WICK_INLINE Vector at_least(Vector x, Vector low) {
  return __builtin_ia32_maxps512_mask(low, x, x, -1, current_rounding);
}
WICK_INLINE Vector at_most(Vector x, Vector high) {
  return __builtin_ia32_minps512_mask(high, x, x, -1, current_rounding);
}
#endif

WICK_INLINE Vector multiply_add(Vector a, Vector b, Vector c) {
#if __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddps512_mask(a, b, c, all_lanes, current_rounding);
#endif
}

WICK_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
#if __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#else
  return __builtin_ia32_vfmaddpd512_mask(a, b, c, 0xff, current_rounding);
#endif
}

WICK_INLINE Vector times_two_to_the(Vector x, Vector whole) {
  return __builtin_ia32_scalefps512_mask(x, whole, x, all_lanes, current_rounding);
}

WICK_INLINE SplitPower split_power(Vector x, float highest) {
  const Vector rest = fraction(x);
  const Vector whole = highest < 128 ? at_most(x - rest, splat(highest)) : x - rest;
  return {__builtin_ia32_scalefps512_mask(splat(1), whole, x, all_lanes, nearest_without_flags), rest};
}

// The builtins for these differ from one compiler to the next.

WICK_INLINE Integers add_pair_products(Halfwords a, Halfwords b) {
  Integers sums;
  asm("vpmaddwd %2, %1, %0" : "=v"(sums) : "v"(a), "v"(b));
  return sums;
}

WICK_INLINE Integers look_up(Integers table, Integers places) {
  asm("vpshufb %0, %1, %0" : "+v"(places) : "v"(table));
  return places;
}

WICK_INLINE void store_bytes(std::uint8_t* to, Integers x) {
  Quad bytes;
  asm("vpmovdb %1, %0" : "=v"(bytes) : "v"(x));
  __builtin_memcpy(to, &bytes, sizeof bytes);
}

#include <wick/kernels/simd/body.inc>

}  // namespace wick::detail::kernels::avx512
WICK_END_TARGET

WICK_INSTRUCTION_SET(avx512)
#endif
