// A part of <wick/src.hpp>: loading, linking and running programs. It needs no Boost.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/runtime/bounds.ipp>
#include <wick/runtime/code_table.ipp>
#include <wick/runtime/copy_weights.ipp>
#include <wick/runtime/instance.ipp>
#include <wick/runtime/load.ipp>
#include <wick/runtime/profiler.ipp>
#include <wick/runtime/program.ipp>
#include <wick/runtime/save.ipp>
#include <wick/src/require_switch.hpp>

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
