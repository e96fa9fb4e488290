// A part of <wick/src.hpp>: eager calls, graphs, passes, lowering and scripting.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/compile/call_signature.ipp>
#include <wick/compile/run.ipp>
#include <wick/native/opaque.ipp>
#include <wick/script/interface.ipp>
#include <wick/script/program_module.ipp>
#include <wick/script/script.hpp>
#include <wick/script/script_access.ipp>
#include <wick/src/eager.hpp>
#include <wick/src/require_switch.hpp>

// These run once for each program. Building them for size halves the time that they take to compile.
WICK_BEGIN_COMPACT
#include <wick/compile/compile.ipp>
#include <wick/graph/print.ipp>
#include <wick/script/backend.ipp>
#include <wick/script/script_module.ipp>
WICK_END_COMPACT

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
