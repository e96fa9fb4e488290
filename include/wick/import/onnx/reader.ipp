// An ONNX file as a model: its graphs become blocks, its functions are inlined, and its weights become members.
#pragma once

#include <wick/import/onnx/int8_values.hpp>
#include <wick/import/onnx/quantized_graph.hpp>
#include <wick/import/onnx/scopes.hpp>
#include <wick/import/readers.hpp>
#include <wick/import/run.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer {
namespace onnx {

inline constexpr i64 last_opset = 29;
inline constexpr std::size_t max_file_bytes = (std::size_t{1} << 31) - 1;

/// An initializer with no more elements is a constant, unless a layer learns it.
inline constexpr i64 max_constant = 16;

class ModelReader {
 public:
  ModelReader(ModelBuilder& builder, const std::string* path) : builder_{builder}, tensors_{builder, path} {}

  void read(const Message& model) {
    for (const std::string_view bytes : model.texts(model_proto::opset_import))
      if (const Message opset{bytes}; is_default(opset.text(1))) version_ = opset.integer(2);
    if (!model.has(model_proto::graph) || !model.has(model_proto::opset_import))
      builder_.damaged("it lacks a graph or an opset");
    if (version_ < 0 || version_ > last_opset)
      refuse("it has opset ", version_, ", and wick knows those up to ", last_opset);
    builder_.mix(concat(version_));
    for (const std::string_view bytes : model.texts(model_proto::functions)) {
      const Message function{bytes};
      functions_[concat(function.text(function_proto::domain), ' ', function.text(function_proto::name), ' ',
                        function.text(function_proto::overload))] = bytes;
    }

    const Message graph = model.message(model_proto::graph);
    Method method;
    Names names;
    Block block;
    for (const std::string_view bytes : graph.texts(graph_proto::initializer))
      initializers_[std::string{Message{bytes}.text(tensor_proto::name)}].bytes = bytes;
    const QuantizedGraph rewritten{graph, builder_};
    for (const auto& [name, weight] : rewritten.weights) initializers_[name].quantized = weight;
    survey(graph, rewritten.nodes, 0);
    for (const std::string_view bytes : graph.texts(graph_proto::input)) {
      const Message input{bytes};
      if (initializers_.contains(input.text(1))) continue;
      names.own[std::string{input.text(1)}] = block.inputs.emplace_back(builder_.new_register());
      method.inputs.push_back(port_of(input));
    }
    for (const std::string_view bytes : graph.texts(graph_proto::output))
      method.outputs.push_back(port_of(Message{bytes}, false).name);
    read_body(graph, rewritten.nodes, names, block);
    method.body = [code = ModelBuilder::close(std::move(block))](Run& run, const Data& inputs) {
      return run.execute(*code, inputs);
    };
    builder_.model.methods.push_back(std::move(method));
  }

 private:
  /// The values that a graph or a call of a function can name.
  struct Names {
    const Names* outer = nullptr;
    ByName<Datum> own{};
    const ByName<std::string_view>* attributes = nullptr;  ///< Of the function, as messages.
  };

  struct Initializer {
    std::string_view bytes;
    std::optional<QuantizedWeight> quantized{};  ///< In place of `bytes`.
    Datum value{};
    bool is_setting = false;         ///< Some operator needs it while tracing.
    bool is_only_multiplied = true;  ///< It is never anything but the second operand of a MatMul.
    bool is_transposed = false;      ///< It is kept as the weight of a linear layer.
  };

  /// Exporters make these up for tensors that they have computed, such as the transpose of a weight.
  static bool is_made_up(std::string_view name) {
    return name.find('.') == std::string_view::npos
               ? name != "weight" && name != "bias" && (name.find_first_of("0123456789") != std::string_view::npos)
               : name.starts_with("onnx::") || name.starts_with('/');
  }

