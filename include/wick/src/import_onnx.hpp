// A half of <wick/src/import.hpp>: ONNX, and what all formats share.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/import/header.ipp>
#include <wick/import/imported.ipp>
#include <wick/import/load.ipp>
#include <wick/import/onnx/operators.ipp>
#include <wick/import/onnx/reader.ipp>
#include <wick/src/require_switch.hpp>

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
