// Gradients as a transform from graph to graph.
#pragma once

#include <wick/graph/graph.hpp>

namespace wick {

/// What a graph is differentiated for.
struct GradientOptions {
  std::vector<int> inputs{};  ///< By their places among `Graph::inputs()`.
  bool parameters = false;    ///< Those of the graph's module that are not frozen.
};

/// A graph of the same module with the same inputs and effects. It gives the gradients of the first output of `graph`:
/// for the chosen inputs, then for the parameters in the order of `named_parameters`. Each is named `grad.NAME`.
WICK_DECL Graph grad(const Graph& graph, const GradientOptions& options = {.inputs = {0}});

/// The same, with the outputs of `graph` in front.
WICK_DECL Graph value_and_grad(const Graph& graph, const GradientOptions& options = {.inputs = {0}});

}  // namespace wick
