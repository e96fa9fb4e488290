// Keeping the frozen weights of layers in fewer bits, and multiplying integers.
#pragma once

#include <wick/passes/fusion/integer_layers.hpp>
#include <wick/passes/precision.hpp>

namespace wick::detail {

inline bool is_reducible(const Graph& graph, Value weight, const PassContext& context) {
  return graph.dtype(weight) == DType::f32 && graph.shape(weight).rank == 2 && known_elements(graph, weight, context);
}

/// Makes a linear layer of each product with a frozen weight's transpose, which folding would make a second weight of.
inline bool absorb_weight_transposes(Graph& graph, const PassContext& context) {
  bool changed = graph.inline_leaves();
  for (const Node node : graph.nodes()) {
    if (!applies(graph, node, Op::matmul)) continue;
    const Graph::Values operands = graph.operands(node);
    const Node turn = graph.producer(operands[1]);
    if (!applies(graph, turn, Op::permute) || graph.attributes(turn) != std::vector<i64>{1, 0}) continue;
    const Value weight = graph.operands(turn)[0];
    if (!is_reducible(graph, weight, context)) continue;
    insert_fused(graph, node, node, Op::linear, {operands[0], weight}, {}, graph.results(node));
    graph.erase(node);
    changed = true;
  }
  if (changed) remove_dead_code(graph);
  return changed;
}

WICK_LAZY class WeightReducer {
 public:
  WeightReducer(Graph& graph, const Precisions& precisions, const PassContext& context)
      : graph_{graph}, precisions_{precisions}, context_{context} {}

  /// Before the fusions, which would otherwise take some of these layers into operators of f32.
  void reduce_matrices() {
    for (const Node node : graph_.nodes())
      if (applies(graph_, node, Op::embedding))
        tables_.push(known_elements(graph_, graph_.operands(node)[0], context_).storage.get());
    for (const Node node : graph_.nodes())
      if (applies(graph_, node, Op::embedding) || applies(graph_, node, Op::linear) ||
          applies(graph_, node, Op::matmul))
        reduce_matrix(node);
    finish();
  }

  /// After the fusions, which choose layouts and fold batch norms.
  void reduce_convolutions() {
    for (const Node node : graph_.nodes())
      if (const int weight = weight_operand(graph_, node);
          weight > 0 && !applies(graph_, node, Op::matmul) && !applies(graph_, node, Op::linear))
        reduce_convolution(node, weight);
    for (const Node node : graph_.nodes())
      if (applies(graph_, node, Op::quantize)) quantize_in_producer(node);
    finish();
  }

 private:
  /// A convolution with fewer weights for each filter, such as a depthwise one, is small and loses the most.
  static constexpr i64 least_filter_weights = 32;

  void finish() {
    remove_dead_code(graph_);
    graph_.check();
  }

  [[noreturn]] void refuse(Node layer, Value weight, WeightType type) const {
    // Without their signs, the bits of floats rise with their size, and those of NaN come last.
    const Elements elements = known_elements(graph_, weight, context_);
    float worst = 0;
    for (const float value : Span{reinterpret_cast<const float*>(elements.storage->data()),
                                  static_cast<std::size_t>(elements.type.shape.numel())})
      if (std::bit_cast<std::uint32_t>(value) << 1 > std::bit_cast<std::uint32_t>(worst) << 1) worst = value;
    const std::string path = graph_.module_path(layer);
    std::string name = weight_path(graph_, layer);
    if (name.empty()) name = "the weight of " + (path.empty() ? std::string{graph_.operation(layer)} : path);
    raise(graph_.name(), ": ", name, " cannot be kept as ", name_of(type), ": it holds ", double{worst});
  }

  /// Blocks are padded, so they can be larger than a small matrix.
  static bool fits(WeightType type, i64 rows, i64 features) {
    if (!has_blocks(type)) return type != WeightType::f32 && features % format_of(type).weights_per_element() == 0;
    const i64 blocks = (rows + panel_rows - 1) / panel_rows * ((features + block_features - 1) / block_features);
    return blocks * (block_bytes(bits_in(type)) + 2 * panel_rows) + 4 * features < 4 * rows * features;
  }

  /// The two or three tensors that stand for a matrix. The evaluator gives every user of a weight the same ones.
  Graph::Values insert_reduced(Node layer, Value matrix, WeightType type, const LayerInputs* inputs = nullptr) {
    const bool transposed = applies(graph_, layer, Op::matmul);
    Graph::Values operands{matrix};
    if (const i64 features = graph_.shape(matrix)[transposed ? 0 : 1];
        inputs && has_blocks(type) && std::ssize(inputs->sizes) == features)
      operands.push_back(graph_.insert_constant(layer, {inputs->sizes.data(), {features}}));
    Graph::Values reduced = has_blocks(type) ? insert_evaluated(graph_, layer, Op::quantize_weight, operands,
                                                                {bits_in(type), transposed}, context_)
                                             : insert_evaluated(graph_, layer, Op::reduce_weight, operands,
                                                                {format_of(type).stored, transposed}, context_);
    if (reduced.empty()) refuse(layer, matrix, type);
    return reduced;
  }

  void reduce_matrix(Node layer) {
    const bool looks_up = applies(graph_, layer, Op::embedding);
    Graph::Values operands = graph_.operands(layer);
    const auto weight = operands.begin() + (looks_up ? 0 : 1);
    if (!is_reducible(graph_, *weight, context_)) return;
    const bool is_table = ranges::count(tables_, known_elements(graph_, *weight, context_).storage.get()) > 0;
    const LayerPrecision precision = precisions_.of(graph_, layer, is_table);
    const int transposed = applies(graph_, layer, Op::matmul) ? 1 : 0;
    const i64 rows = graph_.shape(*weight)[transposed];
    if (!fits(precision.weights, rows, graph_.shape(*weight)[1 - transposed])) return;

    // A tied weight must come out the same for both of its layers.
    const Graph::Values reduced =
        insert_reduced(layer, *weight, precision.weights, is_table ? nullptr : precisions_.inputs_of(graph_, layer));
    operands.insert(operands.erase(weight), reduced.begin(), reduced.end());
    Primitive op = looks_up ? Primitive{Op::reduced_embedding} : Primitive{Op::reduced_linear};
    AttributeArguments attributes = looks_up ? AttributeArguments{} : EpilogueMatch{}.attributes();
    if (has_blocks(precision.weights)) {
      op = looks_up ? Primitive{Op::quantized_embedding} : Primitive{Op::quantized_linear};
      attributes.emplace_back(rows);
      if (!looks_up) attributes.emplace_back(precision.activations == ActivationType::i8);
    }
    insert_fused(graph_, layer, layer, op, operands, attributes, graph_.results(layer));
    graph_.erase(layer);
  }

  void reduce_convolution(Node layer, int operand) {
    const Value weight = graph_.operands(layer).begin()[operand];
    const Shape shape = graph_.shape(weight);
    if (graph_.dtype(weight) != DType::f32 || shape.numel() == 0 || !known_elements(graph_, weight, context_)) return;
    const LayerPrecision precision = precisions_.of(graph_, layer, true);
    if (precision.activations == ActivationType::i8 && takes_integers(graph_, layer)) {
      const LayerInputs* inputs = precisions_.inputs_of(graph_, layer);
      const Graph::Values filters = insert_evaluated(graph_, layer, Op::quantize_filters, {weight}, {}, context_);
      if (filters.empty()) refuse(layer, weight, WeightType::i8);
      const Node quantized = graph_.producer(graph_.insert(layer, Op::quantize, {graph_.operands(layer)[0]}, {true}));
      seen_.resize(ir_of(graph_).nodes.size());
      seen_[quantized] = inputs;
      return make_integer_layer(graph_, layer, quantized, filters, context_);
    }
    const i64 features = shape.numel(1, shape.rank);
    if (features < least_filter_weights || !fits(precision.weights, shape[0], features)) return;
    const Value matrix = insert_folded(graph_, layer, Op::reshape, {weight}, {shape[0], features}, context_);
    const Graph::Values reduced = insert_reduced(layer, matrix, precision.weights);
    graph_.set_operand(layer, operand, graph_.insert(layer, Op::widen_weight, reduced, {shape.begin(), shape.end()}));
  }

  /// The wide image of an inverted residual block stays in integers if its clamp, such as ReLU6, makes a grid for it.
  /// That clips nothing, and calibration only shows that the grid is not much too coarse.
  void quantize_in_producer(Node quantized) {
    constexpr double most_coarseness = 4;
    const Value wide = graph_.operands(quantized)[0];
    const Node producer = graph_.producer(wide);
    const LayerInputs* seen = static_cast<int>(quantized) < seen_.size() ? seen_[quantized] : nullptr;
    if (!seen || !applies(graph_, producer, Op::integer_expanded_depthwise) || only_user(graph_, wide) != quantized ||
        graph_.shape(wide)[3] % 4 != 0 || graph_.attribute(producer, "activation") != 0)
      return;
    const double width =
        std::max(graph_.attribute(producer, "high"), 0.0) - std::min(graph_.attribute(producer, "low"), 0.0);
    if (!math::is_finite(width) || !(width <= most_coarseness * (double{seen->high} - seen->low))) return;
    AttributeArguments attributes = attribute_arguments(graph_, producer);
    attributes[ops::quantizes_result_attribute] = true;
    insert_fused(graph_, producer, producer, Op::integer_expanded_depthwise, graph_.operands(producer), attributes,
                 graph_.results(quantized));
  }

  Graph& graph_;
  const Precisions& precisions_;
  const PassContext& context_;
  Pool<const Storage*> tables_;          ///< The weights of embeddings.
  Pool<const LayerInputs*, Node> seen_;  ///< For each `quantize`.
};

}  // namespace wick::detail
