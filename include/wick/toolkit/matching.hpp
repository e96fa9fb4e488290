// Finding the nodes of a graph that compute what a pattern does, by following operands back from its outputs.
#pragma once

#include <cstring>

#include <wick/core/list.hpp>
#include <wick/graph/ir.hpp>

namespace wick::detail {

/// A function's graph, and which of its nodes are *incidental*: constants, sizes, and what follows from those alone.
/// Such nodes come and go with the types that it is traced for, and a graph may share them between many places.
WICK_LAZY struct TracedPattern {
  Ir ir;
  Pool<bool, Node> is_incidental;

  explicit TracedPattern(Ir traced) : ir{std::move(traced)}, is_incidental{ir.nodes.size()} {
    walk(ir, Region::root, [this](Node node) {
      const NodeRecord& record = ir.nodes[node];
      is_incidental[node] = record.kind == NodeKind::constant ||
                            (record.kind == NodeKind::call_function &&
                             (record.op == Op::size || ranges::all_of(operands_of(ir, node), [this](Value value) {
                                return is_incidental_value(value);
                              })));
    });
  }

  bool is_incidental_value(Value value) const { return is_incidental[ir.values[value].node]; }
};

/// Pairs a pattern's values with a graph's. After a failure it is of no use, so a search copies it.
WICK_LAZY class Match {
 public:
  enum class Rigour : std::uint8_t {
    outline,  ///< Only which operators feed which, since all else may depend on the types.
    exact,    ///< Attributes and incidental nodes too, for a pattern that was traced for the types at this place.
  };

  /// The pattern's own nodes must be in `region`, and have handles below `first_new`.
  Match(const TracedPattern<>& pattern, const Ir& graph, Region region, Node first_new, Rigour rigour)
      : pattern_{&pattern}, graph_{&graph}, first_new_{first_new}, rigour_{rigour} {
    regions_[Region::root] = region;
  }

  /// False if the graph's `found` does not compute the pattern's `wanted`.
  bool pair(Value wanted, Value found) {
    if (rigour_ == Rigour::outline && pattern_->is_incidental_value(wanted)) return true;
    if (values_[wanted] != Value::none)
      return values_[wanted] == found || (pattern_->is_incidental_value(wanted) && pair_producers(wanted, found));
    if (pattern_->ir.producer(wanted).kind != NodeKind::placeholder) return pair_producers(wanted, found);
    values_[wanted] = found;
    return true;
  }

  bool pair_all(Span<const Value> wanted, Span<const Value> found) {
    return ranges::equal(wanted, found, [this](Value x, Value y) { return pair(x, y); });
  }

  /// None if the value has not been met.
  Value twin(Value wanted) const { return values_[wanted]; }
  /// The graph's nodes that do the pattern's work, but for those in their regions.
  const List<Node>& nodes() const { return nodes_; }
  bool has(Node node) const { return ranges::count(nodes_, node) > 0; }
  const List<Node>& incidental_nodes() const { return incidental_nodes_; }

 private:
  /// What a `size` node reads, as a label.
  static int label_read_by(const Ir& ir, Node node) {
    const Type& type = ir.type(ir.operand(node, 0));
    const auto dim = static_cast<int>(ir.attributes_of(node)[0]);
    return type.label(dim < 0 ? dim + type.shape.rank : dim);
  }

  bool pair_producers(Value wanted, Value found) {
    const Ir& ir = pattern_->ir;
    const Node a = ir.values[wanted].node;
    const Node b = graph_->values[found].node;
    const NodeRecord& x = ir.nodes[a];
    const NodeRecord& y = graph_->nodes[b];
    if (x.kind != y.kind || !x.op.is(y.op) || x.result_count != y.result_count ||
        found != graph_->result(b, static_cast<int>(wanted) - static_cast<int>(x.first_result)))
      return false;
    if (pattern_->is_incidental[a]) incidental_nodes_.push_back(b);
    else if (b >= first_new_ || regions_[x.region] != y.region || has_effects(*graph_, b)) return false;
    else if (x.region == Region::root) nodes_.push_back(b);
    for (int index = 0; index < x.result_count; ++index) values_[ir.result(a, index)] = graph_->result(b, index);

    if (x.kind == NodeKind::constant)
      return ir.type(wanted) == graph_->type(found) &&
             std::memcmp(ir.constants[x.target]->data(), graph_->constants[y.target]->data(),
                         ir.type(wanted).bytes()) == 0;
    if (x.kind != NodeKind::call_function)
      return x.target == y.target && ir.operation(a) == graph_->operation(b) && pair_control(a, b);
    // A named dimension has one size, whichever tensor it is read from.
    if (x.op == Op::size && label_read_by(ir, a) >= Type::first_named)
      return label_read_by(ir, a) == label_read_by(*graph_, b);
    return ir.tensor_count(a) == graph_->tensor_count(b) && pair_operands(a, b, ir.tensor_count(a)) &&
           pair_attributes(a, b);
  }

  bool pair_operands(Node a, Node b, int count) {
    for (int index = 0; index < count; ++index)
      if (!pair(pattern_->ir.operand(a, index), graph_->operand(b, index))) return false;
    return true;
  }

  bool pair_attributes(Node a, Node b) {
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

  bool pair_control(Node a, Node b) {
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
  List<Node> nodes_;
  List<Node> incidental_nodes_;
};

}  // namespace wick::detail
