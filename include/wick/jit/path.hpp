// One entry of a `jit`'s cache: its guards, its program, and whether a new trace is one that it can serve.
#pragma once

#include <wick/jit/attempt.hpp>
#include <wick/jit/executable.hpp>

namespace wick::detail::jit {

/// The literals in which a new trace differs from a path: `first` is the new one's node, and `second` the path's.
using Changes = Pool<Comparison::Pair>;

WICK_LAZY struct Path : Attempt<> {
  InputSignature<> signature;
  int number = 0;
  std::string cause{};      ///< Why it was traced.
  List<Node> lifted{};      ///< The literals of the graph that have changed, and so are inputs of the program.
  bool is_retired = false;  ///< The cache is full and its guards fail, so trying it costs more than it gains.
  bool is_steered = false;  ///< A `comptime` changes its graph, so no trace can skip that.
  /// It runs eagerly, and takes each call that no program does: it read too many values, or could not be compiled.
  bool is_last_resort = false;
  /// The program may run before the call is traced, to learn what C++ will read. That must have no effect and must end,
  /// though the graph may turn out to be out of date.
  bool can_run_ahead = false;

  std::int64_t calls = 0;
  std::int64_t relinks = 0;
  TypeStore store{};
  std::unique_ptr<Executable<>> executable{};

  /// Makes the program, with the weights that the module has now.
  void link(const Invocation& invocation, const Observation<>& seen, std::optional<Program>& lender) {
    Graph program = program_graph(*graph, findings.reads, lifted);
    // The guards vouch for the type. Ignored members may have changed since the trace, and are no reason to refuse.
    const Tree tree = invocation.tree();
    ir_of(program).module = tree.type;
    executable = std::make_unique<Executable<>>(program, tree, invocation, seen, store, lender);
    const auto count = [&](NodeKind kind) { return ranges::count(ir_of(program).nodes, kind, &NodeRecord::kind); };
    can_run_ahead =
        !findings.reads.empty() && lifted.empty() && count(NodeKind::call_method) + count(NodeKind::loop) == 0;
  }

  /// The first guard on something outside that does not hold, or null.
  const Guard* broken_guard() const {
    const auto broken = ranges::find_if(findings.guards, [](const Guard& guard) { return !guard.holds(); });
    return broken == findings.guards.end() ? nullptr : &*broken;
  }

  /// Whether a call that the other guards admit would come to this path's break.
  bool leads_to_break(const Invocation& invocation, const Observation<>& seen) const {
    if (is_last_resort || findings.reads.empty()) return true;
    try {
      return Shadow<>{unfinished, invocation.tree(), seen.inputs}.run_through(findings.reads.back().guard);
    } catch (const Error&) {
      return false;
    }
  }

  bool has_answers_of(const Attempt<>& attempt) const {
    return ranges::equal(findings.reads, attempt.findings.reads,
                         [](const Read& a, const Read& b) { return a.answer == b.answer; });
  }

  /// Nothing if the attempt's graph differs from this path's in more than the elements of literals.
  std::optional<Changes> changes_in(const Attempt<>& attempt) const {
    Changes changes;
    if (!graph || !attempt.graph || !has_answers_of(attempt) ||
        !Comparison{ir_of(*attempt.graph), ir_of(*graph), &changes}.equal())
      return std::nullopt;
    return changes;
  }

  bool is_lifted(Node literal) const { return ranges::find(lifted, literal) != lifted.end(); }

  /// The program's further inputs for the call that gave `traced`.
  std::vector<Tensor> literals_for(const Graph& traced, const Changes& changes) const {
    std::vector<Tensor> literals;
    for (const Node own : lifted) {
      const auto* const change = ranges::find(changes, own, &Comparison::Pair::second);
      literals.push_back(change == changes.end() ? literal_value(ir_of(*graph), own)
                                                 : literal_value(ir_of(traced), change->first));
    }
    return literals;
  }

  /// Where the attempt first departs from this path's graph. It is empty if it does not.
  std::string departure_of(const Attempt<>& attempt) const {
    if (!attempt.graph) return attempt.breaks[0];
    const Ir& ir = ir_of(*attempt.graph);
    Comparison comparison{ir, ir_of(*graph)};
    if (comparison.equal()) return {};
    const Node node = comparison.difference() == Node::none ? ir.regions[Region::root].last : comparison.difference();
    return error_text(ir.module.path(ir.frames[ir.nodes[node].frame].member).view(), ir.operation(node),
                      "this is not in the compiled graph", line_of(ir, node));
  }
};

}  // namespace wick::detail::jit
