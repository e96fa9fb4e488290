// Editing a graph. Each edit first checks everything that could refuse it.
#pragma once

#include <wick/graph/check.hpp>
#include <wick/graph/copy.hpp>
#include <wick/graph/graph.hpp>

namespace wick {
namespace detail {

/// The start of a record for a node that goes in front of `before`.
inline NodeRecord record_before(const Ir& ir, Node before, NodeKind kind) {
  const NodeRecord& next = record_of(ir, before);
  if (next.kind == NodeKind::placeholder) raise("nothing can be inserted before a placeholder");
  return {.kind = kind, .frame = next.frame, .origin = {"", next.origin.where}};
}

inline void require_replacement(const Ir& ir, const char* edit, Value old, Value replacement) {
  if (!can_replace(record_of(ir, old).type, record_of(ir, replacement).type))
    raise(edit, ": the types differ: ", ir.type(replacement), " in place of ", ir.type(old));
}

inline i64 word_of(const AttributeArgument& argument, const AttributeSchema& schema, DType element) {
  if (argument.size != Value::none && schema.kind != AttributeKind::size)
    raise("the attribute ", schema.name, " cannot be dynamic");
  if (holds_real(schema.kind, element)) return std::bit_cast<i64>(argument.real);
  if (argument.is_real && schema.kind != AttributeKind::element)
    raise("the attribute ", schema.name, " is an integer, not ", argument.real);
  return argument.integer;
}

}  // namespace detail

WICK_DECL Value Graph::insert(Node before, std::string_view operation, const Values& operands,
                              const std::vector<detail::AttributeArgument>& attributes) {
  detail::NodeRecord record = record_before(ir_, before, NodeKind::call_function);
  const std::optional<detail::Op> op = detail::find_operator(operation);
  if (!op) detail::raise("there is no primitive operator '", operation, "'");
  if (attributes.size() > detail::max_attributes) detail::raise(operation, ": there are too many attributes");
  record.op = *op;
  const detail::Operator& description = describe(*op);
  Values all = operands;
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    if (attributes[index].size == Value::none) continue;
    if (record_of(ir_, attributes[index].size).type != detail::Type{DType::i64})
      detail::raise(operation, ": a size must be i64[], not ", ir_.type(attributes[index].size));
    record.dynamic |= static_cast<std::uint16_t>(1U << index);
    all.push_back(attributes[index].size);
  }
  for (std::size_t index = 0; index < all.size(); ++index)
    if (record_of(ir_, all[index]); !is_visible(ir_, all[index], before))
      detail::raise(operation, ": operand ", index, " is not defined before it");

  const auto words_for = [&](DType element) {
    std::vector<std::int64_t> words;
    const std::span<const detail::AttributeSchema> schemas = description.attributes;
    for (std::size_t index = 0; index < std::max(attributes.size(), schemas.size()); ++index) {
      const detail::AttributeSchema item{description.list, detail::AttributeKind::size};
      const detail::AttributeSchema& schema = index < schemas.size() ? schemas[index] : item;
      words.push_back(index < attributes.size() ? word_of(attributes[index], schema, element) : schema.fallback);
    }
    return words;
  };
  const std::vector<detail::Type> types =
      infer_results(ir_, description, operation, operands, words_for(DType::f32), record.dynamic, 0);
  const DType element = types.empty() ? dtype(operands[0]) : types[0].dtype;
  for (const detail::AttributeArgument& argument : attributes)
    if (argument.is_real && !detail::is_floating(element) &&
        std::ranges::count(description.attributes, detail::AttributeKind::element, &detail::AttributeSchema::kind) > 0)
      detail::raise(operation, ": an element of ", element, " cannot be ", argument.real);
  const std::vector<std::int64_t> words = words_for(element);

  const Node node = ir_.create(record);
  for (const Value operand : all) ir_.add_operand(node, operand);
  for (const std::int64_t word : words) ir_.add_attribute(node, word);
  for (const detail::Type& type : types) ir_.add_result(node, type);
  ir_.link(node, ir_.nodes[before].region, before);
  return types.empty() ? Value::none : ir_.result(node);
}

