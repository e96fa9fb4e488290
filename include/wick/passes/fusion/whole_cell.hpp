// A small recurrent cell of one row takes in the linear layers before its gates.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

/// Beyond this many weights, steps are too long for their number to matter, and a linear layer can skip zeros.
inline constexpr i64 most_cell_weights = i64{1} << 15;

/// The linear layer that gives one row of gates to `user` alone, perhaps through a view, if its weights are frozen.
inline Node gate_layer(const Graph& graph, Value gates, Node user, const PassContext& context) {
  Node layer = graph.producer(gates);
  if (only_user(graph, gates) != user) return Node::none;
  if (applies(graph, layer, Op::reshape)) {
    const Value viewed = graph.operands(layer)[0];
    if (only_user(graph, viewed) != layer) return Node::none;
    layer = graph.producer(viewed);
  }
  if (!applies(graph, layer, Op::linear)) return Node::none;
  const Graph::Values operands = graph.operands(layer);
  const Shape weight = graph.shape(operands[1]);
  if (graph.is_dynamic(operands[0]) || weight[0] != graph.shape(gates).numel() || weight[1] == 0) return Node::none;
  return are_known(graph, Span{operands}.subspan(1), context) ? layer : Node::none;
}

inline bool rewrite(Rewriter<fusion("whole_cell")> site, Node update) {
  Graph& graph = site.graph;
  const PassContext& context = site.context;
  const bool is_lstm = applies(graph, update, Op::lstm_update);
  const Graph::Values given = graph.operands(update);
  const Type state = type_of(graph, given.back());
  if (state.is_dynamic() || state.shape.numel(0, state.shape.rank - 1) != 1) return false;
  const Node user = is_lstm ? graph.producer(given[0]) : update;
  if (is_lstm && (!applies(graph, user, Op::add) || only_user(graph, given[0]) != update)) return false;
  Graph::Values shares = graph.operands(user);
  if (!have_same_type(graph, shares[0], shares[1])) return false;
  if (is_lstm && gate_layer(graph, shares[1], user, context) == Node::none) std::swap(shares[0], shares[1]);
  const Node from_state = gate_layer(graph, shares[1], user, context);
  const Node from_input = gate_layer(graph, shares[0], user, context);
  if (from_state == Node::none) return false;
  const Value h = graph.operands(from_state)[0];
  if (!is_lstm && h != given.back()) return false;
  const auto weights_of = [&](Node layer) {
    return layer == Node::none ? 0 : graph.shape(graph.operands(layer)[1]).numel();
  };
  if (weights_of(from_state) + weights_of(from_input) > most_cell_weights) return false;

  Graph::Values operands{from_input == Node::none ? shares[0] : graph.operands(from_input)[0], h};
  if (is_lstm) operands.push_back(given.back());
  for (const Node layer : {from_state, from_input})
    if (layer != Node::none) site.append_weights(update, layer, operands);
  if (is_lstm) site.fuse(update, update, Op::lstm_cell, operands, {}, graph.results(update));
  else site.fuse(update, update, Op::gru_cell, operands, {}, graph.results(update));
  graph.erase(update);
  return true;
}

}  // namespace wick::detail
