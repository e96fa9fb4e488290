// Builds the vector routines once for each instruction set, so that a plain -O2 program holds them all.
//
// The body is included again under each target pragma. A template could not do this: g++ compiles any helper that
// lacks the target attribute for the base instruction set, and says nothing.
#pragma once

#include <array>
#include <atomic>

#include <wick/kernels/coefficients.hpp>
#include <wick/kernels/copy.hpp>
#include <wick/kernels/fused/winograd_layer.hpp>
#include <wick/kernels/signal.hpp>
#include <wick/kernels/simd.hpp>

#ifdef __clang__
#define WICK_BEGIN_TARGET(features) \
  WICK_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define WICK_END_TARGET WICK_PRAGMA(clang attribute pop)
#else
#define WICK_BEGIN_TARGET(features) WICK_PRAGMA(GCC push_options) WICK_PRAGMA(GCC target(features))
#define WICK_END_TARGET WICK_PRAGMA(GCC pop_options)
#endif

// WICK_X86_BITS is the width of the x86 builtins that the body may use.

namespace wick::detail::kernels::portable {
inline constexpr char name[] = "portable";
#define WICK_X86_BITS 0
#include <wick/kernels/simd/body.inc>
#undef WICK_X86_BITS
}  // namespace wick::detail::kernels::portable

#ifdef __x86_64__
// The portable routines already compile to SSE2, but for the square root, so the two share all the rest.
namespace wick::detail::kernels::sse2 {
#define WICK_X86_BITS 128
#include <wick/kernels/simd/vector.inc>
#undef WICK_X86_BITS

WICK_INLINE Vector rsqrt(Vector x) { return 1 / sqrt(x); }

constexpr UnaryRow find_unary(Op op) {
  if (op == Op::sqrt) return portable::unary_row<sqrt>;
  return op == Op::rsqrt ? portable::unary_row<rsqrt> : portable::find_unary(op);
}

WICK_HIDDEN inline constexpr Simd routines = [] {
  Simd simd = portable::routines;
  simd.name = "sse2";
  simd.unary = find_unary;
  return simd;
}();
}  // namespace wick::detail::kernels::sse2

WICK_BEGIN_TARGET("avx2,fma,f16c")
namespace wick::detail::kernels::avx2 {
inline constexpr char name[] = "avx2";
#define WICK_X86_BITS 256
#include <wick/kernels/simd/body.inc>
#undef WICK_X86_BITS
}  // namespace wick::detail::kernels::avx2
WICK_END_TARGET

WICK_BEGIN_TARGET("avx2,fma,f16c,avx512f,avx512dq,avx512vl")
namespace wick::detail::kernels::avx512 {
inline constexpr char name[] = "avx512";
#define WICK_X86_BITS 512
#include <wick/kernels/simd/body.inc>
#undef WICK_X86_BITS
}  // namespace wick::detail::kernels::avx512
WICK_END_TARGET
#endif

namespace wick::detail::kernels {

/// In the order of `instruction_set_names`. Those of other architectures are left out.
WICK_HIDDEN inline constexpr const Simd* built_routines[] = {
    &portable::routines,
#ifdef __x86_64__
    &sse2::routines,
    &avx2::routines,
    &avx512::routines,
#endif
};

#ifdef __x86_64__
/// `__builtin_cpu_supports` would do, but it links in 5 KB that tell every model of CPU from every other.
WICK_COLD inline int ask_cpu() {
  const auto cpuid = [](unsigned leaf) {
    std::array<unsigned, 4> words{};
    asm volatile("cpuid" : "=a"(words[0]), "=b"(words[1]), "=c"(words[2]), "=d"(words[3]) : "a"(leaf), "c"(0));
    return words;
  };
  const auto has = [](unsigned word, unsigned bits) { return (word & bits) == bits; };
  constexpr unsigned fma_osxsave_avx_f16c = 1U << 12 | 1U << 27 | 1U << 28 | 1U << 29;
  if (cpuid(0)[0] < 7 || !has(cpuid(1)[2], fma_osxsave_avx_f16c)) return 1;

  // The system must save the wider registers too.
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  constexpr unsigned ymm = 0x06;
  constexpr unsigned zmm = 0xe0;
  constexpr unsigned avx2 = 1U << 5;
  constexpr unsigned avx512_f_dq_vl = 1U << 16 | 1U << 17 | 1U << 31;
  const unsigned features = cpuid(7)[1];
  if (!has(saved, ymm) || !has(features, avx2)) return 1;
  return has(saved, zmm) && has(features, avx512_f_dq_vl) ? 3 : 2;
}
#endif

/// The position in `instruction_set_names` of the best that this CPU runs. It runs all those before too.
inline int best_instruction_set() {
#ifdef __x86_64__
  // Asking is slow in a virtual machine. Threads that race here get one answer, and so need no lock.
  static constinit std::atomic<int> best = 0;
  if (best.load(std::memory_order_relaxed) == 0) best.store(ask_cpu(), std::memory_order_relaxed);
  return best.load(std::memory_order_relaxed);
#else
  return 0;
#endif
}

}  // namespace wick::detail::kernels
