// Reading a graph through its handles.
#pragma once

#include <wick/graph/check.hpp>
#include <wick/graph/graph.hpp>

namespace wick {

WICK_DECL std::vector<Node> Graph::nodes(Region region) const {
  std::vector<Node> own;
  for (Node node = record_of(ir_, region).first; node != Node::none; node = ir_.nodes[node].next) own.push_back(node);
  return own;
}

WICK_DECL Graph::Values Graph::inputs(Region region) const {
  record_of(ir_, region);
  return inputs_of(ir_, region);
}
WICK_DECL Graph::Values Graph::outputs(Region region) const { return operands(output(region)); }
WICK_DECL Node Graph::output(Region region) const { return record_of(ir_, region).last; }

WICK_DECL bool Graph::contains(Node node) const { return detail::contains(ir_, node); }
WICK_DECL NodeKind Graph::kind(Node node) const { return record_of(ir_, node).kind; }

WICK_DECL std::string_view Graph::operation(Node node) const {
  record_of(ir_, node);
  return ir_.operation(node);
}

WICK_DECL std::string Graph::target(Node node) const {
  const detail::NodeRecord& record = record_of(ir_, node);
  return record.has_member() ? std::string{ir_.module.path(record.target).view()} : std::string{};
}

WICK_DECL Graph::Values Graph::operands(Node node) const {
  record_of(ir_, node);
  return operands_of(ir_, node);
}

WICK_DECL Graph::Values Graph::results(Node node) const {
  record_of(ir_, node);
  return results_of(ir_, node);
}

WICK_DECL std::vector<Region> Graph::regions(Node node) const {
  std::vector<Region> all;
  for (int index = 0; index < record_of(ir_, node).region_count; ++index) all.push_back(ir_.region(node, index));
  return all;
}

WICK_DECL std::vector<std::int64_t> Graph::attributes(Node node) const {
  record_of(ir_, node);
  return {ir_.attributes_of(node).begin(), ir_.attributes_of(node).end()};
}

WICK_DECL double Graph::attribute(Node node, std::string_view name) const {
  if (kind(node) != NodeKind::call_function) detail::raise(operation(node), ": this kind of node has no attributes");
  detail::Text names;
  const detail::Span<const detail::AttributeSchema> schemas = ir_.description(node).attributes;
  for (std::size_t index = 0; index < schemas.size(); ++index) {
    names << (index > 0 ? ", " : "") << schemas[index].name;
    if (schemas[index].name != name) continue;
    const std::int64_t word = ir_.attributes_of(node)[index];
    return holds_real(schemas[index].kind, ir_.element_type(node)) ? std::bit_cast<double>(word)
                                                                   : static_cast<double>(word);
  }
  detail::raise(operation(node), ": there is no attribute '", name, "'; it has ",
                names.empty() ? "none" : names.view());
}

WICK_DECL View Graph::constant(Node node) const {
  if (kind(node) != NodeKind::constant) detail::raise(operation(node), ": this node is not a constant");
  const detail::Type& type = ir_.type(ir_.result(node));
  return {ir_.constants[ir_.nodes[node].target]->data(), type.dtype, type.shape};
}

WICK_DECL bool Graph::has_effects(Node node) const {
  record_of(ir_, node);
  return detail::has_effects(ir_, node);
}

WICK_DECL Node Graph::producer(Value value) const { return record_of(ir_, value).node; }

WICK_DECL std::vector<Node> Graph::users(Value value) const {
  std::vector<Node> all;
  for (int use = record_of(ir_, value).first_use; use >= 0; use = ir_.uses[use].next) all.push_back(ir_.uses[use].user);
  detail::ranges::sort(all, [](Node a, Node b) { return a < b; });
  all.resize(static_cast<std::size_t>(std::unique(all.begin(), all.end()) - all.begin()));
  return all;
}

WICK_DECL bool Graph::is_used(Value value) const { return record_of(ir_, value).first_use >= 0; }
WICK_DECL DType Graph::dtype(Value value) const { return record_of(ir_, value).type.dtype; }
WICK_DECL Shape Graph::shape(Value value) const { return record_of(ir_, value).type.shape; }
WICK_DECL bool Graph::is_dynamic(Value value) const { return record_of(ir_, value).type.is_dynamic(); }

WICK_DECL bool Graph::can_replace(Value old, Value replacement) const {
  return detail::can_replace(record_of(ir_, old).type, record_of(ir_, replacement).type);
}

WICK_DECL void Graph::check() const { check_region(ir_, Region::root); }

}  // namespace wick
