// replace_pattern: swapping one traced function for another, wherever a graph computes it.
#pragma once

#include <wick/toolkit/insertion.hpp>
#include <wick/trace/trace.hpp>

namespace wick {
namespace detail {

/// `outline` is the trace of `pattern` for the user's specs.
WICK_LAZY_DECL int replace_matches(Graph& graph, const Graph& outline, const TensorFunction& pattern,
                                   const TensorFunction& replacement);

}  // namespace detail

/// Replaces what `pattern` computes by what `replacement` does, outside leaf modules, and gives the number of places.
///
/// Both take a tensor for each spec, and give as many tensors as each other. The specs serve to find the pattern's
/// operators. Both functions are then traced for the types at each place, where attributes and constants must be equal.
/// A match stays if a value inside it is used outside, or if replacing it would move work in front of an effect. Of
/// matches that overlap, the first is taken. After an error the graph is as it was.
template <class Pattern, class Replacement, detail::TensorSpec... Specs>
  requires detail::TakesTensorsFor<Pattern, Specs...> && detail::TakesTensorsFor<Replacement, Specs...>
int replace_pattern(Graph& graph, const Pattern& pattern, const Replacement& replacement, const Specs&... specs) {
  return detail::replace_matches(graph, trace(pattern, specs...), detail::on_tensors<sizeof...(Specs)>(pattern),
                                 detail::on_tensors<sizeof...(Specs)>(replacement));
}

}  // namespace wick
