// The table of kernels, and the choice of instruction set.
#pragma once

// Every header from outside the layer comes before the pragmas, which must not reach the C library's declarations.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include <wick/kernels/simd.hpp>
#include <wick/kernels/table.hpp>

// Kernels are hidden, so that one plug-in never runs another's, and keep IEEE arithmetic under -ffast-math.
#pragma GCC visibility push(hidden)
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__)
#define WICK_RESTORES_IEEE
#ifdef __clang__
#pragma float_control(precise, on, push)
#else
#pragma GCC push_options
#pragma GCC optimize("no-fast-math")
#endif
#endif

#include <wick/kernels/activation.hpp>
#include <wick/kernels/attention.hpp>
#include <wick/kernels/causal_convolution.hpp>
#include <wick/kernels/channel_norm.hpp>
#include <wick/kernels/convolution.hpp>
#include <wick/kernels/factory.hpp>
#include <wick/kernels/indexing.hpp>
#include <wick/kernels/instruction_sets.hpp>
#include <wick/kernels/layout.hpp>
#include <wick/kernels/math.hpp>
#include <wick/kernels/matrix.hpp>
#include <wick/kernels/normalization.hpp>
#include <wick/kernels/ordering.hpp>
#include <wick/kernels/pointwise.hpp>
#include <wick/kernels/pooling.hpp>
#include <wick/kernels/reduction.hpp>
#include <wick/kernels/resampling.hpp>
#include <wick/kernels/statistics.hpp>
#include <wick/kernels/transposed_convolution.hpp>

#ifdef WICK_RESTORES_IEEE
#undef WICK_RESTORES_IEEE
#ifdef __clang__
#pragma float_control(pop)
#else
#pragma GCC pop_options
#endif
#endif
#pragma GCC visibility pop

namespace wick::detail::kernels {

#define WICK_KERNEL(name) kernels::name(),
WICK_HIDDEN inline constexpr Kernel kernel_table[] = {WICK_OPERATORS(WICK_KERNEL)};
#undef WICK_KERNEL

WICK_DECL const Kernel& kernel_of(Op op) { return kernel_table[static_cast<int>(op)]; }

WICK_DECL const Simd& portable_simd() { return best_simd(0); }

WICK_DECL Result<const Simd*> choose_simd() {
  const char* asked = std::getenv("WICK_ISA");  // NOLINT(concurrency-mt-unsafe): wick never writes the environment.
  if (asked == nullptr || asked[0] == 0) return &best_simd(std::numeric_limits<int>::max());
  int cap = 0;
  for (const char* name : instruction_set_names) {
    if (std::strcmp(asked, name) == 0) return &best_simd(cap);
    ++cap;
  }
  return Status::failure("WICK_ISA is '", asked, "', and must be portable, sse2, avx2 or avx512");
}

WICK_DECL const char* name_of(const Simd& simd) { return simd.name; }

}  // namespace wick::detail::kernels
