// Importing exported models: .pt2, ONNX and .ptl. It needs protozero and nlohmann's JSON.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/import/imported.hpp>
#include <wick/wick.hpp>

#if WICK_HEADER_ONLY
#include <wick/src/import.hpp>
#endif

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
