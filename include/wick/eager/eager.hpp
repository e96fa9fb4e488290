// Eager execution: each operator runs at once, on the kernels that bytecode uses, into a new tensor.
#pragma once

#include <wick/kernels/catalogue.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick::detail {

/// `run_eagerly`, on a given instruction set of a catalogue.
WICK_DECL void run_with(const Catalogue& catalogue, const kernels::Simd& simd, const Call& call, Tensor* results);

}  // namespace wick::detail

#if WICK_HEADER_ONLY
#include <wick/eager/eager.ipp>
#endif
