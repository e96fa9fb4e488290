// The portable routines already compile to SSE2, but for the square root, so the two share all the rest.
#pragma once

#include <wick/kernels/simd/targets/portable.hpp>

#ifdef __x86_64__
namespace wick::detail::kernels::sse2 {

WICK_INLINE portable::Vector sqrt(portable::Vector x) {
#if __has_builtin(__builtin_elementwise_sqrt)
  return portable::sqrt(x);
#else
  return __builtin_ia32_sqrtps(x);
#endif
}
WICK_INLINE portable::Vector rsqrt(portable::Vector x) { return 1 / sqrt(x); }

WICK_HIDDEN inline constexpr Simd routines = [] {
  Simd simd = portable::routines;
  simd.unary.at(Op::sqrt) = portable::unary_row<sqrt>;
  simd.unary.at(Op::rsqrt) = portable::unary_row<rsqrt>;
  return simd;
}();

}  // namespace wick::detail::kernels::sse2

WICK_INSTRUCTION_SET(sse2)
#endif
