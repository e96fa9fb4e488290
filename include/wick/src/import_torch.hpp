// A half of <wick/src/import.hpp>: .pt2 and .ptl.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/import/torch/aten.ipp>
#include <wick/import/torch/exported.ipp>
#include <wick/import/torch/mobile.ipp>
#include <wick/src/require_switch.hpp>

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
