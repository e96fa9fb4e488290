// A half of <wick/src/import.hpp>: .pt2 and .ptl.
#pragma once

#include <wick/import/torch/aten.ipp>
#include <wick/import/torch/exported.ipp>
#include <wick/import/torch/mobile.ipp>
#include <wick/src/require_switch.hpp>
