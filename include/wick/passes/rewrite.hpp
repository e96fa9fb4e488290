// Steps that several passes take.
#pragma once

#include <wick/graph/graph.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail {

using AttributeArguments = std::vector<AttributeArgument>;

/// True if the node applies this built-in operator.
WICK_LAZY constexpr bool applies(const Graph& graph, Node node, Op op) {
  if (node == Node::none || !graph.contains(node)) return false;
  const NodeRecord& record = ir_of(graph).nodes[node];
  return record.kind == NodeKind::call_function && record.op == op;
}

WICK_LAZY constexpr bool can_replace_all(const Graph& graph, const Graph::Values& old,
                                         const Graph::Values& replacements) {
  return ranges::equal(old, replacements,
                       [&](Value a, Value b) { return has_same_bounds(ir_of(graph).type(a), ir_of(graph).type(b)); });
}

/// Gives the users of `node` the values that stand for its results, and erases it.
WICK_LAZY constexpr void replace_node(Graph& graph, Node node, const Graph::Values& replacements) {
  const Graph::Values results = graph.results(node);
  for (std::size_t index = 0; index < results.size(); ++index) graph.replace_uses(results[index], replacements[index]);
  graph.erase(node);
}

/// The value of a bool scalar, if it is a constant.
WICK_LAZY constexpr std::optional<bool> known_truth(const Graph& graph, Value condition) {
  const NodeRecord& record = ir_of(graph).producer(condition);
  if (record.kind != NodeKind::constant) return std::nullopt;
  return ir_of(graph).constants[record.target]->data()[0] != 0;
}

WICK_LAZY constexpr Value insert_reshape(Graph& graph, Node before, Value x, const Shape& shape) {
  return graph.insert(before, Op::reshape, {x}, {shape.begin(), shape.end()});
}

}  // namespace wick::detail
WICK_END_COMPACT
