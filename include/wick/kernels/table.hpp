// Choosing an instruction set, and the catalogue of every operator.
#pragma once

#include <wick/core/status.hpp>
#include <wick/kernels/catalogue.hpp>

namespace wick::detail::kernels {

/// Every operator, in the order of `Op`, and every instruction set. Only a file that nobody has seen needs it.
WICK_DECL const Catalogue& whole_catalogue();

/// The row of the best instruction set among `candidates` that the CPU runs and the WICK_ISA environment variable
/// allows. A name of another architecture caps nothing, and an unknown one is a failure. The variable is read on every
/// call, and nothing is allocated.
WICK_DECL Result<int> choose_instruction_set(unsigned candidates = built_instruction_sets());

/// The routines of that instruction set.
WICK_DECL Result<const Simd*> choose_simd(const Catalogue& catalogue = whole_catalogue());

/// A table for an instruction set, to which kernels have yet to add their routines.
WICK_DECL Simd start_table(int instruction_set);

}  // namespace wick::detail::kernels
