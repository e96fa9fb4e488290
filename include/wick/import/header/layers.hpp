// Declarations of members: the `nn` layer that a module is, and tensors.
#pragma once

#include <wick/import/header/function.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::header {

/// A member's type, and the arguments of its constructor. Where modules of one type differ in a number, it becomes a
/// parameter of theirs, so the text has a hole for each.
struct Declaration {
  static constexpr char hole = '\x02';

  std::string type{};
  std::string arguments{};
  std::vector<std::pair<std::string, i64>> numbers{};  ///< Each with what a parameter would be called.

  std::string number(const char* name, i64 value) {
    numbers.emplace_back(name, value);
    return {hole};
  }
};

inline Declaration slot_declaration(const MemberRecord& record, const TensorMember& slot) {
  const DType dtype = record.type.dtype;
  if (record.kind == MemberKind::attribute)
    return {concat("wick::Attribute<", cpp::element_name(dtype), '>'),
            cpp::number_literal(record.start.dtype, record.start.bits)};
  if (record.kind == MemberKind::state) {
    const Tensor start = start_value_of(slot);
    return {"wick::State", constant_text(record.type, real_content(start, {"to_cpp"}).storage())};
  }
  Declaration declaration{concat("wick::", name_of(record.kind))};
  Strings sizes;
  for (const i64 size : record.type.shape) sizes.push_back(declaration.number("size", size));
  const bool is_plain = dtype == DType::f32 && !sizes.empty();
  declaration.arguments =
      is_plain ? listed(sizes) : concat("wick::Spec{", cpp::dtype_literal(dtype), ", ", braced(sizes), '}');
  return declaration;
}

/// The layer without members that the node is, or an empty text.
inline std::string_view plain_layer(const Ir& ir, Node node) {
  static const ByName<std::string_view> layers{{"relu", "nn::ReLU"},       {"gelu", "nn::GELU"},
                                               {"silu", "nn::SiLU"},       {"tanh", "nn::Tanh"},
                                               {"sigmoid", "nn::Sigmoid"}, {"hardswish", "nn::Hardswish"}};
  const auto found = layers.find(ir.operation(node));
  return found == layers.end() ? "" : found->second;
}

/// The layer that has just the slots of the module `owner`, and whose `forward` is just `node`.
inline std::optional<Declaration> layer_for(const Ir& ir, int owner, Node node) {
  if (ir.nodes[node].kind != NodeKind::call_function || ir.nodes[node].dynamic != 0 ||
      ir.nodes[node].operands.count < 2)
    return {};
  const Op op = ir.nodes[node].op;
  const Span<const i64> words = ir.attributes_of(node);
  const std::vector<std::string_view> names =
      pieces_of(op == Op::batch_norm ? "running_mean running_var weight bias" : "weight bias");
  std::vector<Value> weights = operands_of(ir, node);
  weights.erase(weights.begin() + (op == Op::embedding ? 1 : 0));
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const NodeRecord& read = ir.producer(weights[index]);
    if (read.kind != NodeKind::get_attr || index == names.size() || ir.module.members[read.target].parent != owner ||
        ir.module.name(read.target).view() != names[index] || ir.type(weights[index]).dtype != DType::f32)
      return {};
  }
  const bool counts_batches =
      op == Op::batch_norm && ir.module.name(ir.module.members[owner].end - 1).view() == "num_batches_tracked";
  if (ir.module.members[owner].end - owner - 1 != std::ssize(weights) + (counts_batches ? 1 : 0)) return {};

  const Shape& shape = ir.type(weights[0]).shape;
  const int rank = ir.type(ir.result(node)).shape.rank;
  Declaration layer;
  Strings arguments;
  Strings options;
  const auto add = [&](const char* name, i64 value) { arguments.push_back(layer.number(name, value)); };
  const auto eps = [&] {
    if (std::bit_cast<double>(words[0]) != 1e-5 || op == Op::rms_norm)
      options.push_back(".eps = " + setting_literal(words[0]));
  };
  const auto per_axis = [&](const char* name, const Integers& each) {
    const bool are_equal = ranges::count(each, each[0]) == std::ssize(each);
    Strings holes;
    for (const i64 value : Span{each}.first(are_equal ? 1 : each.size())) holes.push_back(layer.number(name, value));
    return are_equal ? holes[0] : braced(holes);
  };
  // The groups, then for each axis its stride, two paddings and dilation.
  const auto window = [&](std::size_t offset) {
    Integers each;
    for (std::size_t at = 1 + offset; at < words.size(); at += 4) each.push_back(words[at]);
    return each;
  };
  if (op == Op::linear && shape.rank == 2) {
    layer.type = "nn::Linear";
    add("in_features", shape[1]);
    add("out_features", shape[0]);
  } else if (op == Op::embedding) {
    layer.type = "nn::Embedding";
    add("num_embeddings", shape[0]);
    add("embedding_dim", shape[1]);
    if (words[0] >= 0) options.push_back(concat(".padding_idx = ", words[0]));
  } else if ((op == Op::conv1d || op == Op::conv2d) && window(1) == window(2)) {
    layer.type = op == Op::conv1d ? "nn::Conv1d" : "nn::Conv2d";
    add("in_channels", shape[1] * words[0]);
    add("out_channels", shape[0]);
    arguments.push_back(per_axis("kernel_size", {shape.begin() + 2, shape.end()}));
    for (const auto& [name, offset, usual] : {std::tuple{"stride", 0U, 1}, {"padding", 1U, 0}, {"dilation", 3U, 1}})
      if (ranges::count(window(offset), usual) != shape.rank - 2)
        options.push_back(concat('.', name, " = ", per_axis(name, window(offset))));
    if (words[0] != 1) options.push_back(".groups = " + layer.number("groups", words[0]));
  } else if ((op == Op::layer_norm || op == Op::rms_norm) && shape.rank == 1) {
    layer.type = op == Op::layer_norm ? "nn::LayerNorm" : "nn::RMSNorm";
    add("features", shape[0]);
    eps();
  } else if (op == Op::group_norm && weights.size() == 2) {
    layer.type = "nn::GroupNorm";
    add("groups", words[1]);
    add("channels", shape[0]);
    eps();
  } else if (counts_batches && weights.size() == 4 && rank <= 4) {
    layer.type = rank == 4 ? "nn::BatchNorm2d" : "nn::BatchNorm1d";
    add("channels", shape[0]);
    eps();
  } else {
    return {};
  }
  if (weights.size() == 1 && op != Op::embedding && op != Op::rms_norm) options.emplace_back(".bias = false");
  if (!options.empty()) arguments.push_back(braced(options));
  layer.arguments = listed(arguments);
  return layer;
}

}  // namespace wick::detail::importer::header
WICK_END_COMPACT
