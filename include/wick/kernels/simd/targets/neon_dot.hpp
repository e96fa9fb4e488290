// NEON, with one instruction for the dot products of signed bytes.
#pragma once

#include <wick/kernels/simd/targets/neon.hpp>

#if defined(__aarch64__) && defined(__ARM_NEON)
#ifndef __clang__
#pragma GCC push_options
#pragma GCC optimize("no-schedule-insns")
#endif
namespace wick::detail::kernels::neon_dot {

using neon::FixedRoutines, neon::Integers;

struct Dot {
  static constexpr int bias = 128;
  static constexpr int height = tile_rows;

  WICK_INLINE static Integers add(Integers sums, Integers unsigned_bytes, Integers signed_bytes) {
    const Integers centred = unsigned_bytes ^ static_cast<int>(0x80808080);
#ifdef __clang__
    asm(".arch_extension dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(centred), "w"(signed_bytes));
#else
    // The GNU assembler takes `sdot` only from Armv8.2 on, so this encodes it from the numbers of its registers.
    asm(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n\t"
        ".set .Lwick_v\\n, \\n\n\t"
        ".endr\n\t"
        ".inst 0x4e809400 | .Lwick_%0 | (.Lwick_%1 << 5) | (.Lwick_%2 << 16)"
        : "+w"(sums)
        : "w"(centred), "w"(signed_bytes));
#endif
    return sums;
  }
};

WICK_HIDDEN inline constexpr Simd routines = neon::with_dot<Dot>(neon::routines);

}  // namespace wick::detail::kernels::neon_dot
#ifndef __clang__
#pragma GCC pop_options
#endif

WICK_INSTRUCTION_SET(neon_dot)
#endif
