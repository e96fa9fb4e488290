// What the readers call. It is not what is fuzzed, so it is built without coverage.
#include <wick/src/compiler.hpp>
#include <wick/src/kernels.hpp>
#include <wick/src/runtime.hpp>
