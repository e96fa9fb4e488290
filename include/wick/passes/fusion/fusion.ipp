// The order of the fusion passes. Larger patterns come first, and pointwise chains take what is left.
#pragma once

#include <wick/passes/fusion/attention.ipp>
#include <wick/passes/fusion/chain.ipp>
#include <wick/passes/fusion/channels_last.ipp>
#include <wick/passes/fusion/conv1d.ipp>
#include <wick/passes/fusion/expanded_depthwise.ipp>
#include <wick/passes/fusion/fusing.hpp>
#include <wick/passes/fusion/linear.ipp>
#include <wick/passes/fusion/recurrent.ipp>
#include <wick/passes/fusion/softmax_attention.ipp>

namespace wick::detail {

WICK_DECL void run_fusion_passes(Graph& graph, const PassContext& context) {
  // A pass leaves what it does to weights as ordinary nodes. Folding them here lets a recipe repeat that for others.
  const auto run = [&](bool (*pass)(Graph&, const PassContext&)) {
    if (!pass(graph, context)) return;
    graph.check();
    remove_dead_code(graph);
    if (fold_constants(graph, context)) remove_dead_code(graph);
  };
  run(fuse_cell_gates);
  run(fuse_whole_cells);
  run(fuse_softmax_attention);
  run(fuse_attention);
  run(choose_channels_last);
  run(fuse_expanded_depthwise);
  run(fuse_conv1d);
  run(fuse_linear_layers);
  run(fuse_pointwise_chains);
}

}  // namespace wick::detail
