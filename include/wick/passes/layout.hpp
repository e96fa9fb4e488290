// Rearrangements that move no element.
#pragma once

#include <wick/passes/rewrite.hpp>

namespace wick::detail {

/// True if a node of fixed shapes gives all of its operand's elements, in their order.
WICK_LAZY constexpr bool keeps_elements(const Graph& graph, Node node) {
  const Graph::Values operands = graph.operands(node);
  if (operands.size() != 1 || graph.results(node).size() != 1 || graph.is_dynamic(operands[0])) return false;
  const Shape from = graph.shape(operands[0]);
  if (applies(graph, node, Op::permute)) {
    i64 last = -1;
    for (const i64 dim : graph.attributes(node))
      if (from.sizes[dim] != 1 && std::exchange(last, dim) > dim) return false;
    return true;
  }
  for (const Op picks : {Op::reshape, Op::expand, Op::slice, Op::narrow, Op::select, Op::cat})
    if (applies(graph, node, picks)) return from.numel() == graph.shape(graph.results(node)[0]).numel();
  return false;
}

/// Removes rearrangements that change nothing, and makes views of those that move no element.
WICK_LAZY constexpr bool simplify_layout(Graph& graph) {
  bool changed = false;
  for (const Node node : graph.nodes()) {
    if (applies(graph, node, Op::detach)) {
      replace_node(graph, node, graph.operands(node));
      changed = true;
      continue;
    }
    if (graph.kind(node) != NodeKind::call_function || !keeps_elements(graph, node)) continue;
    const Value operand = graph.operands(node)[0];
    const Shape shape = graph.shape(graph.results(node)[0]);
    const Node before = graph.producer(operand);
    const bool follows_view = applies(graph, before, Op::reshape) && keeps_elements(graph, before);
    const Value source = follows_view ? graph.operands(before)[0] : operand;
    if (graph.shape(source) == shape) replace_node(graph, node, {source});
    else if (follows_view || !applies(graph, node, Op::reshape))
      replace_node(graph, node, {insert_reshape(graph, node, source, shape)});
    else continue;
    changed = true;
  }
  return changed;
}

}  // namespace wick::detail
