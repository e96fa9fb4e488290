// Running the table of fusions. Each operator leads to the rewrites that start from it, and to no others.
#pragma once

#include <wick/passes/fusion/attention.hpp>
#include <wick/passes/fusion/batch_norm.hpp>
#include <wick/passes/fusion/cell_gates.hpp>
#include <wick/passes/fusion/chain.hpp>
#include <wick/passes/fusion/channels_last.hpp>
#include <wick/passes/fusion/conv1d.hpp>
#include <wick/passes/fusion/expanded_depthwise.hpp>
#include <wick/passes/fusion/integer_layers.hpp>
#include <wick/passes/fusion/linear.hpp>
#include <wick/passes/fusion/reduced_linear.hpp>
#include <wick/passes/fusion/softmax_attention.hpp>
#include <wick/passes/fusion/whole_cell.hpp>
#include <wick/passes/fusion/whole_sequence.hpp>

namespace wick::detail {

using ApplyFusion = bool (*)(Graph&, const PassContext&, const std::vector<Node>& anchors);

struct Fusions {
  ApplyFusion rows[fusion_count]{};  ///< Null for those of which the operator is no anchor.

  template <int... Row>
  constexpr Fusions(Op op, std::integer_sequence<int, Row...> /*all*/)
      : rows{fusions[Row].anchors.contains(op) ? apply_fusion<Row> : nullptr...} {}
};

namespace built_in {
#define WICK_DEFINE(name) WICK_DATA Fusions name##_fusions{Op::name, std::make_integer_sequence<int, fusion_count>{}};
WICK_OPERATORS(WICK_DEFINE)
#undef WICK_DEFINE
}  // namespace built_in

inline void run_fusions(Graph& graph, const PassContext& context, Stage stage) {
  const Ir& ir = ir_of(graph);
  Selection present = operators_in(ir);
  for (int row = 0; row < fusion_count; ++row) {
    if (fusions[row].stage != stage || !present.has_any_of(fusions[row].anchors) ||
        !fusions[row].condition(ir, present))
      continue;
    const std::vector<Node> anchors = anchors_of(graph, row);
    if (anchors.empty() || !ir.nodes[anchors.back()].op.built_in().fusions->rows[row](graph, context, anchors))
      continue;
    graph.check();
    // A rewrite leaves what it does to weights as ordinary nodes. Folding them here lets a recipe repeat that for
    // others.
    remove_dead_code(graph);
    if (fold_constants(graph, context)) remove_dead_code(graph);
    present = operators_in(ir);
  }
}

}  // namespace wick::detail
