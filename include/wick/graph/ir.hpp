// A graph's tables as a whole: the few edits that keep their links right, and walks over them. Nothing here checks that
// an edit makes sense.
#pragma once

#include <vector>

#include <wick/graph/records.hpp>
#include <wick/platform/storage.hpp>

namespace wick::detail {

template <class T, class Index, int>
using GrowingTable = Pool<T, Index>;

struct Ir : IrTables<GrowingTable> {
  Pool<Ref<Storage>> constants;
  ConcreteType module;

  constexpr Value operand(Node node, int index) const { return uses[nodes[node].operands.first + index].value; }
  constexpr Value result(Node node, int index = 0) const { return offset(nodes[node].first_result, index); }
  constexpr Region region(Node node, int index) const { return offset(nodes[node].first_region, index); }
  constexpr const Type& type(Value value) const { return values[value].type; }
  constexpr const NodeRecord& producer(Value value) const { return nodes[values[value].node]; }
  constexpr std::string_view text(Extent extent) const { return stored_text(characters, extent); }
  /// A placeholder that no argument declared is a tensor.
  constexpr InputRecord input(int index) const { return index < inputs.size() ? inputs[index] : InputRecord{}; }

  constexpr Span<const i64> attributes_of(Node node) const {
    const Extent extent = nodes[node].attributes;
    if (extent.count == 0) return {};
    return {attributes.begin() + extent.first, static_cast<std::size_t>(extent.count)};
  }

  /// Of a `call_function`.
  constexpr const Operator& description(Node node) const { return describe(nodes[node].op); }
  constexpr std::string_view operation(Node node) const {
    if (nodes[node].kind == NodeKind::call_module && nodes[node].target < 0) return text(nodes[node].name);
    return nodes[node].kind == NodeKind::call_function ? name_of(nodes[node].op) : name_of(nodes[node].kind);
  }
  /// The type that an operator's attributes of the kind `element` have.
  constexpr DType element_type(Node node) const {
    if (nodes[node].result_count > 0) return type(result(node)).dtype;
    return nodes[node].operands.count > 0 ? type(operand(node, 0)).dtype : DType::f32;
  }
  /// True for a `print`, or a call of another log sink.
  bool logs(Node node) const { return nodes[node].op == custom_op && description(node).sink != nullptr; }

  /// How many operands are tensors to the operator. The rest are its dynamic attributes.
  constexpr int tensor_count(Node node) const {
    return nodes[node].operands.count - std::popcount(nodes[node].dynamic);
  }

  /// The operand that gives an attribute when the program runs, or none.
  constexpr Value dynamic_attribute(Node node, int attribute) const {
    const unsigned dynamic = nodes[node].dynamic;
    if ((dynamic >> attribute & 1) == 0) return Value::none;
    return operand(node, tensor_count(node) + std::popcount(dynamic & ((1U << attribute) - 1)));
  }

  /// The user's line that a node comes from: its own, or that of the nearest call of a module around it.
  constexpr Location users_line(Location where, int frame) const {
    for (Location place = where;; place = frames[frame].where, frame = frames[frame].parent) {
      if (place.is_users()) return place;
      if (frame < 0) return where;
    }
  }

  /// Notes that the graph holds the `forward` of the `Function` called `name`. An empty name stands for none.
  constexpr void note_own_gradient(std::string_view name) {
    if (method.own_gradient.count == 0 && !name.empty()) method.own_gradient = store_text(characters, name);
  }

  /// Makes a node that is in no region yet, without operands, attributes or results.
  constexpr Node create(NodeRecord record) {
    record.operands = {uses.size(), 0};
    record.attributes = {attributes.size(), 0};
    record.first_result = static_cast<Value>(values.size());
    record.result_count = 0;
    record.region = Region::none;
    return nodes.push(record);
  }

