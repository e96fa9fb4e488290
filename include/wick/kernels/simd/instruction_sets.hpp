// Builds the vector routines once for each instruction set, so that a plain -O2 program holds them all.
//
// The body is included again under each target pragma. A template could not do this: g++ compiles any helper that
// lacks the target attribute for the base instruction set, and says nothing.
#pragma once

#include <array>

#include <wick/kernels/convolution/signal.hpp>
#include <wick/kernels/convolution/winograd_layer.hpp>
#include <wick/kernels/copy.hpp>
#include <wick/kernels/simd/coefficients.hpp>
#include <wick/kernels/simd/routines.hpp>
#include <wick/platform/cpu.hpp>

#if WICK_HAS_NEON
#include <arm_neon.h>
#endif

#ifdef __clang__
#define WICK_BEGIN_TARGET(features) \
  WICK_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define WICK_END_TARGET WICK_PRAGMA(clang attribute pop)
#else
#define WICK_BEGIN_TARGET(features) WICK_PRAGMA(GCC push_options) WICK_PRAGMA(GCC target(features))
#define WICK_END_TARGET WICK_PRAGMA(GCC pop_options)
#endif

// WICK_X86_BITS is the width of the x86 builtins that the body may use, and WICK_USES_NEON allows it NEON's.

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

#if WICK_HAS_NEON
// These need no target, since every AArch64 CPU has them. But here g++ schedules instructions before it assigns
// registers, which loads all the rows of a tile at once and so pushes some of its sums out to memory.
#ifndef __clang__
#pragma GCC push_options
#pragma GCC optimize("no-schedule-insns")
#endif
namespace wick::detail::kernels::neon {
inline constexpr char name[] = "neon";
#define WICK_X86_BITS 0
#define WICK_USES_NEON
#include <wick/kernels/simd/body.inc>
#undef WICK_USES_NEON
#undef WICK_X86_BITS
}  // namespace wick::detail::kernels::neon
#ifndef __clang__
#pragma GCC pop_options
#endif
#endif

namespace wick::detail::kernels {

/// In the order of `instruction_set_names`. Those of other architectures are left out.
WICK_HIDDEN inline constexpr const Simd* built_routines[] = {
    &portable::routines,
#ifdef __x86_64__
    &sse2::routines,
    &avx2::routines,
    &avx512::routines,
#elif WICK_HAS_NEON
    &neon::routines,
#endif
};
static_assert(std::size(built_routines) == instruction_set_count);

}  // namespace wick::detail::kernels
