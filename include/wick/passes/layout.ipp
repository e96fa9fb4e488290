// Rearrangements that move no element.
#pragma once

#include <wick/passes/rewrite.hpp>

namespace wick::detail {

/// True if a node of fixed shapes gives all of its operand's elements, in their order.
inline bool keeps_elements(const Graph& graph, Node node) {
  const std::string_view operation = graph.operation(node);
  const Graph::Values operands = graph.operands(node);
  if (operands.size() != 1 || graph.results(node).size() != 1 || graph.is_dynamic(operands[0])) return false;
  const Shape from = graph.shape(operands[0]);
  if (operation == "permute") {
    std::vector<i64> order = graph.attributes(node);
    std::erase_if(order, [&](i64 dim) { return from.sizes[dim] == 1; });
    return std::ranges::is_sorted(order);
  }
  for (const std::string_view picks : {"reshape", "expand", "slice", "narrow", "select", "cat"})
    if (operation == picks) return from.numel() == graph.shape(graph.results(node)[0]).numel();
  return false;
}

WICK_DECL bool simplify_layout(Graph& graph) {
  bool changed = false;
  for (const Node node : graph.nodes()) {
    if (graph.kind(node) == NodeKind::call_function && graph.operation(node) == "detach") {
      replace_node(graph, node, graph.operands(node));
      changed = true;
      continue;
    }
    if (graph.kind(node) != NodeKind::call_function || !keeps_elements(graph, node)) continue;
    const Value operand = graph.operands(node)[0];
    const Shape shape = graph.shape(graph.results(node)[0]);
    const Node before = graph.producer(operand);
    const bool follows_view = graph.operation(before) == "reshape" && keeps_elements(graph, before);
    const Value source = follows_view ? graph.operands(before)[0] : operand;
    if (graph.shape(source) == shape) replace_node(graph, node, {source});
    else if (follows_view || graph.operation(node) != "reshape")
      replace_node(graph, node, {insert_reshape(graph, node, source, shape)});
    else continue;
    changed = true;
  }
  return changed;
}

}  // namespace wick::detail
