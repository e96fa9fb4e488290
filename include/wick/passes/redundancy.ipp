// Removing work that nobody needs, and work that was done before.
#pragma once

#include <map>
#include <set>

#include <wick/passes/rewrite.hpp>

namespace wick {

WICK_DECL bool remove_dead_code(Graph& graph) {
  bool changed = false;
  const auto sweep = [&](const auto& self, Region region) -> void {
    const std::vector<Node> nodes = graph.nodes(region);
    for (auto node = nodes.rbegin() + 1; node != nodes.rend() && graph.kind(*node) != NodeKind::placeholder; ++node) {
      const bool is_used = std::ranges::any_of(graph.results(*node), [&](Value value) { return graph.is_used(value); });
      if (is_used || graph.has_effects(*node)) {
        for (const Region inner : graph.regions(*node)) self(self, inner);
      } else {
        graph.erase(*node);
        changed = true;
      }
    }
  };
  sweep(sweep, Region::root);
  return changed;
}

namespace detail {

class SubexpressionMerger {
 public:
  explicit SubexpressionMerger(Graph& graph) : graph_{graph} {
    const auto note_writes = [this](const auto& self, Region region) -> void {
      for (const Node node : graph_.nodes(region)) {
        if (graph_.kind(node) == NodeKind::set_attr) written_.insert(graph_.target(node));
        for (const Region inner : graph_.regions(node)) self(self, inner);
      }
    };
    note_writes(note_writes, Region::root);
  }

  /// What a region computes is known only inside it.
  bool merge(Region region) {
    bool changed = false;
    std::vector<Known::iterator> added;
    for (const Node node : graph_.nodes(region)) {
      for (const Region inner : graph_.regions(node)) changed |= merge(inner);
      std::optional<Expression> expression = expression_of(node);
      if (!expression) continue;
      const auto [entry, is_new] = known_.try_emplace(std::move(*expression), node);
      if (is_new) {
        added.push_back(entry);
      } else if (can_replace_all(graph_, graph_.results(node), graph_.results(entry->second))) {
        replace_node(graph_, node, graph_.results(entry->second));
        changed = true;
      }
    }
    for (const Known::iterator entry : added) known_.erase(entry);
    return changed;
  }

 private:
  using Expression = std::pair<std::string, std::vector<i64>>;
  using Known = std::map<Expression, Node>;

  std::optional<Expression> expression_of(Node node) const {
    Expression expression{std::string{graph_.operation(node)}, {}};
    auto& [name, numbers] = expression;
    if (graph_.kind(node) == NodeKind::get_attr) {
      if (written_.contains(graph_.target(node))) return std::nullopt;
      name += ' ' + graph_.target(node);
    } else if (graph_.kind(node) == NodeKind::constant) {
      const View elements = graph_.constant(node);
      numbers.assign(elements.shape().begin(), elements.shape().end());
      numbers.push_back(static_cast<i64>(elements.dtype()));
      // By address and not by value, so that the code does not depend on the weights.
      numbers.push_back(static_cast<i64>(reinterpret_cast<std::uintptr_t>(elements.data())));
    } else if (graph_.kind(node) == NodeKind::call_function && !graph_.has_effects(node)) {
      const NodeRecord& record = ir_of(graph_).nodes[node];
      numbers = graph_.attributes(node);
      for (const Value operand : graph_.operands(node)) numbers.push_back(static_cast<i64>(operand));
      numbers.insert(numbers.end(), {record.dynamic, record.operands.count,
                                     static_cast<i64>(reinterpret_cast<std::uintptr_t>(record.custom))});
    } else {
      return std::nullopt;
    }
    return expression;
  }

  Graph& graph_;
  std::set<std::string> written_;
  Known known_;
};

}  // namespace detail

WICK_DECL bool merge_common_subexpressions(Graph& graph) {
  return detail::SubexpressionMerger{graph}.merge(Region::root);
}

}  // namespace wick
