// Pointwise operators on large floating tensors, of which only the last has users elsewhere, become one
// `pointwise_chain`.
#pragma once

#include <wick/passes/fusion/fusing.hpp>

namespace wick::detail {

class ChainFusion {
 public:
  explicit ChainFusion(Rewriter<fusion("chain")> site) : site_{site} {}

  bool run() {
    const std::vector<Node> nodes = graph_.nodes();
    for (int writes = 0; const Node node : nodes) {
      writes_before_[node] = writes;
      writes += ir_.nodes[node].kind == NodeKind::set_attr ? 1 : 0;
    }
    bool changed = false;
    for (std::size_t index = nodes.size(); index-- > 0;) {
      if (!graph_.contains(nodes[index]) || !can_be_link(nodes[index])) continue;
      links_ = Pool<Node>{1, nodes[index]};
      while (links_.size() < max_attributes && grow()) continue;
      if (links_.size() < 2) continue;
      fuse();
      changed = true;
    }
    return changed;
  }

 private:
  /// A chain keeps all its operands alive until it runs, where a long sum would have needed two at a time.
  static constexpr int most_whole_operands = 4;

  Value result() const { return ir_.result(links_.back()); }
  bool is_link(Node node) const { return ranges::find(links_, node) != links_.end(); }
  bool is_whole(Value value) const { return have_same_type(graph_, value, result()); }

  /// True if the chain's rule accepts the operand in every call.
  static bool broadcasts_simply(const Type& operand, const Type& result) {
    const int added = result.shape.rank - operand.shape.rank;
    ops::SimpleBroadcast broadcast;
    for (int dim = 0; dim < result.shape.rank; ++dim) {
      const i64 size = dim < added ? 1 : operand.shape[dim - added];
      const int label = dim < added ? Type::fixed : operand.label(dim - added);
      const bool is_one = size == 1 && label == Type::fixed;
      const bool is_same = size == result.shape[dim] && label == result.label(dim) && label != Type::unnamed;
      if (is_one && is_same) continue;
      if ((!is_one && !is_same) || !broadcast.add(is_one)) return false;
    }
    return true;
  }

  bool can_be_link(Node node) const {
    const NodeRecord& record = ir_.nodes[node];
    if (record.kind != NodeKind::call_function || ops::link_function(record.op) < 0) return false;
    const Type& type = ir_.type(ir_.result(node));
    if (!is_floating(type.dtype) || type.shape.numel() < ops::least_chain_elements) return false;
    bool has_whole = false;
    for (const Value operand : operands_of(ir_, node)) {
      if (!broadcasts_simply(ir_.type(operand), type)) return false;
      has_whole |= ir_.type(operand) == type;
    }
    return has_whole;
  }

  bool has_only_links_as_users(Value value) const {
    for (int use = ir_.values[value].first_use; use >= 0; use = ir_.uses[use].next)
      if (!is_link(ir_.uses[use].user)) return false;
    return true;
  }

  /// What the links read from outside, each once.
  Graph::Values operands() const {
    Graph::Values all;
    for (const Node link : links_)
      for (const Value value : operands_of(ir_, link))
        if (!is_link(ir_.values[value].node) && ranges::find(all, value) == all.end()) all.push_back(value);
    return all;
  }

  /// Adds the producer of one operand. None moves past the write of a slot, whose old value would have to be copied.
  bool grow() {
    const Node last = links_.back();
    for (const Value value : operands()) {
      const Node node = ir_.values[value].node;
      if (!is_whole(value) || ir_.nodes[node].region != ir_.nodes[last].region || !has_only_links_as_users(value) ||
          !can_be_link(node) || writes_before_[node] != writes_before_[last])
        continue;
      const Pool<Node> before = links_;
      int place = links_.push(node);
      for (; place > 0 && ir_.nodes[links_[place - 1]].order > ir_.nodes[node].order; --place)
        std::swap(links_[place - 1], links_[place]);
      if (ranges::count_if(operands(), [this](Value operand) { return is_whole(operand); }) <= most_whole_operands)
        return true;
      links_ = before;
    }
    return false;
  }

  /// The result may take the first operand's memory. Best is the slot that it is stored to, and then a temporary.
  int merit_as_first(Value operand) const {
    if (!is_whole(operand)) return 0;
    if (!has_only_links_as_users(operand)) return 1;
    const NodeRecord& source = ir_.producer(operand);
    const NodeRecord& next = ir_.nodes[ir_.nodes[links_.back()].next];
    if (source.kind == NodeKind::get_attr && next.kind == NodeKind::set_attr && next.target == source.target) return 3;
    return source.kind == NodeKind::call_function ? 2 : 1;
  }

  void fuse() {
    Graph::Values inputs = operands();
    Value* best = inputs.data();
    for (Value& input : inputs) best = merit_as_first(input) > merit_as_first(*best) ? &input : best;
    std::swap(inputs[0], *best);
    Graph::Values values = inputs;
    const auto number = [&](Value value) { return static_cast<int>(ranges::find(values, value) - values.begin()); };
    AttributeArguments words;
    for (const Node link : links_) {
      const Graph::Values read = operands_of(ir_, link);
      words.emplace_back(
          ops::Link{ops::link_function(ir_.nodes[link].op), number(read.front()), number(read.back())}.word());
      values.push_back(ir_.result(link));
    }
    site_.fuse(links_.back(), links_.back(), Op::pointwise_chain, inputs, words, {result()});
    erase_nodes(graph_, links_);
  }

  Rewriter<fusion("chain")> site_;
  Graph& graph_ = site_.graph;
  const Ir& ir_ = ir_of(graph_);
  Pool<int, Node> writes_before_{ir_.nodes.size()};  ///< For each node that the graph had at the start.
  Pool<Node> links_;                                 ///< In their order.
};

inline bool rewrite(Rewriter<fusion("chain")> site) { return ChainFusion{site}.run(); }

}  // namespace wick::detail
