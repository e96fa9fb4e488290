// On Windows g++ aligns the stack to 16 bytes only, and yet spills AVX registers with moves that fault unless they are
// aligned to 32 or 64 (GCC bug 54412). These assembler macros turn each such move in the translation unit into its
// unaligned twin, which is as fast wherever the aligned one would have worked.
#pragma once

#if defined(_WIN32) && defined(__x86_64__) && !defined(__clang__)
#define WICK_REPLACE_MOVE(aligned, unaligned) ".macro " #aligned " operands:vararg\n" #unaligned " \\operands\n.endm\n"
// Link-time optimisation can bring several copies to one assembler.
// clang-format off
__asm__(".ifndef .Lwick_unaligned_moves\n"
        ".set .Lwick_unaligned_moves, 1\n"
        WICK_REPLACE_MOVE(vmovaps, vmovups)
        WICK_REPLACE_MOVE(vmovapd, vmovupd)
        WICK_REPLACE_MOVE(vmovdqa, vmovdqu)
        WICK_REPLACE_MOVE(vmovdqa32, vmovdqu32)
        WICK_REPLACE_MOVE(vmovdqa64, vmovdqu64)
        ".endif");
// clang-format on
#undef WICK_REPLACE_MOVE
#endif
