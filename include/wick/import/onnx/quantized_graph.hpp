// Rewriting the outermost graph of a quantised file as f32 layers whose inputs and weights lie on grids, which is what
// the fusion "integer_layers" puts on integer kernels. Nodes that match no pattern keep their own rows.
#pragma once

#include <wick/import/onnx/quantized.hpp>
#include <wick/import/onnx/tensors.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

/// A node as the reader takes it, which may differ from its message in all but its name and attributes.
struct NodeView {
  std::string_view bytes{};
  std::string_view type{};
  std::vector<std::string_view> inputs{};
  std::vector<std::string_view> outputs{};
  const Row* row = nullptr;  ///< In place of that of its type.
  bool is_dropped = false;

  std::string_view input(std::size_t index) const { return index < inputs.size() ? inputs[index] : ""; }
  bool has_grid() const { return type.ends_with("QuantizeLinear") || type == "DequantizeLinear"; }
};

inline std::vector<NodeView> views_of(const std::vector<std::string_view>& nodes) {
  if (nodes.size() > max_steps) refuse("the model is beyond the limit of ", max_steps, " nodes");
  std::vector<NodeView> views;
  views.reserve(nodes.size());
  for (const std::string_view bytes : nodes) {
    const Message node{bytes};
    views.push_back(
        {bytes, node.text(node_proto::op_type), node.texts(node_proto::input), node.texts(node_proto::output)});
  }
  return views;
}

/// A weight that is dequantised as it is read, from the messages of these initializers. `zero` may be empty.
struct QuantizedWeight {
  std::string_view levels;
  std::string_view scale;
  std::string_view zero;
  i64 axis = 1;

  std::string_view name() const {
    constexpr std::string_view suffix = "_quantized";
    const std::string_view whole = Message{levels}.text(tensor_proto::name);
    return whole.ends_with(suffix) ? whole.substr(0, whole.size() - suffix.size()) : whole;
  }

  Tensor read(TensorReader& tensors) const {
    const auto part = [&](std::string_view bytes) { return tensors.read_levels(Message{bytes}, name()); };
    try {
      return dequantized(part(levels), part(scale), zero.empty() ? Datum{} : Datum{part(zero)}, axis);
    } catch (const Error& error) {
      raise(error.what(), "\n  in the model's quantised weight ", name());
    }
  }
};

class QuantizedGraph {
 public:
  std::vector<NodeView> nodes;
  ByName<QuantizedWeight> weights;  ///< By the names under which `nodes` read them.

  QuantizedGraph(const Message& graph, const ModelBuilder& builder)
      : nodes{views_of(graph.texts(graph_proto::node))}, builder_{builder} {
    if (!ranges::any_of(nodes, [](const NodeView& node) { return node.has_grid(); }) || !index_names(graph)) return;
    count_uses(graph, 0);
    for (NodeView& node : nodes) {
      if (is(node, "DequantizeLinear") && has_plain_grid(node) && !take_weight(node)) take_pair(node);
      if (is(node, "Mul") && !take_product(node, node.input(0), node.input(1)))
        take_product(node, node.input(1), node.input(0));
    }
    std::vector<NodeView> all;
    for (const NodeView& node : nodes) {
      all.push_back(node);
      if (const auto found = snapped_.find(&node); found != snapped_.end())
        all.push_back({{},
                       "DequantizeLinear",
                       {node.input(0), node.outputs[1], node.outputs[2]},
                       {found->second},
                       &dynamic_snapping_row});
    }
    nodes = std::move(all);
  }

 private:
  /// False if a name has two meanings, since the patterns go by names.
  bool index_names(const Message& graph) {
    for (const std::string_view bytes : graph.texts(graph_proto::initializer))
      initializers_[Message{bytes}.text(tensor_proto::name)] = bytes;
    for (const std::string_view input : graph.texts(graph_proto::input)) producers_[Message{input}.text(1)] = nullptr;
    for (NodeView& node : nodes)
      for (const std::string_view output : node.outputs)
        if (!output.empty() && (initializers_.contains(output) || !producers_.emplace(output, &node).second))
          return false;
    return !initializers_.contains("");
  }

