// Editing a graph. Each edit first checks everything that could refuse it.
#pragma once

#include <wick/graph/copy.hpp>
#include <wick/graph/graph.hpp>

WICK_BEGIN_COMPACT
namespace wick {
namespace detail {

/// The start of a record for a node that goes in front of `before`.
WICK_LAZY constexpr NodeRecord record_before(const Ir& ir, Node before, NodeKind kind) {
  require_place(ir, before);
  const NodeRecord& next = ir.nodes[before];
  return {.kind = kind, .frame = next.frame, .origin = {"", next.origin.where}};
}

/// A lower bound can prove a user wrong, so an edit that brings one is tried on a copy first.
template <class Edit>
constexpr auto apply_edit(Ir& ir, bool changes_types, Edit edit) {
  if (changes_types) {
    Ir trial = ir;
    edit(trial);
    check_region(trial, Region::root);
  }
  return edit(ir);
}

WICK_LAZY constexpr i64 word_of(const AttributeArgument& argument, const AttributeSchema& schema, DType element) {
  if (argument.size != Value::none && schema.kind != AttributeKind::size)
    raise("the attribute ", schema.name, " cannot be dynamic");
  if (holds_real(schema.kind, element)) return std::bit_cast<i64>(argument.real);
  if (argument.is_real && schema.kind != AttributeKind::element)
    raise("the attribute ", schema.name, " is an integer, not ", argument.real);
  return argument.integer;
}

}  // namespace detail

WICK_LAZY constexpr Value Graph::insert(Node before, std::string_view operation, const Values& operands,
                                        const std::vector<detail::AttributeArgument>& attributes) {
  const std::optional<detail::Primitive> op = detail::Primitive::find(operation);
  if (!op) detail::raise("there is no primitive operator '", operation, "'");
  return insert(before, *op, operands, attributes);
}

WICK_LAZY constexpr Value Graph::insert(Node before, detail::Primitive op, const Values& operands,
                                        const std::vector<detail::AttributeArgument>& attributes) {
  detail::NodeRecord record = record_before(ir_, before, NodeKind::call_function);
  record.op = op;
  const std::string_view operation = op->name;
  const detail::Operator& description = describe(op);
  if (attributes.size() > (description.list[0] ? detail::max_attributes : description.attributes.size()))
    detail::raise(operation, ": there are too many attributes");
  Values all = operands;
  for (std::size_t index = 0; index < attributes.size(); ++index) {
    if (attributes[index].size == Value::none) continue;
    if (record_of(ir_, attributes[index].size).type != detail::Type{DType::i64})
      detail::raise(operation, ": a size must be i64[], not ", ir_.type(attributes[index].size));
    if (attributes[index].integer < 0) detail::raise(operation, ": the bound of a size cannot be negative");
    record.dynamic |= static_cast<std::uint16_t>(1U << index);
    all.push_back(attributes[index].size);
  }
  for (std::size_t index = 0; index < all.size(); ++index)
    if (record_of(ir_, all[index]); !is_visible(ir_, all[index], before))
      detail::raise(operation, ": operand ", index, " is not defined before it");

  const auto words_for = [&](DType element) {
    std::vector<std::int64_t> words;
    const detail::Span<const detail::AttributeSchema> schemas = description.attributes;
    for (std::size_t index = 0; index < std::max(attributes.size(), schemas.size()); ++index) {
      const detail::AttributeSchema item{description.list, detail::AttributeKind::size};
      const detail::AttributeSchema& schema = index < schemas.size() ? schemas[index] : item;
      words.push_back(index < attributes.size() ? word_of(attributes[index], schema, element) : schema.fallback);
    }
    return words;
  };
  const detail::Pool<detail::Type> types =
      infer_results(ir_, description, operation, operands, words_for(DType::f32), record.dynamic, 0);
  const DType element = types.empty() ? dtype(operands[0]) : types[0].dtype;
  for (const detail::AttributeArgument& argument : attributes)
    if (argument.is_real && !detail::is_floating(element) &&
        detail::ranges::count(description.attributes, detail::AttributeKind::element, &detail::AttributeSchema::kind) >
            0)
      detail::raise(operation, ": an element of ", element, " cannot be ", argument.real);
  const std::vector<std::int64_t> words = words_for(element);

  const Node node = ir_.create(record);
  for (const Value operand : all) ir_.add_operand(node, operand);
  for (const std::int64_t word : words) ir_.add_attribute(node, word);
  for (const detail::Type& type : types) ir_.add_result(node, type);
  ir_.link(node, ir_.nodes[before].region, before);
  return types.empty() ? Value::none : ir_.result(node);
}

WICK_LAZY constexpr Value Graph::insert_constant(Node before, const detail::Elements& elements) {
  detail::NodeRecord record = record_before(ir_, before, NodeKind::constant);
  if (!elements) detail::raise("insert_constant: there are no elements");
  record.target = ir_.constants.push(elements.storage);
  const Node node = ir_.create(record);
  ir_.link(node, ir_.nodes[before].region, before);
  return ir_.add_result(node, elements.type);
}

WICK_LAZY constexpr Node Graph::insert_copy(Node before, Node original, const Values& operands) {
  require_place(ir_, before);
  if (kind(original) == NodeKind::placeholder || kind(original) == NodeKind::output)
    detail::raise(operation(original), ": this kind of node cannot be copied");
  detail::NodeCheck{ir_, original, operands, before}.run_for_edit();
  for (Node place = before; place != Node::none; place = ir_.regions[ir_.nodes[place].region].owner)
    if (place == original && place != before) detail::raise(operation(original), ": it cannot be copied into itself");
  for (const Value captured : captures_of(ir_, original))
    if (!is_visible(ir_, captured, before))
      detail::raise(operation(original), ": a value that its regions use is not defined before it");
  return detail::NodeCopier{ir_}.copy(original, operands, ir_.nodes[before].region, before);
}

WICK_LAZY constexpr Graph::Values Graph::inline_region(Region region, const Values& inputs) {
  const Node owner = record_of(ir_, region).owner;
  if (owner == Node::none) detail::raise("inline_region: the root region has no owner");
  const Values placeholders = inputs_of(ir_, region);
  if (inputs.size() != placeholders.size())
    detail::raise("inline_region: the region takes ", placeholders.size(), " inputs, not ", inputs.size());
  bool changes_types = false;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    require_replacement(ir_, "inline_region", placeholders[index], inputs[index]);
    if (!is_visible(ir_, inputs[index], owner))
      detail::raise("inline_region: input ", index, " is not defined in time");
    changes_types |= shape(placeholders[index]) != shape(inputs[index]);
  }
  return apply_edit(ir_, changes_types,
                    [&](detail::Ir& ir) { return detail::NodeCopier{ir}.copy_region(region, inputs, owner); });
}

