// One-dimensional convolutions take in a pointwise convolution that is added to them, and then an epilogue.
#pragma once

#include <wick/passes/fusion/epilogue.hpp>

namespace wick::detail {

class Conv1dFusion {
 public:
  explicit Conv1dFusion(Rewriter<fusion("conv1d")> site) : site_{site} {}

  bool run() {
    const std::vector<Node> nodes = graph_.nodes();
    bool changed = false;
    // Pointwise ones go last, or they would take for their residual a layer whose side input they could be.
    for (const bool takes_pointwise : {false, true}) {
      for (const Node node : nodes) {
        if (!is_causal(node) && !applies(graph_, node, Op::conv1d)) continue;
        if (is_pointwise(node) != takes_pointwise || !suits(node)) continue;
        fuse(node);
        changed = true;
      }
    }
    return changed;
  }

 private:
  /// A product of blocks makes better use of the cache, unless the layer is this small or its positions this few.
  static constexpr i64 max_filters = 32;
  static constexpr i64 max_weights = 2048;
  static constexpr i64 max_positions = 8;

  bool is_causal(Node layer) const { return applies(graph_, layer, Op::causal_conv1d); }
  bool is_pointwise(Node layer) const {
    return applies(graph_, layer, Op::conv1d) && graph_.shape(graph_.operands(layer)[1])[2] == 1 &&
           graph_.attribute(layer, "stride") == 1 && graph_.attribute(layer, "pad_left") == 0 &&
           graph_.attribute(layer, "pad_right") == 0;
  }
  /// The input, the weight and perhaps a bias.
  Graph::Values own_operands(Node layer) const {
    const Graph::Values all = graph_.operands(layer);
    return {all.begin() + (is_causal(layer) ? 2 : 0), all.end()};
  }

  bool suits(Node layer) const {
    const Graph::Values operands = own_operands(layer);
    if (graph_.dtype(operands[0]) != DType::f32 || graph_.attribute(layer, "groups") != 1) return false;
    if (!are_known(graph_, Span{operands}.subspan(1), site_.context)) return false;
    const Shape weight = graph_.shape(operands[1]);
    if (weight.numel(1, 3) > most_filter_weights) return false;
    // Fewer filters than a tile holds take as long as a full one.
    const bool is_small = weight[0] <= max_filters && std::max<i64>(weight[0], 8) * weight.numel(1, 3) <= max_weights;
    const bool is_dense = is_causal(layer) || graph_.attribute(layer, "stride") == 1;
    const i64 positions = graph_.shape(graph_.results(layer).back())[2];
    return weight.numel() > 0 && ((is_small && is_dense) || positions <= max_positions);
  }

  /// A causal layer stays where it is, ahead of the writes to its state, so it can only use what is there by then.
  bool can_use(Node layer, Value value) const { return !is_causal(layer) || is_visible(ir_of(graph_), value, layer); }

  /// The pointwise convolution that is added to `sum` and used for nothing else, or none.
  Node find_side(Node layer, Value sum) const {
    const Node add = only_user(graph_, sum);
    const Value other = other_term(graph_, add, sum);
    if (other == Value::none) return Node::none;
    const Node side = graph_.producer(other);
    if (!is_pointwise(side) || only_user(graph_, other) != add) return Node::none;
    const bool fits = suits(side) && have_same_type(graph_, sum, other) && can_use(layer, graph_.operands(side)[0]);
    return fits ? side : Node::none;
  }

  Value insert_bias(Node before, const Graph::Values& own, const Graph::Values& side) {
    const Value added = side.size() > 2 ? site_.read_before(before, side[2]) : Value::none;
    if (own.size() > 2) return added == Value::none ? own[2] : site_.insert(before, Op::add, {own[2], added});
    return added != Value::none ? added : site_.insert_filled(before, graph_.shape(own[1])[0], 0);
  }

  void fuse(Node layer) {
    const bool causal = is_causal(layer);
    Graph::Values results = graph_.results(layer);
    const Node side = find_side(layer, results.back());
    const Value sum = side == Node::none ? results.back() : graph_.results(only_user(graph_, results.back()))[0];
    EpilogueMatch match = match_epilogue(graph_, sum);
    if (match.residual != Value::none && !can_use(layer, match.residual))
      match = {.nodes = {graph_.producer(sum)}, .result = sum};
    const Node before = causal ? layer : match.nodes.back();

    const Graph::Values own = own_operands(layer);
    const Graph::Values mixed = side == Node::none ? Graph::Values{} : graph_.operands(side);
    Graph::Values operands = graph_.operands(layer);
    if (own.size() > 2) operands.pop_back();
    operands.push_back(insert_bias(before, own, mixed));
    if (side != Node::none) operands.insert(operands.end(), {mixed[0], site_.read_before(before, mixed[1])});
    if (match.residual != Value::none) operands.push_back(match.residual);

    AttributeArguments attributes = match.attributes();
    const std::vector<i64> plain = graph_.attributes(layer);
    for (const i64 attribute : Span{plain}.subspan(1)) attributes.emplace_back(attribute);
    results.back() = match.result;
    if (causal) site_.fuse(before, layer, Op::fused_causal_conv1d, operands, attributes, results);
    else site_.fuse(before, layer, Op::fused_conv1d, operands, attributes, results);
    erase_nodes(graph_, match.nodes);
    if (side == Node::none) return;
    graph_.erase(side);
    graph_.erase(layer);
  }

  Rewriter<fusion("conv1d")> site_;
  Graph& graph_ = site_.graph;
};

inline bool rewrite(Rewriter<fusion("conv1d")> site) { return Conv1dFusion{site}.run(); }

}  // namespace wick::detail
