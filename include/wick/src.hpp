// The compile-once switch. Define WICK_SEPARATE_COMPILATION for every file of a program, and include this header in
// exactly one of them: kernels, the runtime and the loaders are then compiled there and nowhere else.
//
// To build in parallel, give each of the parts below a file of its own instead.
#pragma once

#undef WICK_INCLUDES_PARTS
#include <wick/src/compiler.hpp>
#include <wick/src/io.hpp>
#include <wick/src/kernels.hpp>
#include <wick/src/require_switch.hpp>
#include <wick/src/runtime.hpp>
#include <wick/src/tools.hpp>
