// Sixteen lanes, with one instruction for the dot products of bytes.
#pragma once

#include <wick/kernels/simd/targets/avx512.hpp>

#ifdef __x86_64__
WICK_BEGIN_TARGET(WICK_AVX512_FEATURES)
namespace wick::detail::kernels::avx512_vnni {

using avx512::FixedRoutines, avx512::Integers;

struct Dot {
  static constexpr int bias = 0;
  static constexpr int height = tile_rows;

  WICK_INLINE static Integers add(Integers sums, Integers unsigned_bytes, Integers signed_bytes) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
    return sums;
  }
};

WICK_HIDDEN inline constexpr Simd routines = avx512::with_dot<Dot>(avx512::routines);

}  // namespace wick::detail::kernels::avx512_vnni
WICK_END_TARGET

WICK_INSTRUCTION_SET(avx512_vnni)
#endif