WICK_LAZY constexpr bool Graph::inline_leaves() {
  bool changed = false;
  // Backwards, so that those inside another are done before it is copied.
  for (std::vector<Node> all = nodes_of(ir_); !all.empty(); all.pop_back()) {
    const Node leaf = all.back();
    if (ir_.nodes[leaf].kind != NodeKind::call_module) continue;
    const Values inlined = inline_region(ir_.region(leaf, 0), operands(leaf));
    for (int index = 0; const Value value : inlined) ir_.replace_uses(ir_.result(leaf, index++), value);
    ir_.erase(leaf);
    changed = true;
  }
  return changed;
}

WICK_LAZY constexpr void Graph::set_operand(Node node, int index, Value value) {
  const detail::NodeRecord& record = record_of(ir_, node);
  if (index < 0 || index >= record.operands.count)
    detail::raise(operation(node), ": there is no operand ", index, ": it has ", record.operands.count);
  Values changed = operands(node);
  changed[static_cast<std::size_t>(index)] = value;
  detail::NodeCheck{ir_, node, changed, node}.run_for_edit();
  const bool changes_types = record.kind == NodeKind::output && shape(value) != shape(ir_.operand(node, index));
  apply_edit(ir_, changes_types, [&](detail::Ir& ir) { ir.set_use(record.operands.first + index, value); });
}

template <class Names>
constexpr void Graph::set_outputs(const Values& values, const Names& names) {
  const Node last = output();
  detail::NodeCheck{ir_, last, values, last}.run();
  if (!std::empty(names) && std::size(names) != values.size())
    detail::raise("set_outputs: there are ", std::size(names), " names for ", values.size(), " values");
  for (const std::string_view given : names)
    if (given.empty() || detail::ranges::count(names, given) > 1)
      detail::raise("set_outputs: the name '", given, "' is empty or used twice");

  detail::Text head;
  head << schema().substr(0, schema().rfind(" -> "));
  detail::Text result;
  result << (values.size() > 1 ? "(Tensor" : values.empty() ? "None" : "Tensor");
  for (std::size_t index = 1; index < values.size(); ++index) result << ", Tensor";
  if (values.size() > 1) result << ')';
  ir_.method.schema = store_text(ir_.characters, detail::Text{}.write(head, " -> ", result).view());
  const auto is_argument = [&](const detail::ClassRecord& record) {
    return head.view().find(ir_.text(record.name)) != std::string_view::npos;
  };
  if (detail::ranges::none_of(ir_.classes, is_argument)) ir_.classes = {};
  ir_.output_layout = {};
  ir_.output_names = {};
  ir_.drop_operands(last);
  ir_.nodes[last].operands.first = ir_.uses.size();
  for (std::size_t index = 0; index < values.size(); ++index) {
    ir_.add_operand(last, values[index]);
    detail::Text name;
    if (!std::empty(names)) name << std::string_view{std::data(names)[index]};
    else if (values.size() > 1) name << "output." << index;
    else name << "output";
    ir_.output_names.push(store_text(ir_.characters, name.view()));
  }
}

WICK_LAZY constexpr void Graph::replace_uses(Value old, Value replacement) {
  require_replacement(ir_, "replace_uses", old, replacement);
  detail::Pool<int> uses;
  for (int use = ir_.values[old].first_use; use >= 0; use = ir_.uses[use].next) {
    const Node user = ir_.uses[use].user;
    if (user == ir_.values[replacement].node) continue;
    if (!is_visible(ir_, replacement, user))
      detail::raise("replace_uses: the replacement is not defined before its user, ", ir_.operation(user));
    uses.push(use);
  }
  apply_edit(ir_, shape(old) != shape(replacement), [&](detail::Ir& ir) {
    for (const int use : uses) ir.set_use(use, replacement);
  });
}

WICK_LAZY constexpr void Graph::erase(Node node) {
  if (kind(node) == NodeKind::placeholder || kind(node) == NodeKind::output)
    detail::raise(operation(node), ": this kind of node cannot be erased");
  for (const Value result : results(node))
    if (is_used(result))
      detail::raise(operation(node), ": it cannot be erased while ", operation(users(result)[0]), " uses its result");
  ir_.erase(node);
}

}  // namespace wick
WICK_END_COMPACT