  // These three extend the node that was created last.
  constexpr void add_operand(Node node, Value value) {
    ++nodes[node].operands.count;
    attach(uses.push({.user = node}), value);
  }
  constexpr void add_attribute(Node node, i64 word) {
    ++nodes[node].attributes.count;
    attributes.push(word);
  }
  constexpr Value add_result(Node node, const Type& result_type) {
    ++nodes[node].result_count;
    return values.push({result_type, node});
  }

  /// Puts a node into a region, before another or at the end.
  constexpr void link(Node node, Region into, Node before = Node::none) {
    RegionRecord& list = regions[into];
    NodeRecord& record = nodes[node];
    record.region = into;
    record.next = before;
    Node& successors_previous = before == Node::none ? list.last : nodes[before].previous;
    record.previous = successors_previous;
    successors_previous = node;
    (record.previous == Node::none ? list.first : nodes[record.previous].next) = node;
    const i64 low = record.previous == Node::none ? 0 : nodes[record.previous].order;
    const i64 half = before == Node::none ? order_gap : (nodes[before].order - low) / 2;
    record.order = low + (before == Node::none || half < order_gap >> 16 ? half : order_gap >> 16);
    if (record.order == low) renumber(into);
  }

  /// Takes a node out of its region. It keeps its `next`, so a walk can go on from it.
  constexpr void unlink(Node node) {
    NodeRecord& record = nodes[node];
    RegionRecord& list = regions[record.region];
    (record.previous == Node::none ? list.first : nodes[record.previous].next) = record.next;
    (record.next == Node::none ? list.last : nodes[record.next].previous) = record.previous;
    record.region = Region::none;
  }

  /// Removes a node and everything in its regions.
  constexpr void erase(Node node) {
    for (int index = 0; index < nodes[node].region_count; ++index)
      for (const Region inner = region(node, index); regions[inner].last != Node::none;) erase(regions[inner].last);
    drop_operands(node);
    unlink(node);
  }

  constexpr void drop_operands(Node node) {
    Extent& operands = nodes[node].operands;
    while (operands.count > 0) detach(operands.first + --operands.count);
  }

  /// Gives any node one more operand. A node's operands lie in a row, so the longer list goes at the end of the table.
  constexpr void append_operand(Node node, Value value) {
    const Extent old = nodes[node].operands;
    drop_operands(node);
    nodes[node].operands.first = uses.size();
    for (int index = 0; index < old.count; ++index) add_operand(node, uses[old.first + index].value);
    add_operand(node, value);
  }

  constexpr void set_use(int use, Value value) {
    detach(use);
    attach(use, value);
  }

  constexpr void replace_uses(Value old, Value replacement) {
    while (old != replacement && values[old].first_use >= 0) set_use(values[old].first_use, replacement);
  }

 private:
  static constexpr i64 order_gap = i64{1} << 32;

  constexpr void renumber(Region region) {
    i64 order = 0;
    for (Node node = regions[region].first; node != Node::none; node = nodes[node].next)
      nodes[node].order = order += order_gap;
  }

  constexpr void attach(int use, Value value) {
    int& first = values[value].first_use;
    uses[use] = {value, uses[use].user, -1, first};
    if (first >= 0) uses[first].previous = use;
    first = use;
  }