  Port port_of(const Message& info, bool is_input = true) {
    Port port{std::string{info.text(1)}};
    builder_.mix(port.name);
    const Message type = info.message(2);
    if (info.has(2) && !type.has(1)) builder_.unsupported("an input or output that is no tensor", port.name);
    const Message tensor = type.message(1);
    port.dtype = dtype_of(tensor.integer(1));
    if (!port.dtype && tensor.integer(1) != 0) builder_.unsupported(type_name_of(tensor.integer(1)), port.name);
    if (is_input && tensor.has(2)) port.sizes.emplace();
    for (const std::string_view bytes : is_input ? tensor.message(2).texts(1) : std::vector<std::string_view>{}) {
      const Message dim{bytes};
      const std::string_view name = dim.text(2) == "?" ? "" : dim.text(2);
      if (dim.has(1) && dim.integer(1) >= 0) port.sizes->push_back({dim.integer(1)});
      else port.sizes->push_back({-1, name.empty() ? concat(port.name, '.', port.sizes->size()) : std::string{name}});
    }
    builder_.check_port(port);
    return port;
  }

  /// Notes how the initializers are used.
  void survey(const Message& graph, const std::vector<NodeView>& nodes, std::size_t depth) {
    builder_.require_shallow(depth, "graphs");
    for (const std::string_view output : graph.texts(graph_proto::output))
      if (const auto found = initializers_.find(Message{output}.text(1)); found != initializers_.end())
        found->second.is_only_multiplied = false;
    for (const NodeView& view : nodes) {
      if (view.is_dropped) continue;
      const Message node{view.bytes};
      const std::string_view type = view.type;
      const bool has_settings =
          view.has_grid() || is_among(type, "Resize Pad Clip Pow Dropout OneHot Reshape Expand Slice Split");
      for (std::size_t index = 0; const std::string_view input : view.inputs) {
        if (const auto found = initializers_.find(input); found != initializers_.end()) {
          found->second.is_setting |= type == "Range" || (has_settings && index > 0);
          found->second.is_only_multiplied &=
              type == "MatMul" && index == 1 && is_default(node.text(node_proto::domain));
        }
        ++index;
      }
      for (const std::string_view attribute : node.texts(node_proto::attribute)) {
        const Message nested = Message{attribute}.message(attribute_proto::g);
        survey(nested, views_of(nested.texts(graph_proto::node)), depth + 1);
      }
    }
  }

  /// The name that PyTorch has for input `index` of a layer, or an empty one.
  static std::string_view role_of(std::string_view type, std::size_t index) {
    static const ByName<std::string_view> roles{
        {"Conv", " weight bias"}, {"ConvTranspose", " weight bias"},
        {"Gemm", " weight bias"}, {"MatMul", " weight"},
        {"PRelu", " weight"},     {"LayerNormalization", " weight bias"},
        {"RNN", " w r b"},        {"GRU", " w r b"},
        {"LSTM", " w r b"},       {"BatchNormalization", " weight bias running_mean running_var"}};
    const auto found = roles.find(type);
    const std::vector<std::string_view> names = pieces_of(found == roles.end() ? "" : found->second);
    return index < names.size() ? names[index] : "";
  }

  /// Reads an initializer when it is first used, as `role`.
  Datum value_of(std::string_view name, Initializer& initializer, std::string_view role) {
    if (initializer.value) return initializer.value;
    const Message proto{initializer.bytes};
    if (initializer.quantized)
      initializer.value =
          place(initializer.quantized->name(), initializer.quantized->read(tensors_), initializer, role);
    else initializer.value = place(name, tensors_.read_levels(proto, name), initializer, role);
    return TensorReader::is_int8(proto) ? int8_.add(initializer.value) : initializer.value;
  }

