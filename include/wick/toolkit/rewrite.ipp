#pragma once

#include <wick/toolkit/rewrite.hpp>

namespace wick::detail {

WICK_LAZY_DECL int replace_matches_at_run_time(Graph& graph, const Graph& outline, const TensorFunction& pattern,
                                               const TensorFunction& replacement) {
  return replace_matches(graph, ir_of(outline), pattern, replacement);
}

}  // namespace wick::detail
