// Build switches, and the attributes that the rest of the library spells through macros.
#pragma once

#if __cplusplus < 202002L
#error "wick needs C++20: compile with -std=c++20 (in Meson, set cpp_std=c++20 in your own project)"
#endif

// With WICK_SEPARATE_COMPILATION, a function marked WICK_DECL is compiled only in the one file that includes
// <wick/src.hpp>. Its body lives in an .ipp file, which its header includes when WICK_HEADER_ONLY is 1.
#ifdef WICK_SEPARATE_COMPILATION
#define WICK_HEADER_ONLY 0
#define WICK_DECL
#else
#define WICK_HEADER_ONLY 1
#define WICK_DECL inline
#endif

// The dynamic linker merges visible inline variables across libraries, which would let one plug-in run another's
// kernels. Every variable that holds an address is therefore hidden.
#define WICK_HIDDEN __attribute__((visibility("hidden")))
