// The portable routines already compile to SSE2.
#pragma once

#include <wick/kernels/simd/targets/portable.hpp>

#ifdef __x86_64__
namespace wick::detail::kernels {
namespace sse2 = portable;
}

WICK_INSTRUCTION_SET(sse2)
#endif
