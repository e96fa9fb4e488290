// Modules, layers, `static_trace` and `Unrolled`, without the runtime or any reader.
#pragma once

// clang-format off
#include <wick/module/module.hpp>
#include <wick/trace/control.hpp>
#include <wick/eager/eager.hpp>
#include <wick/nn/nn.hpp>
#include <wick/unrolled/unrolled.hpp>
// clang-format on

// Making weights and checking results are eager calls.
#if WICK_HEADER_ONLY
#include <wick/kernels/table.ipp>
#include <wick/src/eager.hpp>
#endif
