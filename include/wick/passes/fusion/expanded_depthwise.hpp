// Joining a pointwise convolution to the depthwise one after it, once both have their channels last.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

inline bool rewrite(Rewriter<fusion("expanded_depthwise")> site, Node pointwise) {
  Graph& graph = site.graph;
  const Value wide = graph.results(pointwise)[0];
  const Node depthwise = only_user(graph, wide);
  if (!applies(graph, depthwise, Op::conv2d_channels_last)) return false;
  const Graph::Values first = graph.operands(pointwise);
  const Graph::Values second = graph.operands(depthwise);
  if (first.size() > 4 || second.size() > 4 || second[0] != wide) return false;
  const std::vector<i64> inner = graph.attributes(pointwise);
  if (graph.shape(first[1]).numel(2, 4) != 1 ||
      !are_defaults(inner.data() + ops::epilogue_attribute_count, ops::conv2d_attributes) ||
      !ops::is_sliding(graph.shape(second[1]), graph.attributes(depthwise).data()))
    return false;

  AttributeArguments attributes = attribute_arguments(graph, depthwise);
  const AttributeArguments between = attribute_arguments(graph, pointwise);
  attributes.insert(attributes.end(), between.begin(), between.begin() + ops::epilogue_attribute_count);
  const Graph::Values operands{first[0], second[1], second[2], second[3], first[1], first[2], first[3]};
  site.fuse(depthwise, pointwise, Op::expanded_depthwise, operands, attributes, graph.results(depthwise));
  graph.erase(depthwise);
  graph.erase(pointwise);
  return true;
}

}  // namespace wick::detail
