// Deciding where values may share memory. Tensors are immutable, so every decision here must be invisible.
#pragma once

#include <wick/graph/ir.hpp>

namespace wick::detail {

/// Reading a slot costs nothing unless a write would show through, and an operator that `updates` works in place
/// when nothing else needs its operand. That is what makes writing one row of a cache cost one row.
class Sharing {
 public:
  /// Bytecode has dense tensors, of which only a `reshape` is a view. With strides, slices and transposes are too.
  enum class Views : std::uint8_t { dense, strided };

  constexpr explicit Sharing(const Ir& ir, Views views = Views::dense)
      : ir_{ir},
        views_{views},
        positions_{ir.nodes.size()},
        ends_{ir.nodes.size()},
        values_{ir.values.size()},
        slots_{ir.module.members.size()},
        is_special_{ir.nodes.size()} {
    number(Region::root);
    const std::vector<Node> nodes = nodes_of(ir);
    for (const Node node : nodes) note_uses(node);
    for (const Node node : nodes) decide(node);
  }

  /// For a `get_attr`: its value is still needed after the slot changes, so it must be copied out.
  constexpr bool is_copied(Node read) const { return is_special_[read]; }
  /// For an operator: its result takes its first operand's memory.
  constexpr bool is_in_place(Node call) const { return is_special_[call]; }
  /// The first value to live in the memory that `value` lives in.
  constexpr Value memory(Value value) const { return values_[values_[value].base].memory; }

 private:
  struct ValueFacts {
    Value base = Value::none;  ///< What it is a view of, or itself.
    bool is_strided = false;   ///< The view may pick or reorder elements. The facts below are the base's.
    Value memory = Value::none;
    int last_use = 0;
    Node last_user = Node::none;  ///< None if the last use repeats in a loop.
    int slot = -1;                ///< The slot whose memory it lives in.
    bool is_writable = false;
  };
  struct SlotFacts {
    Pool<Node> accesses;  ///< Its reads and writes, in order.
    Pool<Value> residents;
  };

  constexpr bool is_view(Node node) const {
    if (ir_.nodes[node].kind != NodeKind::call_function) return false;
    const Op op = ir_.nodes[node].op;
    const bool is_strided = ir_.description(node).is_slice || op == Op::permute || op == Op::expand || op == Op::flip;
    return ir_.description(node).is_view || (views_ == Views::strided && is_strided);
  }

  /// True for a slice that the linker can leave in its operand's memory, unless it is updated.
  constexpr bool may_be_window(Node node) const {
    const NodeRecord& record = ir_.nodes[node];
    return record.kind == NodeKind::call_function && ir_.description(node).is_slice &&
           start_of_run(ir_.type(ir_.operand(node, 0)), ir_.attributes_of(node), record.dynamic) >= 0;
  }

  constexpr void number(Region region) {
    for (Node node = ir_.regions[region].first; node != Node::none; node = ir_.nodes[node].next) {
      positions_[node] = ++count_;
      for (int index = 0; index < ir_.nodes[node].region_count; ++index) number(ir_.region(node, index));
      ends_[node] = count_;
    }
  }

  constexpr void note_uses(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    for (int index = 0; index < record.operands.count; ++index) {
      const Value base = values_[ir_.operand(node, index)].base;
      // A use inside a loop that the value comes from outside of lasts until that loop's end.
      int until = record.kind == NodeKind::cond ? positions_[node] : ends_[node];
      for (Region inner = record.region; inner != ir_.producer(base).region;) {
        const Node owner = ir_.regions[inner].owner;
        if (ir_.nodes[owner].kind != NodeKind::cond) until = ends_[owner];
        inner = ir_.nodes[owner].region;
      }
      if (until < values_[base].last_use) continue;
      values_[base].last_use = until;
      values_[base].last_user = until == positions_[node] ? node : Node::none;
    }
    for (int index = 0; index < record.result_count; ++index) {
      const Value value = ir_.result(node, index);
      values_[value] = {.base = value, .memory = value};
      if (!is_view(node)) continue;
      values_[value].base = values_[ir_.operand(node, 0)].base;
      values_[value].is_strided = values_[ir_.operand(node, 0)].is_strided || !ir_.description(node).is_view;
    }
    if (record.kind == NodeKind::get_attr || record.kind == NodeKind::set_attr)
      slots_[record.target].accesses.push(node);
  }

