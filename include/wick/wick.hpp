// All of wick: tensors, modules, layers, tracing, compiling, running, training and loading weights.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <algorithm>  // The manual's programs use it on a tensor's span.

#include <wick/core/config.hpp>

#if !WICK_HAS_HEAP
#error "without a heap, only <wick/runtime.hpp> can be used"
#endif

// Lower layers come first, so that a compile error lists few includes.
// clang-format off
#include <wick/module/module.hpp>
#include <wick/tensor/numpy.hpp>
#include <wick/trace/calls.hpp>
#include <wick/trace/control.hpp>
#include <wick/toolkit/generated.hpp>
#include <wick/trace/overloads.hpp>
#include <wick/trace/leaf_modules.hpp>
#include <wick/trace/static_trace.hpp>
#include <wick/trace/trace.hpp>
#include <wick/graph/cost.hpp>
#include <wick/eager/eager.hpp>
#include <wick/eager/wrap.hpp>
#include <wick/io/io.hpp>
#include <wick/nn/nn.hpp>
#include <wick/runtime.hpp>
#include <wick/script/script.hpp>
#include <wick/autograd/autograd.hpp>
#include <wick/autograd/optim.hpp>
#include <wick/autograd/schedule.hpp>
#include <wick/jit/jit.hpp>
#include <wick/toolkit/toolkit.hpp>
// clang-format on

#if WICK_HEADER_ONLY
#include <wick/src/compiler.hpp>
#include <wick/src/io.hpp>
#include <wick/src/tools.hpp>
#endif

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
