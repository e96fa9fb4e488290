// The passes that `compile` runs. Each single one says whether it changed the graph.
#pragma once

#include <wick/core/weight_type.hpp>
#include <wick/graph/graph.hpp>
#include <wick/passes/fusion/table.hpp>

namespace wick::detail {

/// What the passes may know of a program beyond the graph at hand.
class KnownWeights {
 public:
  /// The elements of the member that a `get_attr` reads, if it is frozen.
  virtual Elements frozen(const Ir& ir, Node read) = 0;
  /// The results of a `call_function` on the given operands. There are none if it fails on them.
  virtual Pool<Elements> evaluate(const Ir& ir, Node call, const Pool<Elements>& operands) = 0;

 protected:
  ~KnownWeights() = default;
};

struct PassContext {
  KnownWeights* weights = nullptr;  ///< Null for the passes that need none.
  /// Whether folding leaves the scaling of a `conv2d`'s filters to its fusion, whose kernel does that while it packs
  /// them. This spares a copy of the weights.
  bool keeps_filter_scales = false;
};

/// Constant folding, inlining, layout, common subexpressions, dead code and the standard fusions. The graph is checked
/// after each.
WICK_DECL void run_standard_passes(Graph& graph, const PassContext& context, bool will_fuse = false);

/// Makes a linear layer of each product with a frozen weight's transpose, which folding would make a second weight of.
WICK_DECL bool absorb_weight_transposes(Graph& graph, const PassContext& context);
/// Gives linear layers, products and embeddings their frozen f32 weights in a type of fewer bits, or throws if one does
/// not fit it.
WICK_DECL bool reduce_weights(Graph& graph, WeightType type, const PassContext& context);

/// Runs the rows of `fusions` that are of this stage.
WICK_DECL void run_fusions(Graph& graph, const PassContext& context, Stage stage);

}  // namespace wick::detail
