// Four lanes with every default. These routines run on any CPU, and give the same bits on all.
#pragma once

#include <wick/kernels/simd/target.hpp>

namespace wick::detail::kernels::portable {

inline constexpr i64 lanes = 4;
inline constexpr int registers = 16;
inline constexpr bool bounds_may_be_nan = false;
// clang-format off
#include <wick/kernels/simd/vector.inc>
#include <wick/kernels/simd/body.inc>
// clang-format on

}  // namespace wick::detail::kernels::portable

WICK_INSTRUCTION_SET(portable)