  /// Makes a constant or a member of an initializer's value.
  Datum place(std::string_view name, Tensor value, Initializer& initializer, std::string_view role) {
    const bool is_real = category(value.dtype()) == 2;
    const bool is_named = !is_made_up(name);
    const bool is_learned = is_real && (is_named || !role.empty());
    if (initializer.is_setting || value.dim() == 0 || (!is_learned && value.numel() <= max_constant))
      return builder_.mix(value), Datum::constant(value);
    const bool is_statistic = role.starts_with("running_") || name.find(".running_") != std::string_view::npos;
    const MemberKind kind = is_learned && !is_statistic ? MemberKind::parameter : MemberKind::buffer;
    const int scope = builder_.model.frames[static_cast<std::size_t>(frame_)].scope;
    if (is_named || scope == 0) return builder_.add_slot(name, kind, value);
    initializer.is_transposed = initializer.is_only_multiplied && value.dim() == 2 && is_floating(value.dtype());
    if (initializer.is_transposed) value = t(value);
    return builder_.add_slot(scope, role.empty() ? "constant" : role, kind, value);
  }

  Datum lookup(std::string_view name, const Names& names, std::string_view role = {}) {
    if (name.empty()) return {};
    for (const Names* scope = &names; scope; scope = scope->outer)
      if (const auto found = scope->own.find(name); found != scope->own.end()) return found->second;
    const auto found = initializers_.find(name);
    if (found == initializers_.end()) builder_.damaged("a node reads ", name, ", which nothing before it defines");
    return value_of(name, found->second, role);
  }

  Datum constant_in(const Message& proto, std::string_view name) {
    const Datum value = Datum::constant(tensors_.read_levels(proto, name));
    return TensorReader::is_int8(proto) ? int8_.add(value) : value;
  }

  void read_body(const Message& graph, const std::vector<NodeView>& nodes, Names& names, Block& block) {
    if (graph.has(graph_proto::sparse_initializer)) refuse("it has sparse initializers, which wick does not read");
    for (const NodeView& node : nodes) read_node(node, names, block);
    for (const std::string_view output : graph.texts(graph_proto::output)) {
      const std::string_view name = Message{output}.text(1);
      if (int8_.contains(block.outputs.emplace_back(lookup(name, names))))
        builder_.unsupported("a graph that gives int8", name);
    }
  }

  Datum nested_graph(const Message& graph, const Names& outer) {
    const Scoped deeper{depth_, depth_ + 1};
    builder_.require_shallow(depth_, "graphs and functions");
    Names names{&outer, {}, outer.attributes};
    Block block;
    for (const std::string_view input : graph.texts(graph_proto::input))
      names.own[std::string{Message{input}.text(1)}] = block.inputs.emplace_back(builder_.new_register());
    for (const std::string_view bytes : graph.texts(graph_proto::initializer)) {
      const Message proto{bytes};
      const std::string name{proto.text(tensor_proto::name)};
      names.own.try_emplace(name, constant_in(proto, name));
    }
    read_body(graph, views_of(graph.texts(graph_proto::node)), names, block);
    return ModelBuilder::close(std::move(block));
  }

  /// A node's attributes as messages. One that refers to an attribute of the function around it is that, if it is
  /// given.
  static ByName<std::string_view> attributes_of(const Message& node, const Names& names) {
    ByName<std::string_view> all;
    for (const std::string_view bytes : node.texts(node_proto::attribute)) {
      const Message attribute{bytes};
      const std::string name{attribute.text(attribute_proto::name)};
      if (attribute.text(attribute_proto::reference).empty()) all[name] = bytes;
      else if (names.attributes)
        if (const auto given = names.attributes->find(attribute.text(attribute_proto::reference));
            given != names.attributes->end())
          all[name] = given->second;
    }
    return all;
  }

  Datum attribute_value(const Message& attribute, const Names& names, const std::string& node) {
    const auto real = [](i64 bits) { return Datum{std::bit_cast<float>(static_cast<std::uint32_t>(bits))}; };
    Data list;
    // The kinds of attribute are numbered like the fields that hold them, less one.
    switch (attribute.integer(attribute_proto::type) + 1) {
      case attribute_proto::f: return real(attribute.integer(attribute_proto::f));
      case attribute_proto::i: return attribute.integer(attribute_proto::i);
      case attribute_proto::s: return std::string{attribute.text(attribute_proto::s)};
      case attribute_proto::t: return constant_in(attribute.message(attribute_proto::t), node);
      case attribute_proto::g: return nested_graph(attribute.message(attribute_proto::g), names);
      case attribute_proto::floats:
        for (const i64 bits : attribute.integers(attribute_proto::floats, sizeof(float))) list.push_back(real(bits));
        return list;
      case attribute_proto::ints:
        for (const i64 number : attribute.integers(attribute_proto::ints)) list.emplace_back(number);
        return list;
      case attribute_proto::strings:
        for (const std::string_view text : attribute.texts(attribute_proto::strings))
          list.emplace_back(std::string{text});
        return list;
      default:
        return builder_.unsupported(concat("an attribute of kind ", attribute.integer(attribute_proto::type)), node),
               Datum{};
    }
  }

