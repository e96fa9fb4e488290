// All that a program needs to run bytecode. It uses no Boost, exceptions or RTTI.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/kernels/wrap.hpp>
#include <wick/runtime/backend.hpp>
#include <wick/runtime/code_table.hpp>
#include <wick/runtime/copy_weights.hpp>
#include <wick/runtime/instance.hpp>
#include <wick/runtime/profiler.hpp>
#include <wick/runtime/program.hpp>

#if WICK_HEADER_ONLY
#define WICK_INCLUDES_PARTS
#include <wick/src/kernels.hpp>
#include <wick/src/runtime.hpp>
#endif

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
