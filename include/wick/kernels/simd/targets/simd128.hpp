// WebAssembly's four lanes, for a build with -msimd128. An engine maps them to as few as 15 registers.
#pragma once

#include <wick/kernels/simd/target.hpp>

#ifdef __wasm_simd128__
#include <wasm_simd128.h>

namespace wick::detail::kernels::simd128 {

inline constexpr i64 lanes = 4;
inline constexpr int registers = 16;
inline constexpr bool bounds_may_be_nan = false;
#include <wick/kernels/simd/vector.inc>

WICK_INLINE Vector load(const float* from, i64 count) {
  if (count == lanes) return load(from);
  if (count == 1) return from_bits(wasm_v128_load32_zero(from));
  const Integers pair = wasm_v128_load64_zero(from);
  return from_bits(count == 2 ? pair : wasm_v128_load32_lane(from + 2, pair, 2));
}

WICK_INLINE unsigned nonzero_lanes(Vector x) { return wasm_i32x4_bitmask(x != 0); }

WICK_INLINE Integers load_bytes(const std::uint8_t* from) {
  return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)));
}

WICK_INLINE Integers load_signed_bytes(const std::uint8_t* from) {
  return wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(from)));
}

WICK_INLINE Integers load_words(const std::uint8_t* from) { return wasm_u32x4_load16x4(from); }

WICK_INLINE void store_bytes(std::uint8_t* to, Integers x) {
  wasm_v128_store32_lane(to, wasm_i8x16_swizzle(x, Integers{0x0c080400}), 0);
}

// On x86 these are one instruction each, where `f32x4.max` and `f32x4.min` take eight.
WICK_INLINE Vector at_least(Vector x, Vector low) { return __builtin_wasm_pmax_f32x4(x, low); }
WICK_INLINE Vector at_most(Vector x, Vector high) { return __builtin_wasm_pmin_f32x4(x, high); }

WICK_INLINE Vector round(Vector x) { return __builtin_wasm_nearest_f32x4(x); }
WICK_INLINE Vector floor(Vector x) { return __builtin_wasm_floor_f32x4(x); }
WICK_INLINE Vector ceil(Vector x) { return __builtin_wasm_ceil_f32x4(x); }
WICK_INLINE Vector trunc(Vector x) { return __builtin_wasm_trunc_f32x4(x); }
WICK_INLINE Doubles round(Doubles x) { return __builtin_wasm_nearest_f64x2(x); }
WICK_INLINE Doubles floor(Doubles x) { return __builtin_wasm_floor_f64x2(x); }
WICK_INLINE Doubles ceil(Doubles x) { return __builtin_wasm_ceil_f64x2(x); }
WICK_INLINE Doubles trunc(Doubles x) { return __builtin_wasm_trunc_f64x2(x); }

WICK_INLINE Integers add_pair_products(Halfwords a, Halfwords b) { return __builtin_wasm_dot_s_i32x4_i16x8(a, b); }
WICK_INLINE Integers look_up(Integers table, Integers places) { return wasm_i8x16_swizzle(table, places); }

#include <wick/kernels/simd/body.inc>

}  // namespace wick::detail::kernels::simd128

WICK_INSTRUCTION_SET(simd128)
#endif
