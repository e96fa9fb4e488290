// Eight lanes, with one instruction for the dot products of bytes.
#pragma once

#include <wick/kernels/simd/targets/avx2.hpp>

#ifdef __x86_64__
WICK_BEGIN_TARGET(WICK_AVX2_FEATURES)
namespace wick::detail::kernels::avx_vnni {

using avx2::FixedRoutines, avx2::Integers;

struct Dot {
  static constexpr int bias = 0;
  static constexpr int height = tile_rows;

  WICK_INLINE static Integers add(Integers sums, Integers unsigned_bytes, Integers signed_bytes) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(unsigned_bytes), "x"(signed_bytes));
    return sums;
  }
};

WICK_HIDDEN inline constexpr Simd routines = avx2::with_dot<Dot>(avx2::routines);

}  // namespace wick::detail::kernels::avx_vnni
WICK_END_TARGET

WICK_INSTRUCTION_SET(avx_vnni)
#endif
