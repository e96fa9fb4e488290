// The compiling half of the back end: it turns a chain of linear layers, each with or without a ReLU, into a blob.
#pragma once

#include <wick/wick.hpp>

#include "runner.hpp"

namespace blas {

class Compiler {
 public:
  using Runner = blas::Runner;

  static std::vector<unsigned char> compile(const wick::BackendGraph& method) {
    const wick::Graph& graph = method.graph();
    if (graph.inputs().size() != 1) method.refuse(graph.output(), "the method must have one input");
    std::vector<Layer> layers;
    wick::Value latest = graph.inputs()[0];
    for (const wick::Node node : graph.nodes()) {
      const std::string_view operation = graph.operation(node);
      if (operation == "placeholder" || operation == "get_attr" || operation == "constant") continue;
      if (operation == "output") break;
      if (operation == "linear") layers.push_back(layer_of(method, node));
      else if (operation == "relu" && !layers.empty()) layers.back().header.has_relu = 1;
      else method.refuse(node, "it has only linear layers, each with or without a relu after it");
      if (graph.operands(node)[0] != latest) method.refuse(node, "its input is not the result of the step before");
      latest = graph.results(node)[0];
    }
    if (graph.outputs() != std::vector{latest}) method.refuse(graph.output(), "it gives only the last layer's result");

    std::vector<unsigned char> blob;
    for (const Layer& layer : layers) {
      append(blob, std::span{&layer.header, 1});
      append(blob, layer.weight);
      append(blob, std::span{layer.bias});
    }
    return blob;
  }

 private:
  struct Layer {
    LayerHeader header;
    std::span<const float> weight;
    std::vector<float> bias;
  };

  static Layer layer_of(const wick::BackendGraph& method, wick::Node node) {
    const std::vector<wick::Value> operands = method.graph().operands(node);
    const auto floats = [&](wick::Value value) {
      const wick::View view = method.weight(value).value_or(wick::View{});
      if (view.dtype() != wick::DType::f32 || view.span<float>().empty() || view.span<float>().size() > INT_MAX)
        method.refuse(node, "the weight and bias must be f32, known beforehand, and of 1 to ", INT_MAX, " elements");
      return view.span<float>();
    };
    const std::span<const float> weight = floats(operands[1]);
    const wick::Shape shape = method.graph().shape(operands[1]);
    std::vector<float> bias(static_cast<std::size_t>(shape[0]));
    if (operands.size() > 2) std::ranges::copy(floats(operands[2]), bias.begin());
    return {
        {method.handle(node), static_cast<std::int32_t>(shape[1]), static_cast<std::int32_t>(shape[0])}, weight, bias};
  }

  template <class T>
  static void append(std::vector<unsigned char>& blob, std::span<T> items) {
    const auto* first = reinterpret_cast<const unsigned char*>(items.data());
    blob.insert(blob.end(), first, first + items.size_bytes());
  }
};

}  // namespace blas
