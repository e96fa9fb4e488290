// What a runtime is built with.
#pragma once

#include <wick/kernels/kernel.hpp>
#include <wick/ops/selection.hpp>

namespace wick {

/// The built-in operators and the instruction sets that a program may be linked with. `only` makes one.
///
/// The runtime reaches kernels and shape rules through a catalogue and in no other way, so a binary holds those of the
/// catalogues that it mentions.
struct Catalogue {
  detail::Span<const detail::NamedOperator> operators;
  /// Null for one that is left out, which the first never is.
  const detail::kernels::Simd* instruction_sets[detail::instruction_set_count]{};
  bool has_slices = true;  ///< Without any, a binary needs no code to find those that need no copy.
};

}  // namespace wick