  Datum constant_of(const ByName<Datum>& attributes, const std::string& node) {
    if (attributes.size() != 1) builder_.damaged("the constant ", node, " does not have one value");
    const auto& [name, value] = *attributes.begin();
    if (name == "value") return value;
    if (!name.starts_with("value_int") && !name.starts_with("value_float"))
      return builder_.unsupported(concat("a Constant with ", name), node), Datum{};
    const DType dtype = name.starts_with("value_int") ? DType::i64 : DType::f32;
    if (!value.is_list()) return Datum::constant(full({}, value.scalar(), dtype));
    Tensors elements;
    for (const Datum& item : value.items()) elements.push_back(full({}, item.scalar(), dtype));
    return Datum::constant(elements.empty() ? zeros({0}, dtype) : stack(elements));
  }

  /// Notes an attribute of a row that has a value which wick lacks.
  void check_attribute(std::string_view type, std::string_view key, const Datum& value, const std::string& node) {
    if (int8_.contains(value)) builder_.unsupported(concat(type, " on int8"), node);
    if ((key == "to" || key == "dtype" || key == "output_datatype") && !dtype_of(value.integer()))
      builder_.unsupported(type_name_of(value.integer()), node);
    if (key == "block_size" && value.integer() != 0) builder_.unsupported(concat(type, " by blocks"), node);
    if ((key != "output_dtype" && key != "precision") || value.integer() == 0) return;
    const std::optional<DType> dtype = dtype_of(value.integer());
    const bool is_of_levels = type == "QuantizeLinear" && key == "output_dtype";
    if (is_of_levels ? dtype != DType::u8 && value.integer() != int8_type : dtype != DType::f32)
      builder_.unsupported(concat(type, " with ", type_name_of(value.integer())), node);
  }

  void read_node(const NodeView& view, Names& names, Block& block) {
    builder_.count_bytes(view.bytes.size());
    builder_.mix(view.bytes);
    const Message node{view.bytes};
    builder_.count_step(node.text(node_proto::op_type));
    if (view.is_dropped) return;
    const std::string_view type = view.type;
    const std::string_view domain = node.text(node_proto::domain);
    const std::vector<std::string_view>& outputs = view.outputs;
    const std::string name{node.text(node_proto::name).empty() && !outputs.empty() ? outputs[0]
                                                                                   : node.text(node_proto::name)};
    const int frame = frame_ = frame_of(node, builder_, frame_);
    Data inputs;
    for (const std::string_view input : view.inputs)
      inputs.push_back(lookup(input, names, role_of(type, inputs.size())));
    if (const auto function = functions_.find(concat(domain, ' ', type, ' ', node.text(node_proto::overload)));
        function != functions_.end())
      return inline_call(Message{function->second}, node, inputs, names, block);

    Step step = is_default(domain) && version_ > 0 ? step_for(type) : Step{};
    if (step.row && view.row) step.row = view.row;
    const bool is_constant = is_default(domain) && type == "Constant";
    if (!step.row && !is_constant)
      builder_.unsupported(concat("the operator ", domain, domain.empty() ? "" : ".", type), name);
    for (const auto& [key, message] : attributes_of(node, names)) {
      if (step.row && (key.empty() || !is_among(key, step.row->parameters)))
        builder_.unsupported(concat(type, " with the attribute ", key), name);
      const Datum& value = step.attributes[key] = attribute_value(Message{message}, names, name);
      if (step.row) check_attribute(type, key, value, name);
    }
    if (is_constant && outputs.size() == 1) {
      names.own[std::string{outputs[0]}] = constant_of(step.attributes, name);
      return;
    }
    step.inputs = std::move(inputs);
    if (step.row) specialize(step, type, view.inputs, names);
    step.name = concat(name, " (", type, ')');
    step.version = static_cast<int>(version_);
    step.frame = frame;
    step.has_many_results = !type.starts_with("Sequence") && type != "SplitToSequence" && type != "Identity";
    for (const std::string_view output : outputs)
      step.results.push_back(output.empty() ? Datum{} : names.own[std::string{output}] = builder_.new_register());
    if (step.row && !int8_.follow(step, type)) builder_.unsupported(concat(type, " on int8"), name);
    builder_.model.is_random |= step.row && step.row->kind == Row::Kind::random;
    block.steps.push_back(std::move(step));
  }

