// Four lanes and 32 registers. Every AArch64 CPU has them, so they need no target pragma.
#pragma once

#include <wick/kernels/simd/target.hpp>

#if defined(__aarch64__) && defined(__ARM_NEON)
#include <arm_neon.h>

// g++ schedules instructions before it assigns registers, which loads all the rows of a tile at once and so spills some
// of its sums.
#ifndef __clang__
#pragma GCC push_options
#pragma GCC optimize("no-schedule-insns")
#endif
namespace wick::detail::kernels::neon {

inline constexpr i64 lanes = 4;
inline constexpr int registers = 32;
inline constexpr bool bounds_may_be_nan = true;
#include <wick/kernels/simd/vector.inc>

// g++ takes a copy of 16 bytes for one of an integer, and may then keep the vector in general registers or in memory.
WICK_INLINE Vector load(const float* from) { return vld1q_f32(from); }
WICK_INLINE void store(float* to, Vector x) { vst1q_f32(to, x); }

/// NEON multiplies by any lane of a register, so one load serves all four.
WICK_INLINE Vector splat_lane(const float* from, int lane) {
  Vector all = load(from);
  asm("" : "+w"(all));  // Or g++ loads each lane by itself after all.
  return splat(all[lane]);
}

WICK_INLINE unsigned nonzero_lanes(Vector x) {
  return static_cast<unsigned>(vaddvq_s32((x != 0) & Integers{1, 2, 4, 8}));
}

WICK_INLINE Integers load_bytes(const std::uint8_t* from) {
  const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(load_as<std::uint32_t>(from)));
  return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
}

WICK_INLINE Integers load_signed_bytes(const std::uint8_t* from) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u32(vdup_n_u32(load_as<std::uint32_t>(from))))));
}

WICK_INLINE Integers load_words(const std::uint8_t* from) {
  return vreinterpretq_s32_u32(vmovl_u16(vreinterpret_u16_u8(vld1_u8(from))));
}

WICK_INLINE Vector load_halves(const std::uint8_t* from) { return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from))); }

WICK_INLINE void store_bytes(std::uint8_t* to, Integers x) {
  const int16x4_t halves = vmovn_s32(x);
  const std::uint32_t bytes = vreinterpret_u32_s8(vmovn_s16(vcombine_s16(halves, halves)))[0];
  __builtin_memcpy(to, &bytes, sizeof bytes);
}

WICK_INLINE Vector multiply_add(Vector a, Vector b, Vector c) { return vfmaq_f32(c, a, b); }
WICK_INLINE Doubles multiply_add(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
WICK_INLINE Vector sqrt(Vector x) { return vsqrtq_f32(x); }
WICK_INLINE Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }
WICK_INLINE Vector at_least(Vector x, Vector low) { return vmaxq_f32(x, low); }
WICK_INLINE Vector at_most(Vector x, Vector high) { return vminq_f32(x, high); }
WICK_INLINE float total(Vector x) { return vaddvq_f32(x); }
WICK_INLINE Quad add_pairs(Quad a, Quad b) { return vpaddq_f32(a, b); }

WICK_INLINE SplitPower split_power(Vector x, float highest) {
  const Vector within = at_most(at_least(x, splat(-126)), splat(highest));
  return {from_bits((vcvtnq_s32_f32(within) + 127) << 23), within - vrndnq_f32(within)};
}

WICK_INLINE Integers add_pair_products(Halfwords a, Halfwords b) { return vpaddlq_s16(a * b); }

WICK_INLINE Integers look_up(Integers table, Integers places) {
  return vreinterpretq_s32_u8(vqtbl1q_u8(vreinterpretq_u8_s32(table), vreinterpretq_u8_s32(places)));
}

#include <wick/kernels/simd/body.inc>

}  // namespace wick::detail::kernels::neon
#ifndef __clang__
#pragma GCC pop_options
#endif

WICK_INSTRUCTION_SET(neon)
#endif
