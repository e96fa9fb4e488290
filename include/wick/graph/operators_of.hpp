// The operators that a graph needs at run time, for a selective build.
#pragma once

#include <wick/core/weight_type.hpp>
#include <wick/graph/graph.hpp>
#include <wick/ops/fused/links.hpp>
#include <wick/ops/selection.hpp>

namespace wick {
namespace detail {

constexpr Selection operators_needed(const Ir& ir, WeightType weights = WeightType::f32) {
  Selection own;
  Selection added;
  int links = 0;
  const auto is_large = [&ir](Value value) { return ir.type(value).shape.numel() >= ops::least_chain_elements; };
  walk<Depth::whole>(ir, Region::root, [&](Node node) {
    const NodeRecord& record = ir.nodes[node];
    if (record.kind == NodeKind::call_function && record.op != custom_op) own.add(record.op);
    if (record.kind == NodeKind::call_function && ops::link_function(record.op) >= 0 && is_large(ir.result(node)))
      ++links;
    if (record.kind == NodeKind::call_function && record.op == Op::batch_norm && is_large(ir.operand(node, 1)))
      links += 2;
    // A counted loop, or with a length of one a view of its slice.
    if (record.kind == NodeKind::scan) added = {"size", "full", "lt", "add", "select", "select_scatter", "reshape"};
  });
  // Folding it into the layer before leaves arithmetic behind, unless constants are folded too.
  if (own.contains("batch_norm")) added = added | Selection{"full", "add", "sub", "mul", "neg", "rsqrt", "reshape"};
  if (weights != WeightType::f32) {
    if (own.contains("linear") || own.contains("matmul")) added.add(Op::reduced_linear);
    if (own.contains("embedding")) added.add(Op::reduced_embedding);
  }
  if (own.contains("conv2d")) {
    added = added | Selection{"conv2d_channels_last", "expanded_depthwise", "permute", "reshape", "full"};
    if (own.contains("max_pool2d")) added.add(Op::max_pool2d_channels_last);
    if (own.contains("avg_pool2d")) added.add(Op::avg_pool2d_channels_last);
    if (own.contains("adaptive_avg_pool2d")) added.add(Op::mean);
    if (own.contains("adaptive_max_pool2d")) added.add(Op::amax);
  }
  if (own.contains("sigmoid") && own.contains("tanh") && (own.contains("narrow") || own.contains("slice")))
    added = added | Selection{"lstm_update", "gru_update", "lstm_cell", "gru_cell", "reshape"};
  if (own.contains("conv1d")) added = added | Selection{"fused_conv1d", "full", "add"};
  if (own.contains("causal_conv1d")) added = added | Selection{"fused_causal_conv1d", "full", "add"};
  // Each of these becomes a view when it moves no element.
  for (const char* name : {"permute", "expand", "slice", "narrow", "select", "cat"})
    if (own.contains(name)) added.add(Op::reshape);
  if (own.contains("scaled_dot_product_attention")) added = added | Selection{"fused_attention", "reshape"};
  if (own.contains("softmax") && own.contains("matmul"))
    added = added | Selection{"scaled_dot_product_attention",
                              "fused_attention",
                              "pointwise_chain",
                              "permute",
                              "reshape",
                              "size",
                              "full",
                              "sum",
                              "add",
                              "mul"};
  if (own.contains("linear") || own.contains("matmul")) added = added | Selection{"fused_linear", "full"};
  if (links > 1) added.add(Op::pointwise_chain);
  return own | added;
}

}  // namespace detail

/// Enough operators for any program that `compile` makes of the graph, whichever of the built-in passes run: its own,
/// and those that the passes and lowering may put in their place. A `static_trace` graph gives a constant.
///
/// `weights` is the compile option of that name.
/// What an interface or a back end runs is not in the graph. `operators_of(program)` is exact.
constexpr Selection operators_of(const Graph& graph, WeightType weights = WeightType::f32) {
  return detail::operators_needed(detail::ir_of(graph), weights);
}

}  // namespace wick
