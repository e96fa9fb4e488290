// A scan whose step is one whole cell becomes one operator, which takes in a narrow projection of its input too.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

/// The linear layer with frozen weights that gives `sequence` to `scan` alone, if a step can compute it.
inline Node narrow_projection(const Graph& graph, Value sequence, Node scan, const PassContext& context) {
  const Node layer = graph.producer(sequence);
  if (!applies(graph, layer, Op::linear) || only_user(graph, sequence) != scan) return Node::none;
  const Graph::Values operands = graph.operands(layer);
  const i64 features = graph.shape(operands[1])[1];
  const bool is_narrow = features > 0 && features <= most_projected_features;
  return is_narrow && are_known(graph, Span{operands}.subspan(1), context) ? layer : Node::none;
}

inline bool rewrite(Rewriter<fusion("whole_sequence")> site, Node cell) {
  Graph& graph = site.graph;
  const Ir& ir = ir_of(graph);
  const Region body = ir.nodes[cell].region;
  const Node scan = ir.regions[body].owner;
  if (scan == Node::none || graph.kind(scan) != NodeKind::scan) return false;
  for (const Node node : graph.nodes(body))
    if (node != cell && node != graph.output(body) && (!graph.operands(node).empty() || graph.has_effects(node)))
      return false;

  // The step takes the states and one slice. It gives the next states, in either order, and at most h besides.
  const Graph::Values taken = graph.inputs(body);
  const Graph::Values given = graph.outputs(body);
  const Graph::Values next = graph.results(cell);
  const std::size_t states = next.size();
  Graph::Values operands = graph.operands(cell);
  if (std::cmp_not_equal(ir.nodes[scan].target, states) || taken.size() != states + 1 || operands[0] != taken.back())
    return false;
  if (given.size() > states + 1 || (given.size() > states && given.back() != next[0])) return false;
  if (!are_known(graph, Span{operands}.subspan(states + 1), site.context)) return false;
  const Graph::Values starts = graph.operands(scan);
  Graph::Values replaced = graph.results(scan);
  const std::size_t place_of_h = given[0] == next[0] ? 0 : states - 1;
  if (place_of_h != 0) std::swap(replaced[0], replaced[1]);
  for (std::size_t state = 0; state < states; ++state) {
    const std::size_t place = state ^ place_of_h;
    if (operands[1 + state] != taken[place] || given[place] != next[state]) return false;
    operands[1 + state] = starts[place];
  }

  for (Value& weight : Span{operands}.subspan(states + 1)) weight = site.read_before(scan, weight);
  operands[0] = starts[states];
  const bool is_projected = operands.size() == states + 3;
  if (const Node layer = narrow_projection(graph, operands[0], scan, site.context);
      is_projected && layer != Node::none) {
    operands[0] = graph.operands(layer)[0];
    site.append_weights(scan, layer, operands);
  }
  if (states == 2) site.fuse(scan, cell, Op::lstm_sequence, operands, {}, replaced);
  else site.fuse(scan, cell, Op::gru_sequence, operands, {}, replaced);
  graph.erase(scan);
  return true;
}

}  // namespace wick::detail
