// The table of fusions, in the order in which they run. Larger patterns come first, and pointwise chains take what is
// left. The rewrite of each row is in the file of its name.
#pragma once

#include <wick/graph/ir.hpp>
#include <wick/ops/selection.hpp>
#include <wick/ops/table.hpp>

namespace wick::detail {

/// A fusion that is `standard` runs among the standard passes, whether or not `CompileOptions::fuse` is on.
enum class Stage : std::uint8_t { standard, fusing };

constexpr bool always(const Ir& /*ir*/, const Selection& /*present*/) { return true; }

struct Fusion {
  std::string_view name;
  /// The rewrite starts from nodes that apply one of these. A program that names none of them does not hold its code,
  /// so they should be the rarest in the pattern.
  Selection anchors;
  /// The operators that it may insert, beyond those that the graph has. Inserting any other does not compile.
  Selection produces;
  /// False if it cannot match in a graph whose operators are among `present`.
  bool (*condition)(const Ir&, const Selection& present) = always;
  Stage stage = Stage::fusing;
};

constexpr bool has_gates(const Ir& /*ir*/, const Selection& present) {
  return present.contains(Op::sigmoid) && (present.contains(Op::narrow) || present.contains(Op::slice));
}

constexpr bool has_softmax(const Ir& /*ir*/, const Selection& present) { return present.contains(Op::softmax); }

constexpr bool has_scan(const Ir& ir, const Selection& /*present*/) { return first_scan(ir) != Node::none; }

constexpr bool has_large_links(const Ir& ir, const Selection& /*present*/) {
  int links = 0;
  walk(ir, Region::root, [&](Node node) {
    if (ir.nodes[node].kind == NodeKind::call_function && ops::link_function(ir.nodes[node].op) >= 0)
      links += ir.type(ir.result(node)).shape.numel() >= ops::least_chain_elements ? 1 : 0;
  });
  return links > 1;
}

#define WICK_NAME(name) #name,
WICK_HIDDEN inline constexpr Fusion fusions[] = {
    {"batch_norm", {"batch_norm"}, {"add", "mul", "reshape"}, always, Stage::standard},
    {"cell_gates", {"tanh"}, {"lstm_update", "gru_update"}, has_gates},
    {"whole_cell", {"lstm_update", "gru_update"}, {"lstm_cell", "gru_cell", "full"}},
    {"whole_sequence", {"lstm_cell", "gru_cell"}, {"lstm_sequence", "gru_sequence", "full"}, has_scan},
    // What it inserts may become a chain, which the condition of that row cannot foresee.
    {"softmax_attention",
     {"matmul"},
     {"scaled_dot_product_attention", "permute", "softmax", "sum", "size", "full", "add", "mul", "pointwise_chain"},
     has_softmax},
    {"attention", {"scaled_dot_product_attention"}, {"fused_attention", "reshape", "size"}},
    {"channels_last",
     {"conv2d"},
     {"conv2d_channels_last", "max_pool2d_channels_last", "avg_pool2d_channels_last", "mean", "amax", "permute",
      "reshape", "full"}},
    {"expanded_depthwise", {"conv2d_channels_last"}, {"expanded_depthwise"}},
    {"conv1d", {"conv1d", "causal_conv1d"}, {"fused_conv1d", "fused_causal_conv1d", "full", "add"}},
    {"linear", {"linear", "matmul"}, {"fused_linear", "full"}},
    {"reduced_linear", {"reduced_linear", "quantized_linear"}, {"full"}},
    {"integer_layers", {"fake_quantize"}, {"quantize", "integer_linear", "integer_conv2d", "full", "mul"}},
    {"chain", {WICK_UNARY_LINKS(WICK_NAME) WICK_BINARY_LINKS(WICK_NAME)}, {"pointwise_chain"}, has_large_links},
};
#undef WICK_NAME
inline constexpr int fusion_count = std::size(fusions);

/// The row of that name. There must be one.
consteval int fusion(std::string_view name) {
  int row = 0;
  while (fusions[row].name != name) ++row;
  return row;
}

/// The built-in operators that a graph applies.
constexpr Selection operators_in(const Ir& ir) {
  Selection present;
  walk(ir, Region::root, [&](Node node) {
    if (ir.nodes[node].kind == NodeKind::call_function && ir.nodes[node].op != custom_op)
      present.add(ir.nodes[node].op);
  });
  return present;
}

}  // namespace wick::detail