  /// The first access of `slot` after `node`, or with `writes_only` the first write. Without one, none.
  constexpr Node next_access(int slot, Node node, bool writes_only) const {
    const Pool<Node>& accesses = slots_[slot].accesses;
    auto next = ranges::partition_point(accesses, [&](Node access) { return positions_[access] <= positions_[node]; });
    while (writes_only && next != accesses.end() && ir_.nodes[*next].kind != NodeKind::set_attr) ++next;
    return next == accesses.end() ? Node::none : *next;
  }

  constexpr bool outlives(Value value, Node write) const {
    return write != Node::none && values_[value].last_use > positions_[write];
  }

  /// True if `node` could overwrite its first operand without anybody seeing.
  constexpr bool is_last_update(Node node) const {
    if (ir_.nodes[node].kind != NodeKind::call_function || !ir_.description(node).updates) return false;
    const Value base = values_[ir_.operand(node, 0)].base;
    for (int index = 1; index < ir_.nodes[node].operands.count; ++index)
      if (values_[ir_.operand(node, index)].base == base) return false;
    return values_[base].last_user == node;
  }

  /// A slot may be changed early only if the result is certain to be what the slot is assigned next.
  constexpr bool ends_in_store(Node update, int slot) const {
    const Node store = next_access(slot, update, false);
    if (store == Node::none || ir_.nodes[store].kind != NodeKind::set_attr) return false;
    // A failure before the store would spoil the instance, which is too high a price for what a chain saves.
    if (ir_.nodes[update].op == Op::pointwise_chain && ir_.nodes[update].next != store) return false;
    for (Node node = update; ir_.nodes[node].region == ir_.nodes[store].region;) {
      const Value result = ir_.result(node);
      // Storing a strided view moves the result's own elements.
      if (const ValueFacts& stored = values_[ir_.operand(store, 0)]; stored.base == result)
        return !outlives(result, stored.is_strided ? store : next_access(slot, store, true));
      node = values_[result].last_user;
      if (node == Node::none || positions_[node] > positions_[store] || !is_last_update(node) ||
          values_[ir_.operand(node, 0)].base != result)
        return false;
    }
    return false;
  }

  /// True if the node's result lies in memory that is needed after the result's own last use.
  constexpr bool is_borrowed(Node node) const {
    const NodeRecord& record = ir_.nodes[node];
    if (record.kind != NodeKind::placeholder) return record.kind == NodeKind::constant || may_be_window(node);
    if (record.region == Region::root) return true;
    // A loop's test sees the carried values themselves, which go on to the body or become the results.
    const Node owner = ir_.regions[record.region].owner;
    return ir_.nodes[owner].kind == NodeKind::loop && record.region == ir_.region(owner, 0);
  }

  constexpr void decide(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    for (int index = 0; index < record.result_count; ++index)
      values_[ir_.result(node, index)].is_writable = !is_borrowed(node);
    if (record.kind == NodeKind::get_attr) {
      is_special_[node] = outlives(ir_.result(node), next_access(record.target, node, true));
      if (!is_special_[node]) settle(ir_.result(node), record.target);
    } else if (is_last_update(node)) {
      const ValueFacts& source = values_[values_[ir_.operand(node, 0)].base];
      if (!source.is_writable) return;
      if (source.slot >= 0) {
        Pool<Value>& residents = slots_[source.slot].residents;
        int alive = 0;
        for (const Value value : residents)
          if (values_[value].last_use >= positions_[node]) residents[alive++] = value;
        residents.resize(alive);
        if (residents.size() > 1 || !ends_in_store(node, source.slot)) return;
        settle(ir_.result(node), source.slot);
      }
      is_special_[node] = true;
      values_[ir_.result(node)].memory = source.memory;
    }
  }

  constexpr void settle(Value value, int slot) {
    values_[value].slot = slot;
    slots_[slot].residents.push(value);
  }

  const Ir& ir_;
  Views views_;
  int count_ = 0;
  Pool<int, Node> positions_;
  Pool<int, Node> ends_;  ///< The last position inside each node.
  Pool<ValueFacts, Value> values_;
  Pool<SlotFacts> slots_;
  Pool<bool, Node> is_special_;
};

}  // namespace wick::detail
