// The order of the standard passes. Each says whether it changed the graph, which is then checked.
#pragma once

#include <wick/passes/constants.hpp>
#include <wick/passes/fusion/fusion.ipp>
#include <wick/passes/inline.hpp>
#include <wick/passes/layout.hpp>
#include <wick/passes/reduced_weights.hpp>
#include <wick/passes/redundancy.hpp>

namespace wick::detail {

inline void run_standard_passes(Graph& graph, const PassContext& context, bool will_fuse = false) {
  const auto checked = [&graph](bool changed) {
    if (changed) graph.check();
    return changed;
  };
  checked(graph.inline_leaves());
  // Folding a condition lets its branch be inlined, which may give more to fold.
  do checked(fold_constants(graph, context));
  while (checked(inline_regions(graph)));
  checked(simplify_layout(graph));
  checked(merge_common_subexpressions(graph));
  checked(remove_dead_code(graph));
  PassContext sparing = context;
  sparing.keeps_filter_scales = will_fuse;
  run_fusions(graph, sparing, Stage::standard);
}

}  // namespace wick::detail
