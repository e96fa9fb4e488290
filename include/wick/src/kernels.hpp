// A part of <wick/src.hpp>: every kernel, for every instruction set. It needs no Boost.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/kernels/table.ipp>
#include <wick/src/require_switch.hpp>

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
