// Removing work that nobody needs, and work that was done before.
#pragma once

#include <wick/core/hash_index.hpp>
#include <wick/graph/graph.hpp>

WICK_BEGIN_COMPACT
namespace wick {

namespace detail {

/// Backwards, so that what only dead nodes use is found in the same sweep.
constexpr bool remove_dead_nodes(Ir& ir, Region region) {
  bool changed = false;
  Node previous = ir.nodes[ir.regions[region].last].previous;
  while (previous != Node::none && ir.nodes[previous].kind != NodeKind::placeholder) {
    const Node node = std::exchange(previous, ir.nodes[previous].previous);
    bool is_live = false;
    for (int index = 0; index < ir.nodes[node].result_count; ++index)
      is_live |= ir.values[ir.result(node, index)].first_use >= 0;
    if (is_live || has_effects(ir, node)) {
      for (int index = 0; index < ir.nodes[node].region_count; ++index)
        changed |= remove_dead_nodes(ir, ir.region(node, index));
    } else {
      ir.erase(node);
      changed = true;
    }
  }
  return changed;
}

class SubexpressionMerger {
 public:
  constexpr explicit SubexpressionMerger(Ir& ir) : ir_{ir} {}

  constexpr bool merge(Region region) {
    bool changed = false;
    for (Node node = ir_.regions[region].first; node != Node::none; node = ir_.nodes[node].next) {
      for (int index = 0; index < ir_.nodes[node].region_count; ++index) changed |= merge(ir_.region(node, index));
      const Pool<i64> expression = expression_of(node);
      if (expression.empty()) continue;
      std::uint64_t hash = 0;
      for (const i64 word : expression) hash = extend_hash(hash, word);
      // What a region computes is known only inside it.
      const int known = known_.find(hash, [&](int other) {
        return is_visible(ir_, ir_.result(Node{other}), node) && expression_of(Node{other}) == expression &&
               are_same(ir_.nodes[Node{other}], ir_.nodes[node]);
      });
      if (known < 0) known_.insert(hash, static_cast<int>(node));
      else changed |= replace(node, Node{known});
    }
    return changed;
  }

 private:
  /// The tracer may have found other bounds for the two, and each keeps its own.
  constexpr bool replace(Node node, Node earlier) {
    const int count = ir_.nodes[node].result_count;
    for (int index = 0; index < count; ++index)
      if (!has_same_bounds(ir_.type(ir_.result(node, index)), ir_.type(ir_.result(earlier, index)))) return false;
    for (int index = 0; index < count; ++index) ir_.replace_uses(ir_.result(node, index), ir_.result(earlier, index));
    ir_.erase(node);
    return true;
  }

  /// Constant evaluation cannot see an address, so there only `are_same` tells two apart.
  static constexpr i64 word_of(const void* address) {
    return std::is_constant_evaluated() ? 0 : static_cast<i64>(reinterpret_cast<std::uintptr_t>(address));
  }

  constexpr bool are_same(const NodeRecord& a, const NodeRecord& b) const {
    if (a.kind != NodeKind::constant) return a.op.is(b.op);
    return ir_.constants[a.target]->data() == ir_.constants[b.target]->data();
  }

  /// Words that are equal for nodes with equal results. There are none for a node that cannot be merged.
  constexpr Pool<i64> expression_of(Node node) const {
    const NodeRecord& record = ir_.nodes[node];
    Pool<i64> words{1, static_cast<i64>(record.kind)};
    if (record.kind == NodeKind::get_attr && !is_written_[record.target]) {
      words.push(record.target);
    } else if (record.kind == NodeKind::constant) {
      const Type& type = ir_.type(ir_.result(node));
      words.append(type.shape.sizes, type.shape.rank);
      words.push(static_cast<i64>(type.dtype));
      // By address and not by value, so that the code does not depend on the weights.
      words.push(word_of(ir_.constants[record.target]->data()));
    } else if (record.kind == NodeKind::call_function && record.result_count > 0) {
      words.push(static_cast<i64>(Op{record.op}));
      words.push(record.dynamic);
      words.push(record.operands.count);
      for (int index = 0; index < record.operands.count; ++index)
        words.push(static_cast<i64>(ir_.operand(node, index)));
      words.append(ir_.attributes_of(node).data(), record.attributes.count);
    } else {
      return {};
    }
    return words;
  }

  Ir& ir_;
  Pool<bool> is_written_ = written_members(ir_);
  HashIndex known_;
};

}  // namespace detail

/// Removes nodes that have no effect and no user, and says whether there were any.
constexpr bool remove_dead_code(Graph& graph) { return remove_dead_nodes(detail::ir_of(graph), Region::root); }

/// Computes equal expressions once, and says whether there were any. Effects, and reads of members that the graph
/// writes, are never merged.
constexpr bool merge_common_subexpressions(Graph& graph) {
  return detail::SubexpressionMerger{detail::ir_of(graph)}.merge(Region::root);
}

}  // namespace wick
WICK_END_COMPACT
