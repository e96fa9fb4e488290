// Folding a batch norm into the layer before it: norm(w·x + b) is (s·w)·x + s·(b - mean) + shift.
#pragma once

#include <wick/passes/rewrite.hpp>

namespace wick::detail {

inline bool fold_into_layer(Graph& graph, Node norm, const PassContext& context) {
  const Graph::Values statistics = graph.operands(norm);  // x, mean, variance, [weight, [bias]]
  const Node layer = graph.producer(statistics[0]);
  const std::string_view operation = graph.operation(layer);
  const bool has_channels_second =
      operation == "conv1d" || operation == "conv2d" || (operation == "linear" && graph.shape(statistics[0]).rank == 2);
  if (!has_channels_second || graph.users(statistics[0]).size() != 1) return false;
  const Graph::Values weights = graph.operands(layer);  // x, weight, [bias]
  for (const Graph::Values& group : {statistics, weights})
    if (!are_known(graph, std::span{group}.subspan(1), context)) return false;
  if (!graph.can_replace(graph.results(norm)[0], statistics[0])) return false;

  const auto apply = [&](std::string_view name, const Graph::Values& values) {
    return graph.insert(norm, name, values);
  };
  const Value eps = graph.insert(norm, "full", {}, {graph.dtype(statistics[0]), graph.attribute(norm, "eps")});
  Value scale = apply("rsqrt", {apply("add", {statistics[2], eps})});
  if (statistics.size() > 3) scale = apply("mul", {scale, statistics[3]});
  Value bias = weights.size() > 2 ? apply("sub", {weights[2], statistics[1]}) : apply("neg", {statistics[1]});
  bias = apply("mul", {bias, scale});
  if (statistics.size() > 4) bias = apply("add", {bias, statistics[4]});
  Shape column = graph.shape(weights[1]);
  std::fill(column.sizes + 1, column.sizes + column.rank, 1);
  const Value weight = apply("mul", {weights[1], insert_reshape(graph, norm, scale, column)});
  replace_node(graph, norm, graph.results(graph.insert_copy(norm, layer, {weights[0], weight, bias})));
  graph.erase(layer);
  return true;
}

WICK_DECL bool fold_batch_norm(Graph& graph, const PassContext& context) {
  bool changed = false;
  for (const Node node : graph.nodes())
    if (graph.operation(node) == "batch_norm") changed |= fold_into_layer(graph, node, context);
  return changed;
}

}  // namespace wick::detail
