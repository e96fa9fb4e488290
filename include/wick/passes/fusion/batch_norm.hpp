// Folding a batch norm into the layer before it: norm(w·x + b) is (s·w)·x + s·(b - mean) + shift.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

/// A norm takes its mean off first, but folded, `s·(b - mean)` must cancel against the sum and leaves its rounding
/// error behind. Up to this size that is about 1e-5.
inline constexpr double largest_folded_offset = 256;

/// It says whether it changed the graph, which it may do by adding only dead code.
inline bool rewrite(Rewriter<fusion("batch_norm")> site, Node norm) {
  Graph& graph = site.graph;
  const Graph::Values statistics = graph.operands(norm);  // x, mean, variance, [weight, [bias]]
  const Node layer = graph.producer(statistics[0]);
  const bool has_channels_second = applies(graph, layer, Op::conv1d) || applies(graph, layer, Op::conv2d) ||
                                   (applies(graph, layer, Op::linear) && graph.shape(statistics[0]).rank == 2);
  if (!has_channels_second || graph.users(statistics[0]).size() != 1) return false;
  const Graph::Values weights = graph.operands(layer);  // x, weight, [bias]
  for (const Graph::Values& group : {statistics, weights})
    if (!are_known(graph, Span{group}.subspan(1), site.context)) return false;
  if (!graph.can_replace(graph.results(norm)[0], statistics[0]) || graph.shape(statistics[1]).numel() == 0)
    return false;

  // These are computed now. If one cannot be, nor can the test below, and they are all dead code.
  const auto apply = [&](Primitive op, const Graph::Values& values, const AttributeArguments& attributes = {}) {
    return insert_folded(graph, norm, op, values, attributes, site.context);
  };
  const auto number = [&](double value) { return apply(Op::full, {}, {graph.dtype(statistics[0]), value}); };
  Value scale = apply(Op::rsqrt, {apply(Op::add, {statistics[2], number(graph.attribute(norm, "eps"))})});
  if (statistics.size() > 3) scale = apply(Op::mul, {scale, statistics[3]});
  Value bias = weights.size() > 2 ? apply(Op::sub, {weights[2], statistics[1]}) : apply(Op::neg, {statistics[1]});
  bias = apply(Op::mul, {bias, scale});
  // A scale that is not finite fails this too. Being one bool, the answer is a condition on the reuse of the code.
  const Value largest = apply(Op::amax, {apply(Op::abs, {bias})}, {1});
  if (known_truth(graph, apply(Op::le, {largest, number(largest_folded_offset)})) != true) return true;
  if (statistics.size() > 4) bias = apply(Op::add, {bias, statistics[4]});
  Shape column = graph.shape(weights[1]);
  std::fill(column.sizes + 1, column.sizes + column.rank, 1);
  const Value weight = site.insert(norm, Op::mul, {weights[1], site.insert_reshape(norm, scale, column)});
  replace_node(graph, norm, graph.results(graph.insert_copy(norm, layer, {weights[0], weight, bias})));
  graph.erase(layer);
  return true;
}

}  // namespace wick::detail