  constexpr void detach(int use) {
    const Use& entry = uses[use];
    (entry.previous < 0 ? values[entry.value].first_use : uses[entry.previous].next) = entry.next;
    if (entry.next >= 0) uses[entry.next].previous = entry.previous;
  }
};

enum class Depth : std::uint8_t { whole, to_leaves };

/// Calls `function` on each node of a region in order, and on the nodes in a node's regions after the node itself.
/// The function may erase the node that it is given.
template <Depth How = Depth::whole, class Function>
WICK_SMALL constexpr void walk(const Ir& ir, Region region, Function&& function) {
  for (Node node = ir.regions[region].first; node != Node::none; node = ir.nodes[node].next) {
    function(node);
    if (How == Depth::to_leaves && ir.nodes[node].kind == NodeKind::call_module) continue;
    for (int index = 0; index < ir.nodes[node].region_count; ++index) walk<How>(ir, ir.region(node, index), function);
  }
}

/// The nodes in the order of `walk`. Code that runs once loops over this, which compiles faster than a `walk` for each
/// body.
template <Depth How = Depth::whole>
constexpr std::vector<Node> nodes_of(const Ir& ir, Region region = Region::root) {
  std::vector<Node> all;
  walk<How>(ir, region, [&all](Node node) { all.push_back(node); });
  return all;
}

// With libstdc++ 12, clang cannot evaluate a vector that is constructed with a size.
WICK_LAZY constexpr std::vector<Value> operands_of(const Ir& ir, Node node) {
  std::vector<Value> values;
  values.reserve(static_cast<std::size_t>(ir.nodes[node].operands.count));
  for (int index = 0; index < ir.nodes[node].operands.count; ++index) values.push_back(ir.operand(node, index));
  return values;
}

WICK_LAZY constexpr std::vector<Value> results_of(const Ir& ir, Node node) {
  std::vector<Value> values;
  for (int index = 0; index < ir.nodes[node].result_count; ++index) values.push_back(ir.result(node, index));
  return values;
}

WICK_LAZY constexpr std::vector<Value> inputs_of(const Ir& ir, Region region) {
  std::vector<Value> values;
  for (Node node = ir.regions[region].first; ir.nodes[node].kind == NodeKind::placeholder; node = ir.nodes[node].next)
    values.push_back(ir.result(node));
  return values;
}

WICK_LAZY constexpr std::vector<Value> outputs_of(const Ir& ir, Region region) {
  return operands_of(ir, ir.regions[region].last);
}

/// Each node that has the value as an operand, once.
WICK_LAZY constexpr std::vector<Node> users_of(const Ir& ir, Value value) {
  Pool<Node> all;
  for (int use = ir.values[value].first_use; use >= 0; use = ir.uses[use].next) all.push(ir.uses[use].user);
  ranges::sort(all, [](Node a, Node b) { return a < b; });
  std::vector<Node> users;
  for (const Node user : all)
    if (users.empty() || users.back() != user) users.push_back(user);
  return users;
}

/// The values from outside a node that its regions use, once for each use.
WICK_LAZY constexpr std::vector<Value> captures_of(const Ir& ir, Node node) {
  std::vector<Value> captures;
  const auto note = [&](Node user) {
    for (const Value value : operands_of(ir, user)) {
      Node owner = ir.regions[ir.producer(value).region].owner;
      while (owner != Node::none && owner != node) owner = ir.regions[ir.nodes[owner].region].owner;
      if (owner != node) captures.push_back(value);
    }
  };
  for (int index = 0; index < ir.nodes[node].region_count; ++index) walk(ir, ir.region(node, index), note);
  return captures;
}

/// The first scan in a region or below it, or none.
WICK_LAZY constexpr Node first_scan(const Ir& ir, Region region = Region::root) {
  for (const Node node : nodes_of(ir, region))
    if (ir.nodes[node].kind == NodeKind::scan) return node;
  return Node::none;
}

/// For each member, whether the graph writes it.
WICK_LAZY constexpr Pool<bool> written_members(const Ir& ir) {
  Pool<bool> is_written{ir.module.members.size()};
  for (const Node node : nodes_of(ir))
    if (ir.nodes[node].kind == NodeKind::set_attr) is_written[ir.nodes[node].target] = true;
  return is_written;
}

WICK_SMALL constexpr bool has_effects(const Ir& ir, Node node) {
  const NodeRecord& record = ir.nodes[node];
  if (record.kind == NodeKind::set_attr || record.kind == NodeKind::call_method) return true;
  if (record.kind == NodeKind::call_function) return record.result_count == 0;
  for (int index = 0; index < record.region_count; ++index)
    for (Node inner = ir.regions[ir.region(node, index)].first; inner != Node::none; inner = ir.nodes[inner].next)
      if (has_effects(ir, inner)) return true;
  return false;
}

}  // namespace wick::detail
