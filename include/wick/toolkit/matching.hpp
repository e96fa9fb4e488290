// Finding the nodes of a graph that compute what a pattern does, by following operands back from its outputs.
#pragma once

#include <algorithm>

#include <wick/graph/check.hpp>
#include <wick/graph/compare.hpp>

namespace wick::detail {

/// A function's graph, and which of its nodes are *incidental*: constants, sizes, and what follows from those alone.
/// Such nodes come and go with the types that it is traced for, and a graph may share them between many places.
WICK_LAZY struct TracedPattern {
  Ir ir;
  Pool<bool, Node> is_incidental;

  constexpr explicit TracedPattern(Ir traced) : ir{std::move(traced)}, is_incidental{ir.nodes.size()} {
    walk(ir, Region::root, [this](Node node) {
      const NodeRecord& record = ir.nodes[node];
      is_incidental[node] = record.kind == NodeKind::constant ||
                            (record.kind == NodeKind::call_function &&
                             (record.op == Op::size || ranges::all_of(operands_of(ir, node), [this](Value value) {
                                return is_incidental_value(value);
                              })));
    });
  }

  constexpr bool is_incidental_value(Value value) const { return is_incidental[ir.values[value].node]; }
};

/// Pairs a pattern's values with a graph's. After a failure it is of no use, so a search copies it.
WICK_LAZY class Match {
 public:
  enum class Rigour : std::uint8_t {
    outline,  ///< Only which operators feed which, since all else may depend on the types.
    exact,    ///< Attributes and incidental nodes too, for a pattern that was traced for the types at this place.
  };

  /// The pattern's own nodes must be in `region`, and have handles below `first_new`.
  constexpr Match(const TracedPattern<>& pattern, const Ir& graph, Region region, Node first_new, Rigour rigour)
      : pattern_{&pattern}, graph_{&graph}, first_new_{first_new}, rigour_{rigour} {
    regions_[Region::root] = region;
  }

  /// False if the graph's `found` does not compute the pattern's `wanted`.
  constexpr bool pair(Value wanted, Value found) {
    if (rigour_ == Rigour::outline && pattern_->is_incidental_value(wanted)) return true;
    if (values_[wanted] != Value::none)
      return values_[wanted] == found || (pattern_->is_incidental_value(wanted) && pair_producers(wanted, found));
    if (pattern_->ir.producer(wanted).kind != NodeKind::placeholder) return pair_producers(wanted, found);
    values_[wanted] = found;
    return true;
  }

  constexpr bool pair_all(Span<const Value> wanted, Span<const Value> found) {
    return ranges::equal(wanted, found, [this](Value x, Value y) { return pair(x, y); });
  }

  /// None if the value has not been met.
  constexpr Value twin(Value wanted) const { return values_[wanted]; }
  /// The graph's nodes that do the pattern's work, but for those in their regions.
  constexpr const Pool<Node>& nodes() const { return nodes_; }
  constexpr bool has(Node node) const { return ranges::count(nodes_, node) > 0; }
  constexpr const Pool<Node>& incidental_nodes() const { return incidental_nodes_; }

 private:
  /// What a `size` node reads, as a label.
  static constexpr int label_read_by(const Ir& ir, Node node) {
    const Type& type = ir.type(ir.operand(node, 0));
    const auto dim = static_cast<int>(ir.attributes_of(node)[0]);
    return type.label(dim < 0 ? dim + type.shape.rank : dim);
  }

  constexpr bool pair_producers(Value wanted, Value found) {
    const Ir& ir = pattern_->ir;
    const Node a = ir.values[wanted].node;
    const Node b = graph_->values[found].node;
    const NodeRecord& x = ir.nodes[a];
    const NodeRecord& y = graph_->nodes[b];
    if (x.kind != y.kind || !x.op.is(y.op) || x.result_count != y.result_count ||
        found != graph_->result(b, static_cast<int>(wanted) - static_cast<int>(x.first_result)))
      return false;
    if (pattern_->is_incidental[a]) incidental_nodes_.push(b);
    else if (b >= first_new_ || regions_[x.region] != y.region || has_effects(*graph_, b)) return false;
    else if (x.region == Region::root) nodes_.push(b);
    for (int index = 0; index < x.result_count; ++index) values_[ir.result(a, index)] = graph_->result(b, index);

    if (x.kind == NodeKind::constant)
      return ir.type(wanted) == graph_->type(found) &&
             have_same_bytes(*ir.constants[x.target], *graph_->constants[y.target]);
    if (x.kind != NodeKind::call_function)
      return x.target == y.target && ir.operation(a) == graph_->operation(b) && pair_control(a, b);
    // A named dimension has one size, whichever tensor it is read from.
    if (x.op == Op::size && label_read_by(ir, a) >= Type::first_named)
      return label_read_by(ir, a) == label_read_by(*graph_, b);
    return ir.tensor_count(a) == graph_->tensor_count(b) && pair_operands(a, b, ir.tensor_count(a)) &&
           pair_attributes(a, b);
  }

  constexpr bool pair_operands(Node a, Node b, int count) {
    for (int index = 0; index < count; ++index)
      if (!pair(pattern_->ir.operand(a, index), graph_->operand(b, index))) return false;
    return true;
  }

  constexpr bool pair_attributes(Node a, Node b) {
    const Ir& ir = pattern_->ir;
    const bool is_exact = rigour_ == Rigour::exact;
    if (is_exact && ir.nodes[a].attributes.count != graph_->nodes[b].attributes.count) return false;
    for (int index = 0; index < ir.nodes[a].attributes.count; ++index) {
      const Value wanted = ir.dynamic_attribute(a, index);
      const Value found = graph_->dynamic_attribute(b, index);
      if (is_exact && (wanted == Value::none) != (found == Value::none)) return false;
      const auto place = static_cast<std::size_t>(index);
      if (wanted == Value::none) {
        if (is_exact && ir.attributes_of(a)[place] != graph_->attributes_of(b)[place]) return false;
      } else if (found == Value::none ? !pattern_->is_incidental_value(wanted) : !pair(wanted, found)) {
        return false;
      }
    }
    return true;
  }

  constexpr bool pair_control(Node a, Node b) {
    const Ir& ir = pattern_->ir;
    for (int index = 0; index < ir.nodes[a].region_count; ++index) {
      const Region wanted = ir.region(a, index);
      const Region found = regions_[wanted] = graph_->region(b, index);
      if (!pair_all(inputs_of(ir, wanted), inputs_of(*graph_, found)) ||
          !pair_all(outputs_of(ir, wanted), outputs_of(*graph_, found)))
        return false;
    }
    // A scan's further operands are the sizes of its results, which follow from the rest.
    const bool is_scan = ir.nodes[a].kind == NodeKind::scan;
    return pair_operands(
        a, b, is_scan ? static_cast<int>(inputs_of(ir, ir.region(a, 0)).size()) : ir.nodes[a].operands.count);
  }

  const TracedPattern<>* pattern_;
  const Ir* graph_;
  Node first_new_;
  Rigour rigour_;
  Pool<Region, Region> regions_{pattern_->ir.regions.size(), Region::none};
  Pool<Value, Value> values_{pattern_->ir.values.size(), Value::none};
  Pool<Node> nodes_;
  Pool<Node> incidental_nodes_;
};

/// A match as a part of its graph: whether it can be taken out, and where its replacement goes.
WICK_LAZY class MatchSite {
 public:
  constexpr MatchSite(Ir& ir, const Match<>& match, Span<const Value> inputs, Span<const Value> outputs)
      : ir_{ir},
        match_{match},
        inputs_{inputs},
        outputs_{outputs},
        last_{*std::max_element(match.nodes().begin(), match.nodes().end(),
                                [this](Node a, Node b) { return order(a) < order(b); })},
        region_{ir.nodes[last_].region} {}

  /// The node of the match that runs last.
  constexpr Node last() const { return last_; }

  /// The node in front of which every input is defined and no output has been used, after moving there what the inputs
  /// need. It is none, and nothing has moved, if the match must stay.
  constexpr Node make_place() {
    Node place = ir_.nodes[last_].next;
    for (const Node node : match_.nodes()) {
      for (const Value result : results_of(ir_, node)) {
        for (const Node user : outside_users(result)) {
          if (ranges::count(outputs_, result) == 0) return Node::none;
          if (order(in_region(user)) < order(place)) place = in_region(user);
        }
      }
    }
    // What runs earlier than it did must not overtake a write that it reads, or a check that guards it.
    for (Node node = place; order(node) < order(last_); node = ir_.nodes[node].next)
      if (has_effects(ir_, node)) return Node::none;
    Pool<Node> late;
    for (const Value input : inputs_)
      if (!gather(input, place, late)) return Node::none;
    ranges::sort(late, [this](Node a, Node b) { return order(a) < order(b); });
    for (const Node node : late) {
      ir_.unlink(node);
      ir_.link(node, region_, place);
    }
    return place;
  }

  /// Erases the match, once its outputs have no users outside, and the incidental nodes that only it needed.
  constexpr void erase() {
    Pool<Node> left = match_.nodes();
    left.append(match_.incidental_nodes().data(), match_.incidental_nodes().size());
    const auto is_used = [this](Value result) { return ir_.values[result].first_use >= 0; };
    for (bool changed = true; std::exchange(changed, false);) {
      for (const Node node : left) {
        if (!contains(ir_, node) || ranges::any_of(results_of(ir_, node), is_used)) continue;
        ir_.erase(node);
        changed = true;
      }
    }
  }

 private:
  constexpr i64 order(Node node) const { return ir_.nodes[node].order; }

  /// The node of the match's region that is `node` or holds it, or none.
  constexpr Node in_region(Node node) const {
    while (node != Node::none && ir_.nodes[node].region != region_) node = ir_.regions[ir_.nodes[node].region].owner;
    return node;
  }

  constexpr Pool<Node> outside_users(Value value) const {
    Pool<Node> users;
    for (int use = ir_.values[value].first_use; use >= 0; use = ir_.uses[use].next)
      if (!goes_with_match(ir_.uses[use].user)) users.push(ir_.uses[use].user);
    return users;
  }

  constexpr bool goes_with_match(Node node) const {
    if (match_.has(in_region(node))) return true;
    return ranges::count(match_.incidental_nodes(), node) > 0 &&
           ranges::all_of(results_of(ir_, node), [this](Value result) {
             return ranges::count(inputs_, result) == 0 && outside_users(result).empty();
           });
  }

  /// Adds the nodes from `place` on that `value` needs. False if it needs the match itself.
  constexpr bool gather(Value value, Node place, Pool<Node>& late) const {
    for (Pool<Value> waiting{1, value}; !waiting.empty();) {
      const Node node = in_region(ir_.values[waiting.pop()].node);
      if (match_.has(node) || node == place) return false;
      if (node == Node::none || order(node) < order(place) || ranges::count(late, node) > 0) continue;
      late.push(node);
      for (const Value needed : operands_of(ir_, node)) waiting.push(needed);
      for (const Value needed : captures_of(ir_, node)) waiting.push(needed);
    }
    return true;
  }

  Ir& ir_;
  const Match<>& match_;
  Span<const Value> inputs_;
  Span<const Value> outputs_;
  Node last_;
  Region region_;
};

}  // namespace wick::detail
