// Gives a linear layer with reduced weights the bias and the epilogue that follow it.
#pragma once

#include <wick/passes/fusion/linear.hpp>

namespace wick::detail {

inline bool rewrite(Rewriter<fusion("reduced_linear")> site, Node layer) {
  const Graph& graph = site.graph;
  const std::size_t bias_place = applies(graph, layer, Op::quantized_linear) ? 4 : 3;
  const std::vector<i64> words = graph.attributes(layer);
  if (graph.operands(layer).size() > bias_place + 1 || !are_defaults(words.data(), ops::epilogue_attributes))
    return false;
  const Shape result = graph.shape(graph.results(layer)[0]);
  return take_ending(site, layer, result[result.rank - 1], bias_place,
                     decltype(site)::Produced{ir_of(graph).nodes[layer]},
                     {words.begin() + ops::epilogue_attribute_count, words.end()});
}

}  // namespace wick::detail
