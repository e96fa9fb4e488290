// A part of <wick/src.hpp>: checkpoints and arrays.
#pragma once

#include <wick/io/checkpoint.ipp>
#include <wick/io/npy.ipp>
#include <wick/io/weights.ipp>
#include <wick/src/require_switch.hpp>
