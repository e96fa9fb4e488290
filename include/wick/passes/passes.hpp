// The passes from graph to graph. Each single one says whether it changed the graph.
#pragma once

#include <functional>

#include <wick/core/weight_type.hpp>
#include <wick/graph/graph.hpp>

namespace wick {

/// Removes nodes that have no effect and no user.
WICK_DECL bool remove_dead_code(Graph& graph);
/// Computes equal expressions once. Effects, and reads of members that the graph writes, are never merged.
WICK_DECL bool merge_common_subexpressions(Graph& graph);

namespace detail {

/// What the passes may know of a program beyond the graph at hand.
struct PassContext {
  /// The elements of the member that a `get_attr` reads, if it is frozen.
  std::function<Elements(const Graph&, Node)> frozen;
  /// The results of a `call_function` on the given operands, or nothing if it fails on them.
  std::function<std::optional<std::vector<Elements>>(const Graph&, Node, std::span<const Elements>)> evaluate;
};

/// Replaces each node whose region is certain to run exactly once by that region's nodes.
WICK_DECL bool inline_regions(Graph& graph);
/// Computes what depends only on constants and frozen members.
WICK_DECL bool fold_constants(Graph& graph, const PassContext& context);
/// Removes rearrangements that change nothing, and makes views of those that move no element.
WICK_DECL bool simplify_layout(Graph& graph);
/// Scales the weights of a convolution or a linear layer whose only user is a batch norm, in place of its result.
WICK_DECL bool fold_batch_norm(Graph& graph, const PassContext& context);

/// All of them. The graph is checked after each. If the fusion passes follow, the scaling of a `conv2d`'s filters
/// is left to them: their kernel does it while packing, which spares a copy of the weights.
WICK_DECL void run_standard_passes(Graph& graph, const PassContext& context, bool will_fuse = false);

/// Makes a linear layer of each product with a frozen weight's transpose, which folding would make a second weight of.
WICK_DECL bool absorb_weight_transposes(Graph& graph, const PassContext& context);
/// Gives linear layers, products and embeddings their frozen f32 weights in a type of fewer bits, or throws if one does
/// not fit it.
WICK_DECL bool reduce_weights(Graph& graph, WeightType type, const PassContext& context);

/// What follows them for the built-in runtime: patterns of nodes become the operators of `ops/fused`.
WICK_DECL void run_fusion_passes(Graph& graph, const PassContext& context);

}  // namespace detail
}  // namespace wick

#if WICK_HEADER_ONLY
#include <wick/passes/passes.ipp>
#endif
