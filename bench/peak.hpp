// The most arithmetic that one core can do: loops of independent multiply-adds that touch no memory.
#pragma once

#include <string_view>

namespace bench {

/// A loop, and the floating-point operations in one call of it.
struct Peak {
  void (*run)() = nullptr;
  double operations = 0;
};

#ifdef __x86_64__
inline constexpr int peak_turns = 100'000;

// Assembly, so that no compiler can change what is measured. Twelve sums cover the latency of two units.
#define WICK_EACH_OF(registers, instruction) ".irp r," registers "\n" instruction "\n.endr\n"
#define WICK_PEAK_LOOP(clear, body, finish)                                                                     \
  int turns = peak_turns;                                                                                       \
  asm volatile(WICK_EACH_OF("0,1,2,3,4,5,6,7,8,9,10,11,12,13", clear) "1:\n" body "dec %0\njnz 1b\n" finish     \
               : "+r"(turns)                                                                                    \
               :                                                                                                \
               : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
                 "xmm11", "xmm12", "xmm13")
#define WICK_FMA_LOOP(kind)                                                                                          \
  WICK_PEAK_LOOP("vxorps %%xmm\\r, %%xmm\\r, %%xmm\\r",                                                              \
                 WICK_EACH_OF("0,1,2,3,4,5,6,7,8,9,10,11", "vfmadd231ps %%" kind "12, %%" kind "13, %%" kind "\\r"), \
                 "vzeroupper")

inline void avx512_peak() { WICK_FMA_LOOP("zmm"); }
inline void avx2_peak() { WICK_FMA_LOOP("ymm"); }

/// SSE2 has no fused instruction, so this multiplies and adds in equal numbers.
inline void sse2_peak() {
  WICK_PEAK_LOOP("xorps %%xmm\\r, %%xmm\\r",
                 WICK_EACH_OF("0,1,2,3,4,5,6", "mulps %%xmm\\r, %%xmm\\r")
                     WICK_EACH_OF("7,8,9,10,11,12,13", "addps %%xmm\\r, %%xmm\\r"),
                 "");
}

/// The portable kernels compile to SSE2 here, and share its peak. A VNNI set has that of its vectors.
inline Peak peak_of(std::string_view instruction_set) {
  if (instruction_set.starts_with("avx512")) return {avx512_peak, 12.0 * 2 * 16 * peak_turns};
  if (instruction_set.starts_with("avx")) return {avx2_peak, 12.0 * 2 * 8 * peak_turns};
  return {sse2_peak, 14.0 * 4 * peak_turns};
}
#else
/// The peak of other processors is not measured.
inline Peak peak_of(std::string_view /*instruction_set*/) { return {}; }
#endif

}  // namespace bench
