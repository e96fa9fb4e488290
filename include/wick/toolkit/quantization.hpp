// Measuring a model's layers, to choose their precision.
#pragma once

#include <iosfwd>

#include <wick/script/compile.hpp>

namespace wick {

/// How much reducing one layer alone changes that layer's result.
struct LayerError {
  std::string path;  ///< As `LayerPrecision` takes it.
  std::string operation;
  WeightType weights = WeightType::f32;
  ActivationType activations = ActivationType::f32;
  double error = 0;  ///< Relative, in the 2-norm.
};

namespace detail {

using Samples = std::vector<std::vector<Tensor>>;
/// Compiles an edited graph of some module.
using GraphCompiler = std::function<Program(const Graph&)>;

WICK_LAZY_DECL Calibration calibrate(const Graph& graph, const GraphCompiler& compile, const Samples& samples);
WICK_LAZY_DECL std::vector<LayerError> layer_errors(const Graph& graph, const GraphCompiler& compile,
                                                    const std::vector<Tensor>& inputs, const CompileOptions& options);

}  // namespace detail

/// Runs `graph`, which was traced from `module`, in f32 on each sample, and notes what reaches its layers. A sample has
/// a tensor for each of the graph's inputs, and starts from the module's own state.
template <class M>
Calibration calibrate(const M& module, const Graph& graph, const detail::Samples& samples) {
  return detail::calibrate(graph, [&](const Graph& edited) { return compile(module, edited); }, samples);
}

/// The error that `options` would give each layer, on what reaches it in f32. Causal convolutions, and layers
/// inside `cond` and loops, are left out.
template <class M>
std::vector<LayerError> layer_errors(const M& module, const Graph& graph, const std::vector<Tensor>& inputs,
                                     const CompileOptions& options) {
  return detail::layer_errors(graph, [&](const Graph& edited) { return compile(module, edited); }, inputs, options);
}

/// One line, such as `0.71%  i8 by i8  linear  encoder.fc1`.
WICK_LAZY_DECL std::ostream& operator<<(std::ostream& stream, const LayerError& layer);

}  // namespace wick
