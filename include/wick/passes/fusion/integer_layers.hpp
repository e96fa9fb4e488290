// Putting layers on integers. As a fusion it takes those whose input and weight lie on grids already, as they do in a
// quantised ONNX file, and so changes a result by no more than rounding.
#pragma once

#include <wick/passes/fusion/epilogue.hpp>

namespace wick::detail {

/// Whether `make_integer_layer` can take a convolution.
inline bool takes_integers(const Graph& graph, Node layer) {
  const bool expands = applies(graph, layer, Op::expanded_depthwise);
  if (!expands && (!applies(graph, layer, Op::conv2d_channels_last) || graph.attribute(layer, "groups") != 1))
    return false;
  const Shape weight = graph.shape(graph.operands(layer)[expands ? 4 : 1]);
  return (weight[1] + 3) / 4 * weight.numel(2, 4) <= ops::most_integer_words;
}

/// Replaces a convolution by one on the results of a `quantize` and of a `quantize_filters`.
inline void make_integer_layer(Graph& graph, Node layer, Node quantized, const Graph::Values& filters,
                               const PassContext& context) {
  const bool expands = applies(graph, layer, Op::expanded_depthwise);
  Graph::Values operands = graph.operands(layer);
  const auto weight = operands.begin() + (expands ? 4 : 1);
  operands[0] = graph.results(quantized)[0];
  weight[0] = filters[0];
  weight[2] = insert_folded(graph, layer, Op::mul, {weight[2], filters[1]}, {}, context);
  operands.insert(weight + 3, graph.results(quantized)[1]);
  const Primitive op = expands ? Primitive{Op::integer_expanded_depthwise} : Primitive{Op::integer_conv2d};
  insert_fused(graph, layer, layer, op, operands, attribute_arguments(graph, layer), graph.results(layer));
  graph.erase(layer);
}

inline bool rewrite(Rewriter<fusion("integer_layers")> site, Node snapping) {
  Graph& graph = site.graph;
  const Value snapped = graph.results(snapping)[0];
  Node quantized[2] = {Node::none, Node::none};  // For linear layers, and for convolutions.
  for (const Node layer : graph.users(snapped)) {
    const bool convolves = applies(graph, layer, Op::conv2d_channels_last) && takes_integers(graph, layer);
    const bool is_fused = applies(graph, layer, Op::fused_linear);
    if (!convolves && !is_fused && !applies(graph, layer, Op::linear) && !applies(graph, layer, Op::matmul)) continue;
    Graph::Values operands = graph.operands(layer);
    const Shape shape = graph.shape(operands[1]);
    const bool transposed = is_fused ? graph.attribute(layer, "inputs_first") != 0 : applies(graph, layer, Op::matmul);
    if (operands[0] != snapped || shape.numel() == 0 || !known_elements(graph, operands[1], site.context) ||
        (!convolves && (shape.rank != 2 || shape[transposed ? 0 : 1] > 4 * ops::most_integer_words)))
      continue;
    const Graph::Values filters =
        insert_evaluated(graph, layer, Op::quantize_filters, {operands[1]}, {transposed, true}, site.context);
    if (filters.empty()) continue;

    Node& input = quantized[convolves ? 1 : 0];
    if (input == Node::none)
      input = site.fuse(snapping, snapping, Op::quantize, graph.operands(snapping), {convolves}, {});
    if (convolves) {
      make_integer_layer(graph, layer, input, filters, site.context);
      continue;
    }
    site.ensure_bias(layer, operands, shape[transposed ? 1 : 0]);
    operands[0] = graph.results(input)[0];
    operands[1] = filters[0];
    operands.insert(operands.begin() + 3, {filters[1], graph.results(input)[1]});
    AttributeArguments ending = is_fused ? attribute_arguments(graph, layer) : EpilogueMatch{}.attributes();
    if (is_fused) ending.pop_back();
    site.fuse(layer, layer, Op::integer_linear, operands, ending, graph.results(layer));
    graph.erase(layer);
  }
  return quantized[0] != Node::none || quantized[1] != Node::none;
}

}  // namespace wick::detail
