// Copying nodes, with their regions, to another place in their graph.
#pragma once

#include <unordered_map>

#include <wick/graph/ir.hpp>

namespace wick::detail {

class NodeCopier {
 public:
  explicit NodeCopier(Ir& ir) : ir_{ir} {}

  /// From here on, copies take `replacement` where the originals take `original`.
  void map(Value original, Value replacement) { twins_[original] = replacement; }

  Value twin(Value value) const {
    const auto found = twins_.find(value);
    return found == twins_.end() ? value : found->second;
  }
  std::vector<Value> twins(std::vector<Value> values) const {
    for (Value& value : values) value = twin(value);
    return values;
  }

  Node copy(Node original, std::span<const Value> operands, Region into, Node before = Node::none) {
    NodeRecord record = ir_.nodes[original];
    const int first_region = ir_.regions.size();
    ir_.regions.resize(first_region + record.region_count);
    if (record.region_count > 0) record.first_region = static_cast<Region>(first_region);
    const Node node = ir_.create(record);
    for (const Value operand : operands) ir_.add_operand(node, operand);
    for (int index = 0; index < record.attributes.count; ++index)
      ir_.add_attribute(node, ir_.attributes[record.attributes.first + index]);
    for (const Value result : results_of(ir_, original)) map(result, ir_.add_result(node, Type{ir_.type(result)}));
    ir_.link(node, into, before);
    for (int index = 0; index < record.region_count; ++index) {
      const Region region = ir_.region(node, index);
      ir_.regions[region].owner = node;
      for (Node inner = ir_.regions[ir_.region(original, index)].first; inner != Node::none;
           inner = ir_.nodes[inner].next)
        copy(inner, twins(operands_of(ir_, inner)), region);
    }
    return node;
  }

 private:
  Ir& ir_;
  std::unordered_map<Value, Value> twins_;
};

}  // namespace wick::detail
