// The graph while it is being traced: the regions that are open, and what each slot holds at this point.
#pragma once

#include <wick/trace/order.hpp>

namespace wick::detail {

/// Appends nodes, and turns reads and writes of members into `get_attr` and `set_attr`.
///
/// A slot is read once and then remembered, and a write replaces what is remembered. That knowledge ends at the start
/// of a loop, whose body may write the slot further on, and after control flow that did write it.
class Recorder {
 public:
  Ir ir;
  bool is_in_allowed_call = false;  ///< Inside an `allow_in_graph` function, no break is made.

  constexpr void start(ConcreteType module) {
    slots_.resize(module.members.size());
    ir.module = std::move(module);
    open(make_regions(1), false);
  }

  constexpr Region current() const { return open_.back().region; }
  /// The open regions that do not repeat, outermost first and without the root.
  constexpr Pool<Region> open_branches() const {
    Pool<Region> branches;
    for (int depth = 1; depth < open_.size(); ++depth)
      if (open_[depth].loop_depth != depth) branches.push(open_[depth].region);
    return branches;
  }
  constexpr bool is_visible(Value value) const { return is_open_[ir.producer(value).region]; }
  constexpr bool is_closed(Value value) const { return notes_[ir.values[value].node].is_closed; }

  constexpr Node append(const NodeRecord& record, bool is_closed = false) {
    return append_to(is_closed ? Region::root : open_.back().region, record, {.is_closed = is_closed});
  }

  /// Adds a placeholder to the current region, in front of any other node: after `last`, or without one first.
  constexpr Node add_placeholder(const NodeRecord& record, Node last) {
    const Node node = append(record);
    ir.unlink(node);
    ir.link(node, current(), last == Node::none ? ir.regions[current()].first : ir.nodes[last].next);
    return node;
  }

  /// Makes `node`, which was just appended, keep its place among the effects of its region.
  constexpr void order_as_effect(Node node) {
    OpenRegion& region = open_.back();
    notes_[node].previous_effect = region.effects.empty() ? Node::none : region.effects.back().node;
    region.effects.push({node, region.changes.size()});
  }

  constexpr Value read(int member) {
    const SlotState state = slots_[member];
    const int depth = state.depth > open_.back().loop_depth ? state.depth : open_.back().loop_depth;
    if (state.value != Value::none && state.depth == depth) return state.value;
    const Node node = append_to(open_[depth].region, {.kind = NodeKind::get_attr, .target = member},
                                {.previous_read = state.last_read});
    const Value value = ir.add_result(node, ir.module.members[member].type);
    if (state.depth < depth) open_[depth].loop_reads.push(node);
    change(member, {value, depth, node});
    return value;
  }

  /// `is_exact` says that the value's type is the slot's, and not one that is checked when the program runs.
  constexpr void write(NodeRecord record, Value value, bool is_exact) {
    const Node node = append(record);
    ir.add_operand(node, value);
    notes_[node].previous_read = slots_[record.target].last_read;
    order_as_effect(node);
    change(record.target, {is_exact ? value : Value::none, open_.size() - 1}, true);
  }

  /// From here on, reads of `member` give `value`, which is equal to what it holds. Nothing is recorded.
  constexpr void substitute(int member, Value value) {
    change(member, {value, open_.size() - 1, slots_[member].last_read});
  }

  // Control flow makes its regions, then opens and closes each, and then appends their owner.

  /// What the regions of one node did.
  struct Outcome {
    Pool<int> written;
    Pool<Node> loop_reads;
    bool has_effects = false;
  };

  constexpr Region make_regions(int count) {
    ir.regions.resize(ir.regions.size() + count);
    is_open_.resize(ir.regions.size());
    return static_cast<Region>(ir.regions.size() - count);
  }

  constexpr void open(Region region, bool repeats) {
    is_open_[region] = true;
    open_.push({.region = region, .loop_depth = repeats || open_.empty() ? open_.size() : open_.back().loop_depth});
  }

  constexpr void close(const Pool<Value>& results, int frame, Outcome& outcome) {
    const Node output = append({.kind = NodeKind::output, .frame = frame});
    for (const Value value : results) ir.add_operand(output, value);
    outcome.has_effects |= !open_.back().effects.empty();
    order_as_effect(output);
    for (const Change& entry : open_.back().changes)
      if (entry.is_write) outcome.written.push(entry.member);
    for (const Node node : open_.back().loop_reads) outcome.loop_reads.push(node);
    undo_changes(0);
    is_open_[open_.pop().region] = false;
  }

  /// Reads in a loop of slots that the loop does not write are moved in front of it. Call it before `append_owner`.
  constexpr void hoist_reads(const Outcome& outcome) {
    for (const int member : outcome.written) slots_[member].is_marked = true;
    for (const Node node : outcome.loop_reads) {
      const int member = ir.nodes[node].target;
      if (slots_[member].is_marked) continue;
      ir.replace_uses(ir.result(node), read(member));
      ir.unlink(node);
    }
    for (const int member : outcome.written) slots_[member].is_marked = false;
  }

  constexpr Node append_owner(const NodeRecord& record, const Outcome& outcome) {
    const Node node = append(record);
    for (int index = 0; index < record.region_count; ++index) ir.regions[ir.region(node, index)].owner = node;
    if (outcome.has_effects) order_as_effect(node);
    for (const int member : outcome.written)
      change(member, {Value::none, open_.size() - 1, slots_[member].last_read}, true);
    return node;
  }

  constexpr int effect_count() const { return open_.back().effects.size(); }

  /// Forgets the last `count` effects of the current region. What only they used is dropped at the end.
  constexpr void forget_effects(int count) {
    while (count-- > 0) undo_changes(open_.back().effects.pop().changes_before);
  }

  constexpr void finish(const Pool<Value>& results) {
    Outcome outcome;
    close(results, 0, outcome);
    Orderer{ir, notes_}.run();
  }

 private:
  struct SlotState {
    Value value = Value::none;
    int depth = 0;  ///< Of the open region in which `value` was found, or became unknown.
    Node last_read = Node::none;
    bool is_marked = false;
  };
  struct Change {
    int member = 0;
    SlotState before{};
    bool is_write = false;
  };
  struct Effect {
    Node node = Node::none;
    int changes_before = 0;
  };
  struct OpenRegion {
    Region region = Region::none;
    int loop_depth = 0;  ///< Of the innermost region that repeats, or 0.
    Pool<Change> changes{};
    Pool<Effect> effects{};
    Pool<Node> loop_reads{};
  };

  constexpr Node append_to(Region region, const NodeRecord& record, const NodeNotes& notes) {
    const Node node = ir.create(record);
    ir.link(node, region);
    notes_.push(notes);
    return node;
  }

  constexpr void change(int member, const SlotState& state, bool is_write = false) {
    open_[state.depth].changes.push({member, slots_[member], is_write});
    slots_[member] = state;
  }

  constexpr void undo_changes(int keep) {
    for (Pool<Change>& changes = open_.back().changes; changes.size() > keep; changes.pop())
      slots_[changes.back().member] = changes.back().before;
  }

  Pool<NodeNotes, Node> notes_;
  Pool<SlotState> slots_;
  Pool<OpenRegion> open_;
  Pool<bool, Region> is_open_;
};

}  // namespace wick::detail
