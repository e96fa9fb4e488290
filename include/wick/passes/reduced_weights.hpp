// Keeping the frozen weights of linear layers and embeddings in fewer bits.
#pragma once

#include <wick/core/weight_type.hpp>
#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

inline bool is_reducible(const Graph& graph, Value weight, const PassContext& context) {
  return graph.dtype(weight) == DType::f32 && graph.shape(weight).rank == 2 && known_elements(graph, weight, context);
}

/// Makes a linear layer of each product with a frozen weight's transpose, which folding would make a second weight of.
inline bool absorb_weight_transposes(Graph& graph, const PassContext& context) {
  bool changed = graph.inline_leaves();
  for (const Node node : graph.nodes()) {
    if (!applies(graph, node, Op::matmul)) continue;
    const Graph::Values operands = graph.operands(node);
    const Node turn = graph.producer(operands[1]);
    if (!applies(graph, turn, Op::permute) || graph.attributes(turn) != std::vector<i64>{1, 0}) continue;
    const Value weight = graph.operands(turn)[0];
    if (!is_reducible(graph, weight, context)) continue;
    insert_fused(graph, node, node, Op::linear, {operands[0], weight}, {}, graph.results(node));
    graph.erase(node);
    changed = true;
  }
  if (changed) remove_dead_code(graph);
  return changed;
}

[[noreturn]] inline void refuse_weight(const Graph& graph, Node layer, Value weight, const Elements& elements,
                                       WeightType type) {
  // Without their signs, the bits of floats rise with their size, and those of NaN come last.
  float worst = 0;
  for (const float value : Span{reinterpret_cast<const float*>(elements.storage->data()),
                                static_cast<std::size_t>(elements.type.shape.numel())})
    if (std::bit_cast<std::uint32_t>(value) << 1 > std::bit_cast<std::uint32_t>(worst) << 1) worst = value;
  const Node source = graph.producer(weight);
  const std::string path = graph.module_path(layer);
  const std::string name = graph.kind(source) == NodeKind::get_attr
                               ? graph.target(source)
                               : "the weight of " + (path.empty() ? std::string{graph.operation(layer)} : path);
  raise(graph.name(), ": ", name, " cannot be kept as ", format_of(type).name, ": it holds ", double{worst});
}

/// The elements and the scales of a layer's weight. The evaluator gives every user of a weight the same two.
inline Graph::Values insert_reduced(Graph& graph, Node layer, Value weight, WeightType type,
                                    const PassContext& context) {
  const Pool<Elements> full{1, known_elements(graph, weight, context)};
  const int transposed = applies(graph, layer, Op::matmul) ? 1 : 0;
  const Node reduction =
      graph.producer(graph.insert(layer, Op::reduce_weight, {weight}, {format_of(type).stored, transposed}));
  const Pool<Elements> reduced = context.weights->evaluate(ir_of(graph), reduction, full);
  if (reduced.empty()) refuse_weight(graph, layer, weight, full[0], type);
  graph.erase(reduction);
  return {graph.insert_constant(layer, reduced[0]), graph.insert_constant(layer, reduced[1])};
}

/// It throws if a weight does not fit the type.
inline bool reduce_weights(Graph& graph, WeightType type, const PassContext& context) {
  bool changed = false;
  for (const Node node : graph.nodes()) {
    const bool looks_up = applies(graph, node, Op::embedding);
    if (!looks_up && !applies(graph, node, Op::linear) && !applies(graph, node, Op::matmul)) continue;
    Graph::Values operands = graph.operands(node);
    const auto weight = operands.begin() + (looks_up ? 0 : 1);
    if (!is_reducible(graph, *weight, context)) continue;
    const i64 features = graph.shape(*weight)[applies(graph, node, Op::matmul) ? 0 : 1];
    if (features % format_of(type).weights_per_element() != 0) continue;
    const Graph::Values reduced = insert_reduced(graph, node, *weight, type, context);
    *weight = reduced[0];
    operands.insert(weight + 1, reduced[1]);
    const Primitive op = looks_up ? Primitive{Op::reduced_embedding} : Primitive{Op::reduced_linear};
    insert_fused(graph, node, node, op, operands, {}, graph.results(node));
    graph.erase(node);
    changed = true;
  }
  if (!changed) return false;
  remove_dead_code(graph);
  graph.check();
  return true;
}

}  // namespace wick::detail