  void count_uses(const Message& graph, std::size_t depth) {
    builder_.require_shallow(depth, "graphs");
    for (const std::string_view output : graph.texts(graph_proto::output)) ++uses_[Message{output}.text(1)];
    for (const std::string_view bytes : graph.texts(graph_proto::node)) {
      const Message node{bytes};
      for (const std::string_view input : node.texts(node_proto::input)) ++uses_[input];
      for (const std::string_view attribute : node.texts(node_proto::attribute))
        count_uses(Message{attribute}.message(attribute_proto::g), depth + 1);
    }
  }

  static bool is(const NodeView& node, std::string_view type, std::size_t outputs = 1) {
    return node.type == type && !node.is_dropped && node.outputs.size() == outputs &&
           ranges::count(node.outputs, std::string_view{}) == 0 && (type != "Mul" || node.inputs.size() == 2) &&
           is_default(Message{node.bytes}.text(node_proto::domain));
  }

  /// The node of that type whose first result is `name`, or null.
  NodeView* producer(std::string_view name, std::string_view type, std::size_t outputs = 1) const {
    const auto found = producers_.find(name);
    NodeView* const node = found == producers_.end() ? nullptr : found->second;
    return node && is(*node, type, outputs) && node->outputs[0] == name ? node : nullptr;
  }

  std::string_view initializer(std::string_view name) const {
    const auto found = initializers_.find(name);
    return found == initializers_.end() ? "" : found->second;
  }

  static Message attribute(const NodeView& node, std::string_view name) {
    for (const std::string_view bytes : Message{node.bytes}.texts(node_proto::attribute))
      if (Message{bytes}.text(attribute_proto::name) == name) return Message{bytes};
    return Message{};
  }

  static i64 axis_of(const NodeView& node) {
    const Message axis = attribute(node, "axis");
    return axis.has(attribute_proto::name) ? axis.integer(attribute_proto::i) : 1;
  }

  /// Whether the inputs and the axis alone say what the node does.
  static bool has_plain_grid(const NodeView& node) {
    return ranges::all_of(Message{node.bytes}.texts(node_proto::attribute), [](std::string_view bytes) {
      const Message given{bytes};
      const std::string_view name = given.text(attribute_proto::name);
      const bool is_optional = name == "block_size" || name == "output_dtype" || name == "precision";
      return name == "axis" || name == "saturate" || (is_optional && given.integer(attribute_proto::i) == 0);
    });
  }

  bool are_same(std::string_view first, std::string_view second) const {
    const auto stored = [&](std::string_view name) {
      const NodeView* const constant = producer(name, "Constant");
      return constant ? attribute(*constant, "value").message(attribute_proto::t) : Message{initializer(name)};
    };
    if (first == second) return true;
    const Message a = stored(first);
    const Message b = stored(second);
    return a.has(tensor_proto::raw_data) && a.text(tensor_proto::raw_data) == b.text(tensor_proto::raw_data) &&
           a.integer(tensor_proto::data_type) == b.integer(tensor_proto::data_type);
  }

  /// Nothing unless all are initializers of types that wick reads.
  std::optional<QuantizedWeight> weight_of(std::string_view levels, std::string_view scale, std::string_view zero,
                                           i64 axis) const {
    const auto type = [&](std::string_view name) {
      return Message{initializer(name)}.integer(tensor_proto::data_type);
    };
    const bool are_levels =
        type(levels) == int8_type || dtype_of(type(levels)) == DType::u8 || dtype_of(type(levels)) == DType::i32;
    if (!are_levels || dtype_of(type(scale)) != DType::f32 || (!zero.empty() && type(zero) != type(levels)))
      return std::nullopt;
    return QuantizedWeight{initializer(levels), initializer(scale), initializer(zero), axis};
  }

