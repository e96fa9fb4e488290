// The fusion that docs/tour.md adds.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

inline bool rewrite(Rewriter<fusion("double_negation")> site, Node outer) {
  Graph& graph = site.graph;
  const Node inner = graph.producer(graph.operands(outer)[0]);
  if (!applies(graph, inner, Op::neg)) return false;
  replace_node(graph, outer, graph.operands(inner));
  return true;
}

}  // namespace wick::detail
