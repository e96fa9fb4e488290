// A part of <wick/src.hpp>: checkpoints and arrays.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/io/checkpoint.ipp>
#include <wick/io/npy.ipp>
#include <wick/io/weights.ipp>
#include <wick/src/require_switch.hpp>

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
