// What a user asks of each layer's precision, and how a pass finds out what that is for a node.
#pragma once

#include <string>
#include <vector>

#include <wick/core/path_pattern.hpp>
#include <wick/core/weight_type.hpp>
#include <wick/passes/fusion/fusing.hpp>

namespace wick {

/// The precision of the layers at or below a module path, or of those that read the weight at that path. A `*` stands
/// for one name, as in `"layers.*.mlp"`.
struct LayerPrecision {
  std::string path;
  WeightType weights = WeightType::f32;
  ActivationType activations = ActivationType::f32;
};

/// What `calibrate` has seen at the input of a layer.
struct LayerInputs {
  std::string path;
  float low = 0;
  float high = 0;
  std::vector<float> sizes{};  ///< Of a linear layer: the root mean square of each feature.
};

using Calibration = std::vector<LayerInputs>;

namespace detail {

/// The operand that is the weight of a layer, or -1 for any other node.
WICK_LAZY int weight_operand(const Graph& graph, Node node) {
  if (graph.kind(node) != NodeKind::call_function) return -1;
  switch (Op{ir_of(graph).nodes[node].op}) {
    case Op::embedding: return 0;
    case Op::linear:
    case Op::matmul:
    case Op::conv1d:
    case Op::conv2d:
    case Op::conv_transpose1d:
    case Op::conv_transpose2d:
    case Op::conv2d_channels_last:
    case Op::fused_conv1d: return 1;
    case Op::causal_conv1d:
    case Op::fused_causal_conv1d: return 3;
    case Op::expanded_depthwise: return 4;
    default: return -1;
  }
}

/// The path of the member that a layer reads as its weight. It is empty if the weight is computed.
WICK_LAZY std::string weight_path(const Graph& graph, Node layer) {
  const Node source = graph.producer(graph.operands(layer).begin()[weight_operand(graph, layer)]);
  return graph.kind(source) == NodeKind::get_attr ? graph.target(source) : "";
}

/// The layer's module, if the weight is computed or is called `weight` there. Otherwise the weight's own path.
WICK_LAZY std::string layer_path(const Graph& graph, Node layer) {
  const std::string module = graph.module_path(layer);
  const std::string weight = weight_path(graph, layer);
  return weight.empty() || weight == module + ".weight" ? module : weight;
}

/// The parts of `CompileOptions` that are about precision.
struct Precisions {
  WeightType weights = WeightType::f32;
  ActivationType activations = ActivationType::f32;
  Span<const LayerPrecision> layers{};
  Span<const LayerInputs> calibration{};

  bool reduces_anything() const {
    return weights != WeightType::f32 || activations != ActivationType::f32 || !layers.empty();
  }

  bool has_integers() const {
    return activations == ActivationType::i8 ||
           ranges::count(layers, ActivationType::i8, &LayerPrecision::activations) > 0;
  }

  /// It throws for a choice that can mean nothing.
  WICK_LAZY void check_types() const {
    const auto check = [](std::string_view path, WeightType stored, ActivationType computed) {
      if (computed == ActivationType::i8 && !has_blocks(stored))
        raise(path, path.empty() ? "" : ": ", "i8 activations need i8 or i4 weights, not ", name_of(stored));
    };
    check("", weights, activations);
    for (const LayerPrecision& choice : layers) check(choice.path, choice.weights, choice.activations);
  }

  WICK_LAZY void check_paths(const ConcreteType& module) const {
    for (const LayerPrecision& choice : layers) {
      int member = 0;
      while (member < module.members.size() && !is_below(choice.path, module.path(member).view())) ++member;
      if (member == module.members.size())
        raise("CompileOptions::layers: the module has nothing at '", choice.path, "'");
    }
  }

  /// The last entry of `layers` that fits, or else the general choice. Four bits ruin a table of embeddings and a
  /// convolution, so a layer that `is_delicate` gets them only by its path.
  WICK_LAZY LayerPrecision of(const Graph& graph, Node layer, bool is_delicate = false) const {
    LayerPrecision found{"", is_delicate && weights == WeightType::i4 ? WeightType::i8 : weights, activations};
    for (const LayerPrecision& choice : layers)
      if (is_below(choice.path, graph.module_path(layer)) || is_below(choice.path, weight_path(graph, layer)))
        found = choice;
    return found;
  }

  /// Null if the layer was not calibrated.
  WICK_LAZY const LayerInputs* inputs_of(const Graph& graph, Node layer) const {
    if (calibration.empty()) return nullptr;
    const std::string path = layer_path(graph, layer);
    const LayerInputs* found = ranges::find_if(calibration, [&](const LayerInputs& each) { return each.path == path; });
    return found == calibration.end() ? nullptr : found;
  }
};

}  // namespace detail
}  // namespace wick