  /// A use of the node's one result has gone.
  void release(NodeView& node) { node.is_dropped = --uses_[node.outputs[0]] == 0; }

  /// DequantizeLinear(initializers)
  bool take_weight(NodeView& node) {
    const auto weight = weight_of(node.input(0), node.input(1), node.input(2), axis_of(node));
    if (weight) weights.emplace(node.outputs[0], *weight);
    return node.is_dropped = weight.has_value();
  }

  /// DequantizeLinear(QuantizeLinear(x)), with one grid for both.
  void take_pair(NodeView& node) {
    if (const NodeView* const dynamic = producer(node.input(0), "DynamicQuantizeLinear", 3)) {
      if (node.inputs != dynamic->outputs) return;
      node.inputs[0] = dynamic->input(0);
      node.row = &dynamic_snapping_row;
      ++uses_[node.inputs[0]];
    } else if (NodeView* const first = producer(node.input(0), "QuantizeLinear");
               first && has_plain_grid(*first) && axis_of(*first) == axis_of(node) &&
               are_same(first->input(1), node.input(1)) && are_same(first->input(2), node.input(2))) {
      node.inputs[0] = first->input(0);
      node.row = &snapping_row;
      ++uses_[node.inputs[0]];
      release(*first);
    }
  }

  /// Cast(MatMulInteger(DynamicQuantizeLinear(x), weight)) * (the scale of x * that of the weight), or the same with
  /// ConvInteger. The names of the two results that vanish go to the snapped input and to the weight.
  bool take_product(NodeView& node, std::string_view sums, std::string_view scale) {
    NodeView* const cast = producer(sums, "Cast");
    NodeView* const scales = producer(scale, "Mul");
    if (!cast || !scales || dtype_of(attribute(*cast, "to").integer(attribute_proto::i)) != DType::f32) return false;
    NodeView* const convolution = producer(cast->input(0), "ConvInteger");
    NodeView* const layer = convolution ? convolution : producer(cast->input(0), "MatMulInteger");
    if (!layer || uses_[sums] != 1 || uses_[cast->input(0)] != 1) return false;
    const NodeView* const dynamic = producer(layer->input(0), "DynamicQuantizeLinear", 3);
    if (!dynamic || layer->input(2) != dynamic->outputs[2] || ranges::count(scales->inputs, dynamic->outputs[1]) != 1)
      return false;
    const std::string_view weight_scale = scales->inputs[scales->inputs[0] == dynamic->outputs[1] ? 1 : 0];
    const auto weight = weight_of(layer->input(1), weight_scale, layer->input(3), convolution ? 0 : 1);
    if (!weight) return false;
    // A list of scales runs along the last dimension of the result, which only for a matrix is that of the filters.
    const Integers shape = Message{weight->levels}.integers(tensor_proto::dims);
    const Integers scale_shape = Message{weight->scale}.integers(tensor_proto::dims);
    const bool is_one = scale_shape.empty() || scale_shape == Integers{1};
    if (convolution ? !is_one : shape.size() != 2 || !(is_one || scale_shape == Integers{shape[1]})) return false;

    weights.emplace(sums, *weight);
    layer->inputs = {snapped_.try_emplace(dynamic, layer->outputs[0]).first->second, sums};
    layer->type = convolution ? "Conv" : "MatMul";
    layer->outputs = node.outputs;
    cast->is_dropped = node.is_dropped = true;
    release(*scales);
    return true;
  }

  const ModelBuilder& builder_;
  std::map<std::string_view, std::string_view> initializers_;
  std::map<std::string_view, NodeView*> producers_;
  std::map<std::string_view, i64> uses_;
  std::map<const NodeView*, std::string_view> snapped_;  ///< By the DynamicQuantizeLinear whose input it is.
};

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
