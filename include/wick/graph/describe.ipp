// What a graph's values are called, and the graph as a table.
#pragma once

#include <wick/core/columns.hpp>
#include <wick/graph/print.ipp>

namespace wick {

WICK_LAZY_DECL std::map<Value, std::string> Graph::names() const {
  const detail::ValueNames names{ir_};
  std::map<Value, std::string> all;
  detail::walk(ir_, Region::root, [&](Node node) {
    for (const Value value : results(node)) all[value] = names[value];
  });
  return all;
}

WICK_LAZY_DECL std::string to_table(const Graph& graph) {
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
