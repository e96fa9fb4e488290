// A part of <wick/src/compiler.hpp>: all that an eager call needs but the kernels.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/eager/eager.ipp>
#include <wick/tensor/elements.ipp>
#include <wick/tensor/inspect.ipp>
#include <wick/tensor/log.ipp>

WICK_BEGIN_COMPACT
#include <wick/passes/fusion/fusion.ipp>
#include <wick/trace/static_trace.ipp>
WICK_END_COMPACT

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
