// Gives `linear`, and `matmul` with one matrix on the right, the bias and the epilogue that follow them.
#pragma once

#include <wick/passes/fusion/epilogue.hpp>

namespace wick::detail {

/// What `add` adds to `sum`, if that is one number for each of `features` columns.
constexpr Value added_bias(const Graph& graph, Node add, Value sum, i64 features) {
  const Value other = other_term(graph, add, sum);
  if (other == Value::none) return other;
  const Type& type = type_of(graph, other);
  const bool is_bias = !type.is_dynamic() && type.shape.rank == 1 && type.shape[0] == features;
  return is_bias ? other : Value::none;
}

/// Replaces a layer of `features` results by `op`, whose operand `bias_place` is the bias and whose attributes are
/// those of an epilogue and then `others`. False if nothing follows that it could take.
template <int Row>
constexpr bool take_ending(Rewriter<Row> site, Node layer, i64 features, std::size_t bias_place,
                           typename Rewriter<Row>::Produced op, const AttributeArguments& others) {
  Graph& graph = site.graph;
  Graph::Values operands = graph.operands(layer);
  const Value product = graph.results(layer)[0];
  const Node next = only_user(graph, product);
  const Value bias = operands.size() == bias_place ? added_bias(graph, next, product, features) : Value::none;
  EpilogueMatch match = match_epilogue(graph, bias == Value::none ? product : graph.results(next)[0]);
  if (bias != Value::none) {
    match.nodes.insert(match.nodes.begin(), layer);
    operands.push_back(bias);
  }
  if (match.nodes.size() == 1) return false;

  const Node last = match.nodes.back();
  site.ensure_bias(last, operands, features, bias_place);
  if (match.residual != Value::none) operands.push_back(match.residual);
  AttributeArguments attributes = match.attributes();
  for (const AttributeArgument& other : others) attributes.push_back(other);
  site.fuse(last, layer, op, operands, attributes, {match.result});
  erase_nodes(graph, match.nodes);
  return true;
}

constexpr bool rewrite(Rewriter<fusion("linear")> site, Node layer) {
  const bool inputs_first = applies(site.graph, layer, Op::matmul);
  const Type weight = type_of(site.graph, site.graph.operands(layer)[1]);
  if (weight.dtype != DType::f32 || weight.is_dynamic() || weight.shape.rank != 2 || weight.shape.numel() == 0)
    return false;
  return take_ending(site, layer, weight.shape[inputs_first ? 1 : 0], 2, Op::fused_linear, {inputs_first ? 1 : 0});
}

}  // namespace wick::detail
