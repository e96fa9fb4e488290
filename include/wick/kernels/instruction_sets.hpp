// Builds the vector routines once for each instruction set, so that a plain -O2 program holds them all.
//
// The body is included again under each target pragma. A template could not do this: g++ compiles any helper that
// lacks the target attribute for the base instruction set, and says nothing.
#pragma once

#include <wick/kernels/coefficients.hpp>
#include <wick/kernels/simd.hpp>

#define WICK_PRAGMA(text) _Pragma(#text)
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
namespace wick::detail::kernels::sse2 {
inline constexpr char name[] = "sse2";
#define WICK_X86_BITS 128
#include <wick/kernels/simd/body.inc>
#undef WICK_X86_BITS
}  // namespace wick::detail::kernels::sse2

WICK_BEGIN_TARGET("avx2,fma")
namespace wick::detail::kernels::avx2 {
inline constexpr char name[] = "avx2";
#define WICK_X86_BITS 256
#include <wick/kernels/simd/body.inc>
#undef WICK_X86_BITS
}  // namespace wick::detail::kernels::avx2
WICK_END_TARGET

WICK_BEGIN_TARGET("avx2,fma,avx512f,avx512dq,avx512vl")
namespace wick::detail::kernels::avx512 {
inline constexpr char name[] = "avx512";
#define WICK_X86_BITS 512
#include <wick/kernels/simd/body.inc>
#undef WICK_X86_BITS
}  // namespace wick::detail::kernels::avx512
WICK_END_TARGET
#endif

namespace wick::detail::kernels {

/// The values of WICK_ISA, from the least to the most capable.
WICK_HIDDEN inline constexpr const char* instruction_set_names[] = {"portable", "sse2", "avx2", "avx512"};

/// The best routines that this CPU runs, up to position `cap` of `instruction_set_names`.
inline const Simd& best_simd([[maybe_unused]] int cap) {
#ifdef __x86_64__
  // A global model may be set up before the constructor that would otherwise do this.
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 =
      __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (cap >= 3 && has_avx2 && has_avx512) return avx512::routines;
  if (cap >= 2 && has_avx2) return avx2::routines;
  if (cap >= 1) return sse2::routines;
#endif
  return portable::routines;
}

}  // namespace wick::detail::kernels
