// Inlining regions that run exactly once: a branch on a constant, and a scan of one step.
#pragma once

#include <wick/passes/rewrite.hpp>

namespace wick::detail {

WICK_LAZY constexpr bool inline_taken_branch(Graph& graph, Node cond) {
  const std::optional<bool> holds = known_truth(graph, graph.operands(cond)[0]);
  if (!holds) return false;
  const Region taken = graph.regions(cond)[*holds ? 0 : 1];
  if (!can_replace_all(graph, graph.results(cond), graph.outputs(taken))) return false;
  replace_node(graph, cond, graph.inline_region(taken, {}));
  return true;
}

/// A stream that gives a recurrent layer one sample a call then pays nothing for the loop.
WICK_LAZY constexpr bool inline_single_step(Graph& graph, Node scan) {
  const Region body = graph.regions(scan)[0];
  const Graph::Values slices = graph.inputs(body);
  const Graph::Values results = graph.results(scan);
  Graph::Values values = graph.operands(scan);
  for (const Graph::Values& group : {values, results, graph.outputs(body)})
    if (ranges::any_of(group, [&](Value value) { return graph.is_dynamic(value); })) return false;
  if (graph.shape(values.back())[0] != 1) return false;
  const auto reshape_as = [&](const Graph::Values& like) {
    for (std::size_t index = 0; index < values.size(); ++index)
      if (graph.shape(values[index]) != graph.shape(like[index]))
        values[index] = insert_reshape(graph, scan, values[index], graph.shape(like[index]));
  };
  reshape_as(slices);
  values = graph.inline_region(body, values);
  reshape_as(results);
  replace_node(graph, scan, values);
  return true;
}

WICK_LAZY constexpr bool inline_regions(Graph& graph) {
  bool changed = false;
  // Backwards, so that a region's own nodes are done before it is copied.
  for (std::vector<Node> nodes = graph.nodes(); !nodes.empty(); nodes.pop_back()) {
    const Node node = nodes.back();
    const NodeKind kind = graph.kind(node);
    if (kind == NodeKind::cond) changed |= inline_taken_branch(graph, node);
    if (kind == NodeKind::scan) changed |= inline_single_step(graph, node);
  }
  return changed;
}

}  // namespace wick::detail
