// What a runtime is built with: its operators, and the instruction sets among which it chooses.
#pragma once

#include <wick/core/status.hpp>
#include <wick/kernels/kernel.hpp>
#include <wick/ops/selection.hpp>

namespace wick {
namespace detail {

/// The runtime reaches kernels and shape rules through a catalogue and in no other way, so a binary holds those of the
/// catalogues that it mentions.
struct Catalogue {
  Span<const NamedOperator> operators;
  /// Each gives its routines. It is null for one that is left out, which the first never is.
  const kernels::Simd* (*instruction_sets[target_count])(){};
  bool has_slices = true;                 ///< Without any, a binary needs no code to find those that need no copy.
  bool widens = true;                     ///< Likewise for the reduced weights of convolutions.
  const kernels::Simd* chosen = nullptr;  ///< Stands in for `instruction_sets`, if the choice has been made.
};

}  // namespace detail

/// The built-in operators and the instruction sets that a program may be linked with. `only` makes one.
using Catalogue = detail::Catalogue;

namespace detail::kernels {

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

}  // namespace detail::kernels
}  // namespace wick
