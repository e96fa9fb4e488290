// Build switches, and the attributes that the rest of the library spells through macros.
#pragma once

#if __cplusplus < 202002L
#error "wick needs C++20: compile with -std=c++20 (in Meson, set cpp_std=c++20 in your own project)"
#endif

#include <wick/core/unaligned_moves.hpp>

// With WICK_SEPARATE_COMPILATION, a function marked WICK_DECL or a constant marked WICK_DATA is compiled only in the
// one file that includes <wick/src.hpp>. It is defined in an .ipp file. Without the switch, the top headers include
// those.
#ifdef WICK_SEPARATE_COMPILATION
#define WICK_HEADER_ONLY 0
#define WICK_DECL
#define WICK_LAZY_DECL
#define WICK_EXTERN_DATA extern const
#define WICK_DATA constinit const
#else
#define WICK_HEADER_ONLY 1
#define WICK_DECL inline
#define WICK_LAZY_DECL WICK_LAZY
#define WICK_EXTERN_DATA WICK_HIDDEN extern const
#define WICK_DATA WICK_HIDDEN inline constexpr
#endif

// A compiler analyses every inline function, called or not, and instantiates all that it names. WICK_LAZY makes a
// function or a class a template without arguments, which costs little more than its parsing until it is used. Such a
// class is spelled `Name<>`. WICK_LAZY_DECL is a WICK_DECL that is lazy in a header-only build.
#define WICK_LAZY template <class...>

// Whether there is a heap. Without one only <wick/runtime.hpp> can be used, and it refers to no allocator: programs and
// instances live in the caller's memory.
#ifndef WICK_HAS_HEAP
#define WICK_HAS_HEAP 1
#endif

// The longest message of a `Status`. A call holds several on its stack.
#ifndef WICK_MAX_MESSAGE
#define WICK_MAX_MESSAGE 1023
#endif

// Whether an instance can start threads of its own. Without that it can still use an `Executor`.
#ifndef WICK_HAS_THREADS
#if defined(__wasm__) && !defined(__EMSCRIPTEN_PTHREADS__)
#define WICK_HAS_THREADS 0
#elif WICK_HAS_HEAP && (defined(__unix__) || defined(__APPLE__) || defined(_WIN32))
#define WICK_HAS_THREADS 1
#else
#define WICK_HAS_THREADS 0
#endif
#endif

// A microcontroller has no vectors, no cache and little flash, so its kernels do without what only those repay.
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define WICK_MICROCONTROLLER 1
#else
#define WICK_MICROCONTROLLER 0
#endif

// Whether tensors and arenas of 2 MB or more ask for transparent huge pages.
#ifndef WICK_HUGE_PAGES
#ifdef __linux__
#define WICK_HUGE_PAGES 1
#else
#define WICK_HUGE_PAGES 0
#endif
#endif

// Whether memory can be given back to the system a page at a time.
#ifdef __linux__
#define WICK_RELEASES_PAGES 1
#else
#define WICK_RELEASES_PAGES 0
#endif

// The dynamic linker merges visible inline variables across libraries, which would let one plug-in run another's
// kernels. Every variable that holds an address is therefore hidden. Windows merges nothing across DLLs.
#ifdef _WIN32
#define WICK_HIDDEN
#else
#define WICK_HIDDEN __attribute__((visibility("hidden")))
#endif

// How g++ builds code for size. Each pass that is turned off costs compile time, and makes such code no smaller.
#ifdef __OPTIMIZE_SIZE__
#define WICK_FOR_SIZE "Os"
#else
#define WICK_FOR_SIZE                                                                                                 \
  "Oz", "no-caller-saves", "no-code-hoisting", "no-expensive-optimizations", "no-if-conversion", "no-if-conversion2", \
      "no-move-loop-invariants", "no-optimize-sibling-calls", "no-rerun-cse-after-loop", "no-schedule-insns2",        \
      "no-shrink-wrap", "no-store-merging", "no-thread-jumps", "no-tree-bit-ccp", "no-tree-ch",                       \
      "no-tree-dominator-opts", "no-tree-loop-im", "no-tree-loop-optimize", "no-tree-pre", "no-tree-pta",             \
      "no-tree-reassoc", "no-tree-slp-vectorize", "no-tree-slsr", "no-tree-vrp"
#endif

// For code that runs only to report a failure. There is one copy of it, built for size and kept off the hot pages.
// g++ builds whatever follows a call of it for size too, up through the callers and into the user's own function.
#if defined(__clang__) || !defined(__OPTIMIZE__)
#define WICK_COLD [[gnu::cold, gnu::noinline]]
#else
#define WICK_COLD [[gnu::cold, gnu::noinline, gnu::optimize(WICK_FOR_SIZE)]]
#endif

// WICK_SMALL is the same for code that a call which succeeds may run too, and leaves its callers alone. WICK_SET_UP is
// for a function that always calls cold code, and hides that from its callers.
#if WICK_MICROCONTROLLER
// There the whole build is for size, and the compiler should see which options a firmware never uses.
#define WICK_SMALL
#define WICK_SET_UP
#elif defined(__clang__)
#define WICK_SMALL WICK_COLD
#define WICK_SET_UP [[gnu::cold]]
#else
#define WICK_SMALL [[gnu::noinline, gnu::optimize(WICK_FOR_SIZE)]]
#define WICK_SET_UP [[gnu::noipa, gnu::optimize(WICK_FOR_SIZE)]]
#endif

// For a function that makes a virtual call and that most programs reach. Seeing the call, g++ optimises every override
// in the file, with all that those call, in case it can later tell the target. That would be most of wick.
#ifdef __clang__
#define WICK_CALLS_VIRTUAL
#else
#define WICK_CALLS_VIRTUAL [[gnu::optimize("no-devirtualize")]]
#endif

#define WICK_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define WICK_EXPANDED_PRAGMA(...) WICK_PRAGMA(__VA_ARGS__)

// Code between these two runs once, while a program loads, so an optimising build makes it small rather than fast.
#ifndef __OPTIMIZE__
#define WICK_BEGIN_COMPACT
#define WICK_END_COMPACT
#elif defined(__clang__)
#define WICK_BEGIN_COMPACT WICK_PRAGMA(clang attribute push(__attribute__((minsize)), apply_to = function))
#define WICK_END_COMPACT WICK_PRAGMA(clang attribute pop)
#else
#define WICK_BEGIN_COMPACT WICK_PRAGMA(GCC push_options) WICK_EXPANDED_PRAGMA(GCC optimize(WICK_FOR_SIZE))
#define WICK_END_COMPACT WICK_PRAGMA(GCC pop_options)
#endif

// The linker keeps one copy of each inline function, so a file built with -march=native could hand its instructions to
// a plain file, on a CPU that lacks them. In such a file wick therefore lies in an inline namespace, which every later
// `namespace wick` reopens. With separate compilation all files must share one wick, and so one instruction set.
#if WICK_HEADER_ONLY
#if defined(__AVX512F__)
#define WICK_TARGET_NAMESPACE wick_for_avx512
#elif defined(__AVX2__)
#define WICK_TARGET_NAMESPACE wick_for_avx2
#elif defined(__AVX__)
#define WICK_TARGET_NAMESPACE wick_for_avx
#elif defined(__SSE4_1__)
#define WICK_TARGET_NAMESPACE wick_for_sse4
#endif
#endif

#ifdef WICK_TARGET_NAMESPACE
inline namespace WICK_TARGET_NAMESPACE {
namespace wick {}
}  // namespace WICK_TARGET_NAMESPACE
#endif
