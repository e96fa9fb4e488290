// The operators that a graph needs at run time, for a selective build.
#pragma once

#include <wick/core/weight_type.hpp>
#include <wick/graph/graph.hpp>
#include <wick/passes/fusion/table.hpp>

namespace wick {

/// Enough operators for any program that `compile` makes of the graph, whichever of the built-in passes run: its own,
/// and those that the passes and lowering may put in their place. A `static_trace` graph gives a constant.
///
/// `weights` and `activations` are the compile options of those names.
/// What an interface or a back end runs is not in the graph. `operators_of(program)` is exact.
constexpr Selection operators_of(const Graph& graph, WeightType weights = WeightType::f32,
                                 ActivationType activations = ActivationType::f32) {
  const detail::Ir& ir = detail::ir_of(graph);
  Selection all = detail::operators_in(ir);
  for (const detail::ValueRecord& value : ir.values) all.has_fast_f64 |= detail::needs_fast_f64(value.type);
  // The standard passes make a view of each of these when it moves no element, and of the slice of a one-step scan.
  if (all.has_any_of({"permute", "expand", "slice", "narrow", "select", "cat"})) all.add(detail::Op::reshape);
  if (weights != WeightType::f32) {
    using detail::Op;
    const bool has_blocks = detail::has_blocks(weights);
    if (all.has_any_of({"linear", "matmul"})) all.add(has_blocks ? Op::quantized_linear : Op::reduced_linear);
    if (all.contains("embedding")) all.add(has_blocks ? Op::quantized_embedding : Op::reduced_embedding);
    if (all.has_any_of({"conv1d", "conv2d", "causal_conv1d", "conv_transpose1d", "conv_transpose2d"}))
      all.add(Op::widen_weight);
    if (activations == ActivationType::i8 && all.contains("conv2d"))
      all = all | Selection{"quantize", "integer_conv2d", "integer_expanded_depthwise", "mul"};
  }
  for (const detail::Fusion& row : detail::fusions)
    if (all.has_any_of(row.anchors) && row.condition(ir, all)) all = all | row.produces;
  if (const Node scan = first_scan(ir); scan != Node::none) {
    all = all | ir.nodes[scan].lowered_to->selection();
    all.add(detail::Op::reshape);
  }
  return all;
}

}  // namespace wick
