// The part of <wick/import.hpp> that is compiled once. It is not in <wick/src.hpp>, since it needs two more libraries.
#pragma once

#include <wick/src/import_onnx.hpp>
#include <wick/src/import_torch.hpp>
#include <wick/src/require_switch.hpp>
