// Both measurements run a copy of the graph whose outputs are what its layers read.
#pragma once

#include <ostream>

#include <wick/toolkit/quantization.hpp>

namespace wick {
namespace detail {

/// The outermost layers of a graph without leaves whose weights are f32 and follow from members and constants alone.
WICK_LAZY std::vector<Node> layers_of(const Graph& graph) {
  Pool<bool, Value> is_varying{ir_of(graph).values.size()};
  std::vector<Node> layers;
  for (const Node node : graph.nodes(Region::root)) {
    const Graph::Values operands = graph.operands(node);
    const NodeKind kind = graph.kind(node);
    const bool is_state = kind == NodeKind::get_attr &&
                          graph.module_type().members[ir_of(graph).nodes[node].target].kind == MemberKind::state;
    const auto is_known_to_vary = [&](Value value) { return is_varying[value]; };
    const bool varies = kind == NodeKind::placeholder || is_state || ranges::any_of(operands, is_known_to_vary) ||
                        ranges::any_of(captures_of(ir_of(graph), node), is_known_to_vary);
    for (const Value result : graph.results(node)) is_varying[result] = varies;
    const int place = weight_operand(graph, node);
    if (place < 0 || applies(graph, node, Op::causal_conv1d) || !varies) continue;
    const Value weight = operands.begin()[place];
    const bool is_batched = applies(graph, node, Op::matmul) && graph.shape(weight).rank != 2;
    if (!is_varying[weight] && graph.dtype(weight) == DType::f32 && !is_batched) layers.push_back(node);
  }
  return layers;
}

WICK_LAZY std::vector<Tensor> run_afresh(Instance& instance, const std::vector<Tensor>& inputs) {
  std::vector<View> views;
  for (const Tensor& input : inputs) views.push_back(input.view());
  instance.reset();
  raise_if_failed(instance.invoke(instance.program().methods().front(), views));
  std::vector<Tensor> outputs;
  for (std::size_t index = 0; index < instance.output_count(); ++index)
    outputs.push_back(tensor(instance.output(index)));
  return outputs;
}

WICK_LAZY_DECL Calibration calibrate(const Graph& graph, const GraphCompiler& compile, const Samples& samples) {
  if (samples.empty()) raise("calibrate: there are no samples");
  Graph probe = graph;
  probe.inline_leaves();
  std::vector<Node> layers = layers_of(probe);
  std::erase_if(layers, [&](Node layer) { return applies(probe, layer, Op::embedding); });
  Graph::Values inputs;
  for (const Node layer : layers) inputs.push_back(probe.operands(layer)[0]);
  probe.set_outputs(inputs);
  Instance instance{compile(probe)};

  Calibration all;
  std::vector<double> rows;  // That each of `all` has seen.
  for (const std::vector<Tensor>& sample : samples) {
    for (std::size_t index = 0; const Tensor& x : run_afresh(instance, sample)) {
      const Node layer = layers[index++];
      const std::string path = layer_path(probe, layer);
      const auto place = static_cast<std::size_t>(
          ranges::find_if(all, [&](const LayerInputs& each) { return each.path == path; }) - all.begin());
      if (place == all.size()) all.push_back({path}), rows.push_back(0);
      if (x.numel() == 0) continue;
      LayerInputs& seen = all[place];
      const Tensor flat = reshape(x, {-1, x.size(-1)});
      const std::span<const float> elements = flat.span<float>();
      if (!ranges::all_of(elements, [](float each) { return math::is_finite(each); }))
        raise("calibrate: the input of ", path, " is not finite");
      seen.low = std::min(seen.low, amin(flat).item<float>());
      seen.high = std::max(seen.high, amax(flat).item<float>());
      const auto features = static_cast<std::size_t>(flat.size(1).value());
      if (probe.shape(probe.operands(layer)[1]).rank != 2 || (rows[place] > 0 && seen.sizes.size() != features))
        continue;
      seen.sizes.resize(features);
      const double earlier = std::exchange(rows[place], rows[place] + static_cast<double>(flat.size(0).value()));
      const Tensor squares = sum(square(to(flat, DType::f64)), 0);
      for (std::size_t at = 0; float& size : seen.sizes)
        size =
            static_cast<float>(std::sqrt((double{size} * size * earlier + squares.span<double>()[at++]) / rows[place]));
    }
  }
  return all;
}

WICK_LAZY_DECL std::vector<LayerError> layer_errors(const Graph& graph, const GraphCompiler& compile,
                                                    const std::vector<Tensor>& inputs, const CompileOptions& options) {
  const Precisions precisions = precisions_of(options);
  precisions.check_types();
  precisions.check_paths(graph.module_type());
  Graph probe = graph;
  probe.inline_leaves();
  const std::vector<Node> layers = layers_of(probe);
  Graph::Values operands;
  std::vector<std::string> tables;
  for (const Node layer : layers) {
    for (const Value operand : probe.operands(layer)) operands.push_back(operand);
    if (applies(probe, layer, Op::embedding)) tables.push_back(weight_path(probe, layer));
  }
  probe.set_outputs(operands);
  Instance instance{compile(probe)};
  const std::vector<Tensor> values = run_afresh(instance, inputs);

  std::vector<LayerError> report;
  for (const Tensor* next = values.data(); const Node layer : layers) {
    std::vector<Tensor> own{next, next + probe.operands(layer).size()};
    next += own.size();
    const std::size_t varying = applies(probe, layer, Op::embedding) ? 1 : 0;
    const std::vector<i64> attributes = probe.attributes(layer);
    const std::vector<Word> words{attributes.begin(), attributes.end()};
    const auto alone = [&](const Tensor& x) {
      std::vector<Tensor> all = own;
      all[varying] = x;
      return bind_all(ir_of(probe).nodes[layer].op, {}, all, words)[0];
    };
    const bool is_table = ranges::count(tables, weight_path(probe, layer)) > 0;
    const LayerPrecision chosen = precisions.of(probe, layer, is_table || own[1 - varying].dim() > 2);
    CompileOptions reduced{.layers = {{"", chosen.weights, chosen.activations}}};
    if (const LayerInputs* seen = precisions.inputs_of(probe, layer); seen && !is_table)
      reduced.calibration = {{"", seen->low, seen->high, seen->sizes}};
    const Tensor exact = to(alone(own[varying]), DType::f64);
    const Program program = wick::compile(alone, own[varying], reduced);
    const auto wrong = sum(square(Instance{program}.run(own[varying]) - exact)).item<double>();
    // A small or grouped layer may have stayed as it was.
    const Selection used = operators_of(program);
    const bool is_integer = used.has_any_of({"quantized_linear", "integer_conv2d"});
    const bool is_reduced =
        is_integer || used.has_any_of({"reduced_linear", "reduced_embedding", "quantized_embedding", "widen_weight"});
    const WeightType weights = used.contains(Op::integer_conv2d) ? WeightType::i8 : chosen.weights;
    report.push_back({layer_path(probe, layer), std::string{probe.operation(layer)},
                      is_reduced ? weights : WeightType::f32, is_integer ? chosen.activations : ActivationType::f32,
                      wrong == 0 ? 0 : std::sqrt(wrong / sum(square(exact)).item<double>())});
  }
  return report;
}

}  // namespace detail

WICK_LAZY_DECL std::ostream& operator<<(std::ostream& stream, const LayerError& layer) {
  detail::Text text;
  text.real(100 * layer.error, 2);
  text << "%  " << detail::name_of(layer.weights) << " by " << (layer.activations == ActivationType::i8 ? "i8" : "f32")
       << "  " << layer.operation << "  " << layer.path;
  return stream << text.view();
}

}  // namespace wick
