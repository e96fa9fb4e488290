// Where a graph's nodes came from, what its values are called, and all that as a table.
#pragma once

#include <algorithm>

#include <wick/core/columns.hpp>
#include <wick/graph/check.hpp>
#include <wick/graph/print.ipp>

namespace wick {

WICK_DECL std::vector<Graph::Call> detail::module_stack(const Ir& ir, int frame) {
  std::vector<Graph::Call> stack;
  for (; frame >= 0; frame = ir.frames[frame].parent) {
    const FrameRecord& record = ir.frames[frame];
    stack.push_back({std::string{ir.module.path(record.member).view()}, ir.module.members[record.member].class_name,
                     record.method});
  }
  std::reverse(stack.begin(), stack.end());
  return stack;
}

WICK_DECL std::vector<Graph::Call> Graph::module_stack(Node node) const {
  return detail::module_stack(ir_, record_of(ir_, node).frame);
}

WICK_DECL std::string Graph::module_path(Node node) const {
  return std::string{ir_.module.path(ir_.frames[record_of(ir_, node).frame].member).view()};
}

WICK_DECL Graph::Location Graph::location(Node node) const {
  const detail::NodeRecord& record = record_of(ir_, node);
  const detail::Location where = ir_.users_line(record.origin.where, record.frame);
  return where.is_users() ? Location{where.file, where.line} : Location{};
}

WICK_DECL std::string_view Graph::key(Node node) const { return ir_.text(record_of(ir_, node).key); }

WICK_DECL std::map<Value, std::string> Graph::names() const {
  const detail::ValueNames names{ir_};
  std::map<Value, std::string> all;
  detail::walk(ir_, Region::root, [&](Node node) {
    for (const Value value : results(node)) all[value] = names[value];
  });
  return all;
}

WICK_DECL bool Graph::inline_leaves() {
  std::vector<Node> leaves;
  detail::walk(ir_, Region::root, [&](Node node) {
    if (kind(node) == NodeKind::call_module) leaves.push_back(node);
  });
  // Backwards, so that those inside another are done before it is copied.
  std::reverse(leaves.begin(), leaves.end());
  for (const Node leaf : leaves) {
    const Values inlined = inline_region(regions(leaf)[0], operands(leaf));
    for (int index = 0; const Value value : inlined) ir_.replace_uses(ir_.result(leaf, index++), value);
    ir_.erase(leaf);
  }
  return !leaves.empty();
}

WICK_DECL std::string to_table(const Graph& graph) {
  const detail::Ir& ir = detail::ir_of(graph);
  const detail::ValueNames names{ir};
  detail::TextRows rows{{"kind", "name", "target", "operands", "type", "module"}};
  for (const Node node : graph.nodes()) {
    std::vector<std::string> row{"", "", graph.target(node), "", "", graph.module_path(node)};
    for (Region region = ir.nodes[node].region; region != Region::root;
         region = ir.nodes[ir.regions[region].owner].region)
      row[0] += "  ";
    row[0] += detail::name_of(graph.kind(node));
    if (row[2].empty() && graph.operation(node) != detail::name_of(graph.kind(node))) row[2] = graph.operation(node);
    const auto add = [](std::string& cell, std::string_view item) {
      cell.append(cell.empty() ? "" : ", ").append(item);
    };
    for (const Value operand : graph.operands(node)) add(row[3], names[operand]);
    for (const Value result : graph.results(node)) {
      detail::Text type;
      print_type(type, ir, ir.type(result));
      add(row[1], names[result]);
      add(row[4], type.view());
    }
    rows.push_back(std::move(row));
  }
  std::vector<std::string> rule;
  for (const std::size_t width : detail::column_widths(rows)) rule.emplace_back(width, '-');
  rows.insert(rows.begin() + 1, rule);
  return detail::columns(rows);
}

}  // namespace wick
