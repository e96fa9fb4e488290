// Putting a finished trace in canonical order.
//
// C++ leaves the order of a call's arguments open, and g++ goes left to right in constant evaluation but right to left
// at run time. So nodes are ordered by data flow alone, and whatever no result or effect needs is dropped.
#pragma once

#include <wick/graph/ir.hpp>

namespace wick::detail {

/// What the tracer knows of a node, beyond what the graph does.
struct NodeNotes {
  Node previous_effect = Node::none;  ///< For an effect or an output: the effect before it in its region.
  Node previous_read = Node::none;    ///< For a read or write of a slot: the last read that no write has followed.
  /// It depends on no input or member. In constant evaluation it is recorded only when first used, so at run time too
  /// it goes to the root region and takes its first user's frame.
  bool is_closed = false;
};

class Orderer {
 public:
  constexpr Orderer(Ir& ir, const Pool<NodeNotes, Node>& notes) : ir_{ir}, notes_{notes}, seen_{ir.nodes.size()} {}

  constexpr void run() {
    for (RegionRecord& region : ir_.regions) {
      outputs_.push(region.last);
      Node last = Node::none;
      for (Node node = region.first; node != Node::none && ir_.nodes[node].kind == NodeKind::placeholder;
           node = ir_.nodes[node].next)
        seen_[last = node] = true;
      if (last == Node::none) region.first = Node::none;
      else ir_.nodes[last].next = Node::none;
      region.last = last;
    }
    search(outputs_[Region::root]);
    for (Node node{}; node != static_cast<Node>(ir_.nodes.size()); node = offset(node, 1)) {
      if (seen_[node]) continue;
      ir_.drop_operands(node);
      ir_.nodes[node].region = Region::none;
    }
    // A read that only had to come before a write was kept until now.
    for (const Node read : reads_)
      if (ir_.values[ir_.result(read)].first_use < 0) ir_.unlink(read);
  }

 private:
  struct Visit {
    Node node = Node::none;
    int next = 0;
  };

  /// Appends each node to its region after all that it depends on. It keeps its own stack, since constant evaluation
  /// allows only 512 nested calls.
  constexpr void search(Node root) {
    Pool<Visit> stack;
    stack.push({root});
    seen_[root] = true;
    while (!stack.empty()) {
      const Node node = stack.back().node;
      const NodeRecord& record = ir_.nodes[node];
      const int count = 2 + record.operands.count + record.region_count;
      int step = stack.back().next;
      Node needed = Node::none;
      while (step < count && (needed == Node::none || seen_[needed])) needed = dependency(node, record, step++);
      if (needed == Node::none || seen_[needed]) {
        ir_.link(node, record.region);
        stack.pop();
        continue;
      }
      stack.back().next = step;
      stack.push({needed});
      seen_[needed] = true;
      NodeRecord& found = ir_.nodes[needed];
      if (found.kind == NodeKind::get_attr) reads_.push(needed);
      if (found.kind == NodeKind::get_attr || notes_[needed].is_closed) {
        found.frame = record.frame;
        found.origin = {found.kind == NodeKind::call_function ? name_of(found.op) : "", record.origin.where};
      }
    }
  }

  constexpr Node dependency(Node node, const NodeRecord& record, int step) const {
    if (step == 0) return notes_[node].previous_effect;
    if (--step < record.operands.count) return ir_.values[ir_.uses[record.operands.first + step].value].node;
    if ((step -= record.operands.count) < record.region_count) return outputs_[offset(record.first_region, step)];
    Node read = notes_[node].previous_read;
    while (read != Node::none && ir_.nodes[read].region == Region::none) read = notes_[read].previous_read;
    return read;
  }

  Ir& ir_;
  const Pool<NodeNotes, Node>& notes_;
  Pool<bool, Node> seen_;
  Pool<Node, Region> outputs_;
  Pool<Node> reads_;
};

}  // namespace wick::detail
