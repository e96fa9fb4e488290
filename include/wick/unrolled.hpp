// Modules, layers, `static_trace` and `Unrolled`, without the runtime or any reader.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/core/config.hpp>

#if !WICK_HAS_HEAP
#error \
    "static_trace allocates in the compiler, so leave WICK_HAS_HEAP on: with constant weights, Unrolled links no heap"
#endif

// clang-format off
#include <wick/module/module.hpp>
#include <wick/trace/control.hpp>
#include <wick/graph/cost.hpp>
#include <wick/eager/eager.hpp>
#include <wick/nn/nn.hpp>
#include <wick/unrolled/unrolled.hpp>
// clang-format on

// Making weights and checking results are eager calls.
#if WICK_HEADER_ONLY
#include <wick/kernels/table.ipp>
#include <wick/src/eager.hpp>
#endif

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
