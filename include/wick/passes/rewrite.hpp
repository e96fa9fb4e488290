// Steps that several passes take.
#pragma once

#include <wick/passes/passes.hpp>

namespace wick::detail {

inline bool can_replace_all(const Graph& graph, const Graph::Values& old, const Graph::Values& replacements) {
  return std::ranges::equal(old, replacements, [&](Value a, Value b) { return graph.can_replace(a, b); });
}

/// Gives the users of `node` the values that stand for its results, and erases it.
inline void replace_node(Graph& graph, Node node, const Graph::Values& replacements) {
  const Graph::Values results = graph.results(node);
  for (std::size_t index = 0; index < results.size(); ++index) graph.replace_uses(results[index], replacements[index]);
  graph.erase(node);
}

inline Value insert_reshape(Graph& graph, Node before, Value x, const Shape& shape) {
  return graph.insert(before, "reshape", {x}, {shape.begin(), shape.end()});
}

/// The elements of a constant or a frozen member.
inline Elements known_elements(const Graph& graph, Value value, const PassContext& context) {
  const Node node = graph.producer(value);
  if (graph.kind(node) == NodeKind::get_attr) return context.frozen(graph, node);
  if (graph.kind(node) != NodeKind::constant) return {};
  const Ir& ir = ir_of(graph);
  return {ir.type(value), ir.constants[ir.nodes[node].target]};
}

}  // namespace wick::detail
