// Steps that several passes take.
#pragma once

#include <wick/passes/passes.hpp>

namespace wick::detail {

using AttributeArguments = std::vector<AttributeArgument>;

/// True if the node applies this built-in operator.
inline bool applies(const Graph& graph, Node node, Op op) {
  if (node == Node::none || !graph.contains(node)) return false;
  const NodeRecord& record = ir_of(graph).nodes[node];
  return record.kind == NodeKind::call_function && record.op == op;
}

/// A pass keeps the bounds too. Lower ones could prove a user wrong, which is no error while that user never runs.
inline bool can_replace_all(const Graph& graph, const Graph::Values& old, const Graph::Values& replacements) {
  return ranges::equal(old, replacements,
                       [&](Value a, Value b) { return graph.can_replace(a, b) && graph.shape(a) == graph.shape(b); });
}

/// Gives the users of `node` the values that stand for its results, and erases it.
inline void replace_node(Graph& graph, Node node, const Graph::Values& replacements) {
  const Graph::Values results = graph.results(node);
  for (std::size_t index = 0; index < results.size(); ++index) graph.replace_uses(results[index], replacements[index]);
  graph.erase(node);
}

inline Value insert_reshape(Graph& graph, Node before, Value x, const Shape& shape) {
  return graph.insert(before, Op::reshape, {x}, {shape.begin(), shape.end()});
}

/// The elements of a constant or a frozen member.
inline Elements known_elements(const Graph& graph, Value value, const PassContext& context) {
  const Node node = graph.producer(value);
  if (graph.kind(node) == NodeKind::get_attr) return context.weights.frozen(ir_of(graph), node);
  if (graph.kind(node) != NodeKind::constant) return {};
  const Ir& ir = ir_of(graph);
  return {ir.type(value), ir.constants[ir.nodes[node].target]};
}

inline bool are_known(const Graph& graph, Span<const Value> values, const PassContext& context) {
  for (const Value value : values)
    if (!known_elements(graph, value, context)) return false;
  return true;
}

/// True for a product that gives each filter of a `conv2d` a factor, as folding a batch norm makes.
inline bool scales_filters(const Graph& graph, Node node) {
  if (!applies(graph, node, Op::mul)) return false;
  const Graph::Values factors = graph.operands(node);
  const Value product = graph.results(node)[0];
  const Shape shape = graph.shape(factors[0]);
  const std::vector<Node> users = graph.users(product);
  return shape.rank == 4 && graph.shape(factors[1]) == Shape{shape[0], 1, 1, 1} && users.size() == 1 &&
         applies(graph, users[0], Op::conv2d) && graph.operands(users[0])[1] == product;
}

}  // namespace wick::detail
