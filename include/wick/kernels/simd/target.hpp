// What a file in `targets` starts from. It builds the vector routines for one row of `instruction_sets`, by including
// their text inside a namespace of its own.
//
// A template could not do this: g++ compiles any helper that lacks the target attribute for the base instruction set,
// and says nothing.
#pragma once

#include <array>
#include <concepts>

#include <wick/kernels/convolution/signal.hpp>
#include <wick/kernels/convolution/winograd_layer.hpp>
#include <wick/kernels/copy.hpp>
#include <wick/kernels/fixed_step.hpp>
#include <wick/kernels/quantized/full_weight.hpp>
#include <wick/kernels/quantized/operands.hpp>
#include <wick/kernels/scalar.hpp>
#include <wick/kernels/simd/coefficients.hpp>
#include <wick/platform/cpu.hpp>

#ifdef __clang__
#define WICK_BEGIN_TARGET(features) \
  WICK_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define WICK_END_TARGET WICK_PRAGMA(clang attribute pop)
#else
#define WICK_BEGIN_TARGET(features) WICK_PRAGMA(GCC push_options) WICK_PRAGMA(GCC target(features))
#define WICK_END_TARGET WICK_PRAGMA(GCC pop_options)
#endif

namespace wick::detail::kernels {

/// Each target specialises this for its row, and one that is forgotten does not compile.
template <int Row>
constexpr const Simd& routines_of() = delete;
template <int Row>
struct FixedTarget;

}  // namespace wick::detail::kernels

#define WICK_INSTRUCTION_SET(name)                                                         \
  static_assert(wick::detail::find_instruction_set(#name) >= 0, "a target needs its row"); \
  template <>                                                                              \
  constexpr const wick::detail::kernels::Simd&                                             \
  wick::detail::kernels::routines_of<wick::detail::find_instruction_set(#name)>() {        \
    return name::routines;                                                                 \
  }                                                                                        \
  template <>                                                                              \
  struct wick::detail::kernels::FixedTarget<wick::detail::find_instruction_set(#name)> : name::FixedRoutines {};
