// A part of <wick/src.hpp>: gradients, `jit`, the graph toolkit and the graph writers.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <wick/autograd/function.ipp>
#include <wick/autograd/grad.ipp>
#include <wick/autograd/gradients.ipp>
#include <wick/autograd/jacobian.ipp>
#include <wick/autograd/optim.ipp>
#include <wick/autograd/rules/table.ipp>
#include <wick/autograd/schedule.ipp>
#include <wick/jit/cache.ipp>
#include <wick/src/require_switch.hpp>
#include <wick/toolkit/interpreter.ipp>
#include <wick/toolkit/quantization.ipp>
#include <wick/toolkit/rewrite.ipp>
#include <wick/toolkit/to_cpp.ipp>
#include <wick/toolkit/to_dot.ipp>

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
