// Every kernel, and the table of them. Nothing here is compiled to code unless something refers to it.
#pragma once

// Every header from outside the layer comes before the pragmas, which must not reach the C library's declarations.
#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numbers>
#include <utility>

#include <wick/kernels/convolution/signal.hpp>
#include <wick/kernels/simd/routines.hpp>
#include <wick/platform/cpu.hpp>

#if defined(__aarch64__) && defined(__ARM_NEON)
#include <arm_neon.h>
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#endif

// Kernels are hidden, so that one plug-in never runs another's, and keep IEEE arithmetic under -ffast-math.
#ifndef _WIN32
#pragma GCC visibility push(hidden)
#endif
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__)
#define WICK_RESTORES_IEEE
#ifdef __clang__
#pragma float_control(precise, on, push)
#else
#pragma GCC push_options
#pragma GCC optimize("no-fast-math")
#endif
#endif

// Where the whole file may use a fused multiply-add, compilers make one of `a * b + c`, and the portable kernels would
// round differently from one CPU to the next. The other instruction sets ask for theirs by name.
#if defined(__FP_FAST_FMAF) || defined(__FMA__) || (defined(__clang__) && !defined(__x86_64__))
#define WICK_STOPS_CONTRACTION
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC push_options
#pragma GCC optimize("fp-contract=off")
#endif
#endif

#include <wick/kernels/attention.hpp>
#include <wick/kernels/chain.hpp>
#include <wick/kernels/convolution/causal.hpp>
#include <wick/kernels/convolution/channels_last.hpp>
#include <wick/kernels/convolution/conv1d.hpp>
#include <wick/kernels/convolution/expanded_depthwise.hpp>
#include <wick/kernels/convolution/integer.hpp>
#include <wick/kernels/convolution/plain.hpp>
#include <wick/kernels/convolution/transposed.hpp>
#include <wick/kernels/convolution/weight_gradient.hpp>
#include <wick/kernels/factory.hpp>
#include <wick/kernels/indexing.hpp>
#include <wick/kernels/layout.hpp>
#include <wick/kernels/normalization.hpp>
#include <wick/kernels/ordering.hpp>
#include <wick/kernels/pointwise.hpp>
#include <wick/kernels/pooling.hpp>
#include <wick/kernels/product/epilogue.hpp>
#include <wick/kernels/product/matrix.hpp>
#include <wick/kernels/quantized/blocks.hpp>
#include <wick/kernels/quantized/grids.hpp>
#include <wick/kernels/random.hpp>
#include <wick/kernels/recurrent.hpp>
#include <wick/kernels/reduction.hpp>
#include <wick/kernels/resampling.hpp>
#include <wick/kernels/simd/instruction_sets.hpp>
#include <wick/kernels/spatial_gradients.hpp>
#include <wick/kernels/spectral.hpp>
#include <wick/kernels/statistics.hpp>

#ifdef WICK_STOPS_CONTRACTION
#undef WICK_STOPS_CONTRACTION
#ifdef __clang__
#pragma STDC FP_CONTRACT DEFAULT
#else
#pragma GCC pop_options
#endif
#endif

#ifdef WICK_RESTORES_IEEE
#undef WICK_RESTORES_IEEE
#ifdef __clang__
#pragma float_control(pop)
#else
#pragma GCC pop_options
#endif
#endif
#ifndef _WIN32
#pragma GCC visibility pop
#endif

namespace wick::detail::kernels {

#define WICK_KERNEL(name) kernels::name(),
WICK_HIDDEN inline constexpr Kernel kernel_table[] = {WICK_OPERATORS(WICK_KERNEL)};
#undef WICK_KERNEL

}  // namespace wick::detail::kernels
