// A part of <wick/src.hpp>: every kernel, for every instruction set. It needs no Boost.
#pragma once

#include <wick/kernels/table.ipp>
#include <wick/src/require_switch.hpp>
