// Eager execution: each operator runs at once, on the kernels that bytecode uses, into a new tensor.
#pragma once

#include <wick/tensor/bind.hpp>

#if WICK_HEADER_ONLY
#include <wick/eager/eager.ipp>
#endif
