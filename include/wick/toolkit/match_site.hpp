// A match as a part of its graph: whether it can be taken out, and where its replacement goes.
#pragma once

#include <algorithm>
#include <map>

#include <wick/graph/check.hpp>
#include <wick/toolkit/matching.hpp>

namespace wick::detail {

WICK_LAZY class MatchSite {
 public:
  MatchSite(Ir& ir, const Match<>& match, Span<const Value> inputs, Span<const Value> outputs)
      : ir_{ir},
        match_{match},
        inputs_{inputs},
        outputs_{outputs},
        last_{*std::max_element(match.nodes().begin(), match.nodes().end(),
                                [this](Node a, Node b) { return order(a) < order(b); })},
        region_{ir.nodes[last_].region} {}

  /// The node of the match that runs last.
  Node last() const { return last_; }

  /// The node in front of which every input is defined and no output has been used, after moving there what the inputs
  /// need. It is none, and nothing has moved, if the match must stay.
  Node make_place() {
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
    std::map<i64, Node> late;
    for (const Value input : inputs_)
      if (!gather(input, place, late)) return Node::none;
    for (const auto& [old_order, node] : late) {
      ir_.unlink(node);
      ir_.link(node, region_, place);
    }
    return place;
  }

  /// Erases the match, once its outputs have no users outside, and the incidental nodes that only it needed.
  void erase() {
    List<Node> left = match_.nodes();
    left.append(match_.incidental_nodes());
    const auto erase_if_unused = [this](Node node) {
      if (!contains(ir_, node)) return true;
      for (const Value result : results_of(ir_, node))
        if (ir_.values[result].first_use >= 0) return false;
      ir_.erase(node);
      return true;
    };
    for (std::size_t before = 0; std::exchange(before, left.size()) != left.size();) left.erase_if(erase_if_unused);
  }

 private:
  i64 order(Node node) const { return ir_.nodes[node].order; }

  /// The node of the match's region that is `node` or holds it, or none.
  Node in_region(Node node) const {
    while (node != Node::none && ir_.nodes[node].region != region_) node = ir_.regions[ir_.nodes[node].region].owner;
    return node;
  }

  List<Node> outside_users(Value value) const {
    List<Node> users;
    for (int use = ir_.values[value].first_use; use >= 0; use = ir_.uses[use].next)
      if (!goes_with_match(ir_.uses[use].user)) users.push_back(ir_.uses[use].user);
    return users;
  }

  bool goes_with_match(Node node) const {
    if (match_.has(in_region(node))) return true;
    return ranges::count(match_.incidental_nodes(), node) > 0 &&
           ranges::all_of(results_of(ir_, node), [this](Value result) {
             return ranges::count(inputs_, result) == 0 && outside_users(result).empty();
           });
  }

  /// Adds the nodes from `place` on that `value` needs. False if it needs the match itself.
  bool gather(Value value, Node place, std::map<i64, Node>& late) const {
    for (std::vector<Value> waiting{value}; !waiting.empty();) {
      const Node node = in_region(ir_.values[waiting.back()].node);
      waiting.pop_back();
      if (match_.has(node) || node == place) return false;
      if (node == Node::none || order(node) < order(place) || !late.try_emplace(order(node), node).second) continue;
      for (const std::vector<Value>& needed : {operands_of(ir_, node), captures_of(ir_, node)})
        waiting.insert(waiting.end(), needed.begin(), needed.end());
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