  /// Turns what was a linear layer or an embedding in PyTorch back into one.
  void specialize(Step& step, std::string_view type, const std::vector<std::string_view>& inputs, const Names& names) {
    const auto member = [&](std::size_t index) -> const Initializer* {
      const auto found = index < inputs.size() ? initializers_.find(inputs[index]) : initializers_.end();
      const bool is_member =
          found != initializers_.end() && found->second.value.is_register() && !names.own.contains(inputs[index]);
      return is_member && step.inputs[index].is_register() && step.inputs[index].place() == found->second.value.place()
                 ? &found->second
                 : nullptr;
    };
    if (type == "Gather" && member(0) && inputs[0].ends_with(".weight") && step.attributes["axis"].integer(0) == 0)
      step.attributes["is_embedding"] = true;
    if (type != "MatMul" || !member(1) || !member(1)->is_transposed) return;
    step.row = step_for("Gemm").row;
    step.attributes["transB"] = true;
  }

  void inline_call(const Message& function, const Message& node, const Data& inputs, Names& names, Block& block) {
    const Scoped deeper{depth_, depth_ + 1};
    builder_.require_shallow(depth_, "graphs and functions");
    ByName<std::string_view> attributes = attributes_of(node, names);
    for (const std::string_view bytes : function.texts(function_proto::attribute))
      attributes.try_emplace(std::string{Message{bytes}.text(attribute_proto::name)}, bytes);
    Names inner{nullptr, {}, &attributes};
    for (std::size_t index = 0; const std::string_view input : function.texts(function_proto::input))
      inner.own[std::string{input}] = index < inputs.size() ? inputs[index++] : Datum{};
    for (const NodeView& each : views_of(function.texts(function_proto::node))) read_node(each, inner, block);
    const std::vector<std::string_view> results = function.texts(function_proto::output);
    for (std::size_t index = 0; const std::string_view output : node.texts(node_proto::output)) {
      if (index == results.size()) builder_.damaged("a function has too few outputs");
      names.own[std::string{output}] = lookup(results[index++], inner);
    }
  }

  ModelBuilder& builder_;
  TensorReader tensors_;
  i64 version_ = 0;
  ByName<std::string_view> functions_;
  ByName<Initializer> initializers_;
  Int8Values int8_;
  std::size_t depth_ = 0;
  int frame_ = 0;
};

}  // namespace onnx

WICK_DECL Model read_onnx(const Ref<io::Source>& source, const std::string* path) {
  if (source->size() > onnx::max_file_bytes)
    source->fail("an ONNX file has less than 2 GB, and larger weights are external data");
  ModelBuilder builder{*source, "ONNX"};
  const std::string bytes = source->start(source->size());
  try {
    onnx::ModelReader{builder, path}.read(onnx::Message{bytes});
  } catch (const Failure& failure) {
    source->fail(failure.parts.cause);
  } catch (const protozero::exception& error) {
    builder.damaged("it is truncated or is no protocol buffer (", error.what(), ')');
  }
  return builder.finish();
}

}  // namespace wick::detail::importer
WICK_END_COMPACT
