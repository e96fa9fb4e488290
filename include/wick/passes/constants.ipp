// Constant folding.
#pragma once

#include <wick/passes/rewrite.hpp>

namespace wick::detail {

/// How much larger than its operands a folded result may be. Beyond that, computing it is cheaper than keeping it.
inline constexpr std::size_t max_folding_growth = std::size_t{4} << 20;

inline bool fold_node(Graph& graph, Node node, const PassContext& context) {
  if (graph.kind(node) != NodeKind::call_function || graph.has_effects(node)) return false;
  Pool<Elements> operands;
  std::size_t room = max_folding_growth;
  for (const Value operand : graph.operands(node)) {
    const Elements elements = known_elements(graph, operand, context);
    if (!elements) return false;
    room += elements.type.bytes();
    operands.push(elements);
  }
  const Graph::Values values = graph.results(node);
  for (const Value result : values)
    if (graph.is_dynamic(result) || Type{graph.dtype(result), graph.shape(result)}.bytes() > room) return false;
  if (context.keeps_filter_scales && scales_filters(graph, node)) return false;
  // A node that fails stays, to fail when the program runs, and only if it is reached.
  const Pool<Elements> results = context.weights.evaluate(ir_of(graph), node, operands);
  if (results.empty()) return false;
  for (int index = 0; const Value value : values)
    if (results[index++].type.shape != graph.shape(value)) return false;
  Graph::Values constants;
  for (const Elements& result : results) constants.push_back(graph.insert_constant(node, result));
  replace_node(graph, node, constants);
  return true;
}

/// Applies a primitive of one result, and gives that as a constant if it can be computed now.
inline Value insert_folded(Graph& graph, Node before, Primitive op, const Graph::Values& operands,
                           const AttributeArguments& attributes, const PassContext& context) {
  const Value result = graph.insert(before, op, operands, attributes);
  if (!fold_node(graph, graph.producer(result), context)) return result;
  return graph.results(ir_of(graph).nodes[before].previous)[0];
}

inline bool is_known_true(const Graph& graph, Value condition) {
  const Node node = graph.producer(condition);
  if (graph.kind(node) != NodeKind::constant) return false;
  const View elements = graph.constant(node);
  return elements.span<bool>()[0];
}

WICK_DECL bool fold_constants(Graph& graph, const PassContext& context) {
  bool changed = false;
  for (const Node node : graph.nodes()) changed |= fold_node(graph, node, context);
  return changed;
}

}  // namespace wick::detail