WICK_DECL Value Graph::insert_constant(Node before, const detail::Elements& elements) {
  detail::NodeRecord record = record_before(ir_, before, NodeKind::constant);
  record.target = ir_.constants.push(elements.storage);
  const Node node = ir_.create(record);
  ir_.link(node, ir_.nodes[before].region, before);
  return ir_.add_result(node, elements.type);
}

WICK_DECL Node Graph::insert_copy(Node before, Node original, const Values& operands) {
  record_before(ir_, before, kind(original));
  if (kind(original) == NodeKind::placeholder || kind(original) == NodeKind::output)
    detail::raise(operation(original), ": this kind of node cannot be copied");
  detail::NodeCheck{ir_, original, operands, before}.run();
  for (Node place = before; place != Node::none; place = ir_.regions[ir_.nodes[place].region].owner)
    if (place == original && place != before) detail::raise(operation(original), ": it cannot be copied into itself");
  for (const Value captured : captures_of(ir_, original))
    if (!is_visible(ir_, captured, before))
      detail::raise(operation(original), ": a value that its regions use is not defined before it");
  return detail::NodeCopier{ir_}.copy(original, operands, ir_.nodes[before].region, before);
}

WICK_DECL Graph::Values Graph::inline_region(Region region, const Values& inputs) {
  const Node owner = record_of(ir_, region).owner;
  if (owner == Node::none) detail::raise("inline_region: the root region has no owner");
  const Values placeholders = inputs_of(ir_, region);
  if (inputs.size() != placeholders.size())
    detail::raise("inline_region: the region takes ", placeholders.size(), " inputs, not ", inputs.size());
  detail::NodeCopier copier{ir_};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    require_replacement(ir_, "inline_region", placeholders[index], inputs[index]);
    if (!is_visible(ir_, inputs[index], owner))
      detail::raise("inline_region: input ", index, " is not defined in time");
    copier.map(placeholders[index], inputs[index]);
  }
  for (const Node node : nodes(region))
    if (kind(node) != NodeKind::placeholder && kind(node) != NodeKind::output)
      copier.copy(node, copier.twins(operands(node)), ir_.nodes[owner].region, owner);
  return copier.twins(outputs(region));
}

WICK_DECL void Graph::set_operand(Node node, int index, Value value) {
  const detail::NodeRecord& record = record_of(ir_, node);
  if (index < 0 || index >= record.operands.count)
    detail::raise(operation(node), ": there is no operand ", index, ": it has ", record.operands.count);
  Values changed = operands(node);
  changed[static_cast<std::size_t>(index)] = value;
  // The graph's own results may be of any type, since nothing inside depends on them.
  if (record.kind == NodeKind::output ? record.region != Region::root : record.region_count > 0)
    require_replacement(ir_, "set_operand", ir_.operand(node, index), value);
  detail::NodeCheck{ir_, node, changed, node}.run();
  ir_.set_use(record.operands.first + index, value);
}

WICK_DECL void Graph::replace_uses(Value old, Value replacement) {
  require_replacement(ir_, "replace_uses", old, replacement);
  std::vector<int> uses;
  for (int use = ir_.values[old].first_use; use >= 0; use = ir_.uses[use].next) {
    const Node user = ir_.uses[use].user;
    if (user == ir_.values[replacement].node) continue;
    if (!is_visible(ir_, replacement, user))
      detail::raise("replace_uses: the replacement is not defined before its user, ", ir_.operation(user));
    uses.push_back(use);
  }
  for (const int use : uses) ir_.set_use(use, replacement);
}

WICK_DECL void Graph::erase(Node node) {
  if (kind(node) == NodeKind::placeholder || kind(node) == NodeKind::output)
    detail::raise(operation(node), ": this kind of node cannot be erased");
  for (const Value result : results(node))
    if (is_used(result))
      detail::raise(operation(node), ": it cannot be erased while ", operation(users(result)[0]), " uses its result");
  ir_.erase(node);
}

}  // namespace wick
