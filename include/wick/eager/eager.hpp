// Eager execution: each operator runs at once, on the kernels that bytecode uses, into a new tensor.
#pragma once

#include <wick/kernels/kernel.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick::detail {

/// `run_eagerly`, on a given row of `instruction_sets`.
WICK_DECL void run_on_instruction_set(int instruction_set, const PrimitiveCall& call, Tensor* results);

/// Adds the vector routines that running `op` needs.
inline void add_routines_of(Primitive op, kernels::Simd& simd) {
  if (op->kernel) op->kernel->add_routines(simd);
  if (op != custom_op && op.built_in().add_more_routines) op.built_in().add_more_routines(simd);
}

}  // namespace wick::detail
