// Working on graphs: running them in steps, putting code into them, rewriting them, and the passes that need no
// weights.
#pragma once

#include <wick/passes/redundancy.hpp>
#include <wick/toolkit/interpreter.hpp>
#include <wick/toolkit/printers.hpp>
#include <wick/toolkit/quantization.hpp>
#include <wick/toolkit/rewrite.hpp>
