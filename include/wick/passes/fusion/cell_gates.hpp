// The gates of an LSTM or a GRU cell become one node.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

using GateRewriter = Rewriter<fusion("cell_gates")>;

/// Takes an expression apart from its result on. Whatever does not match is none, and so are all the parts of none.
class CellPattern {
 public:
  struct Pair {
    Value first = Value::none;
    Value second = Value::none;
  };

  constexpr CellPattern(const Graph& graph, Node last) : graph_{graph}, last_{last} {}

  /// The operand of a unary `op`.
  constexpr Value inside(Op op, Value value) const { return is_part(op, value) ? operand(value, 0) : Value::none; }

  constexpr Pair operands(Op op, Value value) const {
    return is_part(op, value) ? Pair{operand(value, 0), operand(value, 1)} : Pair{};
  }

  /// The operands of a commutative node, in the order that puts first one which `is_first` accepts.
  template <class Test>
  constexpr Pair ordered(Pair pair, Test is_first) const {
    if (pair.first == Value::none || is_first(pair.first)) return pair;
    return is_first(pair.second) ? Pair{pair.second, pair.first} : Pair{};
  }

  /// `sigmoid(first) * second`
  constexpr Pair gated(Value value) const {
    const Pair factors =
        ordered(operands(Op::mul, value), [this](Value factor) { return is_part(Op::sigmoid, factor); });
    return {inside(Op::sigmoid, factors.first), factors.second};
  }

  /// What `value` is cut from, if it is piece `index` of `count` equal pieces of the last dimension.
  constexpr Value whole(Value value, i64 index, i64 count) const {
    const bool is_slice = is_part(Op::slice, value);
    if (!is_slice && !is_part(Op::narrow, value)) return Value::none;
    const Node cut = graph_.producer(value);
    const Type& type = type_of(graph_, operand(value, 0));
    const int last = type.shape.rank - 1;
    const i64 size = graph_.shape(value)[last];
    const std::vector<i64> at = graph_.attributes(cut);
    const bool is_piece = graph_.operands(cut).size() == 1 && type.label(last) == Type::fixed && at[0] == last &&
                          at[1] == index * size && type.shape[last] == count * size && (!is_slice || at[3] == 1);
    return is_piece ? operand(value, 0) : Value::none;
  }

  /// True if the state and a piece of the gates have one type, so that nothing is broadcast.
  constexpr bool is_state_for(Value state, Value piece) const {
    return state != Value::none && piece != Value::none && graph_.dtype(state) == DType::f32 &&
           have_same_type(graph_, state, piece);
  }

  /// True if `op` gives the value, in the region of the last node, for one user or as the pattern's result.
  constexpr bool is_part(Op op, Value value) const {
    if (value == Value::none) return false;
    const Node node = graph_.producer(value);
    if (!applies(graph_, node, op) || ir_of(graph_).nodes[node].region != ir_of(graph_).nodes[last_].region)
      return false;
    return node == last_ || value == shared || only_user(graph_, value) != Node::none;
  }

  Value shared = Value::none;  ///< A part that may have more users.

 private:
  constexpr Value operand(Value value, int index) const { return ir_of(graph_).operand(graph_.producer(value), index); }

  const Graph& graph_;
  Node last_;
};

/// `next = sigmoid(f) * c + sigmoid(i) * tanh(g)`, and `last` gives `sigmoid(o) * tanh(next)`.
constexpr bool fuse_lstm_update(GateRewriter site, Node last) {
  Graph& graph = site.graph;
  CellPattern pattern{graph, last};
  const Value h = graph.results(last)[0];
  const auto [output, squashed] = pattern.gated(h);
  const Value gates = pattern.whole(output, 3, 4);
  const Value next = pattern.shared = pattern.inside(Op::tanh, squashed);
  if (gates == Value::none) return false;
  const auto [kept, added] = pattern.ordered(pattern.operands(Op::add, next), [&](Value term) {
    return pattern.whole(pattern.gated(term).first, 1, 4) == gates;
  });
  const auto [forget, c] = pattern.gated(kept);
  const auto [input, candidate] = pattern.gated(added);
  if (pattern.whole(input, 0, 4) != gates || pattern.whole(pattern.inside(Op::tanh, candidate), 2, 4) != gates ||
      !pattern.is_state_for(c, forget))
    return false;
  site.fuse(graph.producer(next), last, Op::lstm_update, {gates, c}, {}, {h, next});
  return true;
}

/// `n = tanh(input_n + sigmoid(input_r + state_r) * state_n)`, and `last` gives
/// `(h - n) * sigmoid(input_z + state_z) + n`.
constexpr bool fuse_gru_update(GateRewriter site, Node last) {
  Graph& graph = site.graph;
  CellPattern pattern{graph, last};
  const Value next = graph.results(last)[0];
  const auto [candidate, change] = pattern.ordered(
      pattern.operands(Op::add, next), [&](Value term) { return applies(graph, graph.producer(term), Op::tanh); });
  pattern.shared = candidate;
  const auto [update, difference] = pattern.gated(change);
  const auto [h, subtracted] = pattern.operands(Op::sub, difference);
  const auto [reset_part, input_part] = pattern.ordered(pattern.operands(Op::add, pattern.inside(Op::tanh, candidate)),
                                                        [&](Value term) { return pattern.is_part(Op::mul, term); });
  const auto [reset, state_part] = pattern.gated(reset_part);
  const Value input = pattern.whole(input_part, 2, 3);
  const Value state = pattern.whole(state_part, 2, 3);
  if (input == Value::none || state == Value::none || subtracted != candidate) return false;
  const auto is_gate = [&](Value sum, i64 index) {
    const CellPattern::Pair terms = pattern.ordered(pattern.operands(Op::add, sum),
                                                    [&](Value term) { return pattern.whole(term, index, 3) == input; });
    return pattern.whole(terms.second, index, 3) == state;
  };
  if (!is_gate(reset, 0) || !is_gate(update, 1) || !pattern.is_state_for(h, input_part) ||
      !pattern.is_state_for(h, state_part) || graph.users(candidate).size() != 2)
    return false;
  site.fuse(last, last, Op::gru_update, {input, state, h}, {}, {next});
  return true;
}

/// Either cell ends in a user of a `tanh`.
constexpr bool rewrite(GateRewriter site, Node tanh) {
  for (const Node last : site.graph.users(site.graph.results(tanh)[0]))
    if (applies(site.graph, last, Op::mul) ? fuse_lstm_update(site, last)
                                           : applies(site.graph, last, Op::add) && fuse_gru_update(site, last))
      return true;
  return false;
}

}  // namespace wick::detail
