// Copying nodes, with their regions, to another place in their graph or into another graph.
#pragma once

#include <wick/core/hash_index.hpp>
#include <wick/graph/ir.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail {

WICK_LAZY class NodeCopier {
 public:
  constexpr explicit NodeCopier(Ir& ir) : ir_{ir}, source_{ir} {}
  /// Copies from the graph of a function, which has no members. The copies belong to the module call `frame`.
  constexpr NodeCopier(Ir& ir, const Ir& source, int frame) : ir_{ir}, source_{source}, frame_{frame} {
    ir.note_own_gradient(source.text(source.method.own_gradient));
  }

  /// From here on, copies take `replacement` where the originals take `original`.
  constexpr void map(Value original, Value replacement) {
    index_.insert(static_cast<std::uint64_t>(original), twins_.push(replacement));
  }

  constexpr Value twin(Value value) const {
    const int found = index_.find(static_cast<std::uint64_t>(value));
    return found < 0 ? value : twins_[found];
  }
  constexpr std::vector<Value> twins(std::vector<Value> values) const {
    for (Value& value : values) value = twin(value);
    return values;
  }

  constexpr Node copy(Node original, Span<const Value> operands, Region into, Node before = Node::none) {
    NodeRecord record = source_.nodes[original];
    if (&source_ != &ir_) adopt(record);
    const int first_region = ir_.regions.size();
    ir_.regions.resize(first_region + record.region_count);
    if (record.region_count > 0) record.first_region = static_cast<Region>(first_region);
    const Node node = ir_.create(record);
    for (const Value operand : operands) ir_.add_operand(node, operand);
    for (int index = 0; index < record.attributes.count; ++index)
      ir_.add_attribute(node, source_.attributes[record.attributes.first + index]);
    for (const Value result : results_of(source_, original))
      map(result, ir_.add_result(node, Type{source_.type(result)}));
    ir_.link(node, into, before);
    for (int index = 0; index < record.region_count; ++index) {
      const Region region = ir_.region(node, index);
      ir_.regions[region].owner = node;
      for (Node inner = source_.regions[source_.region(original, index)].first; inner != Node::none;
           inner = source_.nodes[inner].next)
        copy(inner, twins(operands_of(source_, inner)), region);
    }
    return node;
  }

  /// Copies what a region computes from `inputs`, and gives the values that stand for its outputs.
  constexpr std::vector<Value> copy_region(Region region, Span<const Value> inputs, Node before) {
    Node node = source_.regions[region].first;
    for (const Value input : inputs) {
      map(source_.result(node), input);
      node = source_.nodes[node].next;
    }
    for (; source_.nodes[node].kind != NodeKind::output; node = source_.nodes[node].next)
      copy(node, twins(operands_of(source_, node)), ir_.nodes[before].region, before);
    return twins(operands_of(source_, node));
  }

 private:
  /// Makes a record of the other graph refer to this one's tables.
  constexpr void adopt(NodeRecord& record) {
    if (record.kind == NodeKind::constant) record.target = ir_.constants.push(source_.constants[record.target]);
    if (record.name.count > 0) record.name = store_text(ir_.characters, source_.text(record.name));
    record.origin.where = source_.users_line(record.origin.where, record.frame);
    record.frame = frame_;
  }

  Ir& ir_;
  const Ir& source_;
  int frame_ = 0;
  Pool<Value> twins_;
  HashIndex index_;
};

}  // namespace wick::detail
WICK_END_COMPACT
