// A graph as a listing and as a table.
#pragma once

#include <algorithm>

#include <wick/core/columns.hpp>
#include <wick/core/json_string.hpp>
#include <wick/graph/graph.hpp>
#include <wick/graph/names.hpp>
#include <wick/ops/print.hpp>

namespace wick {
namespace detail {

WICK_LAZY class GraphPrinter {
 public:
  explicit GraphPrinter(const Ir& ir) : ir_{ir}, names_{ir} {}

  std::string print() {
    line_ << "graph " << ir_.module.members[0].class_name << '.' << ir_.frames[0].method;
    print_region(Region::root, 1);
    constexpr std::size_t widest = 100;
    std::size_t column = 0;
    for (const auto& [code, comment] : lines_)
      if (!comment.empty() && code.size() <= widest) column = std::max(column, code.size());
    std::string text;
    for (const auto& [code, comment] : lines_) {
      text += code;
      if (!comment.empty()) text.append(column - std::min(column, code.size()), ' ').append("  # ").append(comment);
      text += '\n';
    }
    return text;
  }

 private:
  void print_region(Region region, int depth) {
    Node node = ir_.regions[region].first;
    line_ << '(';
    for (int input = 0; ir_.nodes[node].kind == NodeKind::placeholder; node = ir_.nodes[node].next) {
      if (node != ir_.regions[region].first) line_ << ", ";
      print_results(node);
      if (region == Region::root) print_default(ir_.input(input++), ir_.type(ir_.result(node)).dtype);
    }
    line_ << "):";
    end_line();
    for (; node != Node::none; node = ir_.nodes[node].next) {
      const NodeRecord& record = ir_.nodes[node];
      indent(depth);
      print_node(node);
      end_line(record.kind == NodeKind::output || record.kind == NodeKind::get_attr ? "" : comment(record));
      for (int index = 0; index < record.region_count && record.kind != NodeKind::call_module; ++index) {
        indent(depth + 1);
        line_ << region_name(record, index);
        print_region(ir_.region(node, index), depth + 2);
      }
    }
  }

  void print_default(const InputRecord& input, DType dtype) {
    if (!input.has_default) return;
    const AttributeKind kind = dtype == DType::boolean ? AttributeKind::flag : AttributeKind::element;
    print_attribute(line_ << " = ", kind, input.fallback, dtype);
  }

  void print_node(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    const bool is_call = record.kind == NodeKind::call_function;
    const bool is_output = record.kind == NodeKind::output;
    print_results(node);
    line_ << (record.result_count > 0 ? " = " : "") << (is_output ? "return " : ir_.operation(node));
    if (!is_output) line_ << '(';
    const bool has_member = record.has_member();
    if (has_member) line_ << (record.target == 0 ? "self" : ir_.module.path(record.target).view());
    if (record.kind == NodeKind::call_method) line_ << '.' << called_method(ir_.text(record.name));
    if (ir_.logs(node)) write_json_string(line_, ir_.text(record.name));
    const int tensors = ir_.tensor_count(node);
    for (int index = 0; index < tensors; ++index)
      line_ << (index > 0 || has_member || ir_.logs(node) ? ", %" : "%") << names_[ir_.operand(node, index)];
    if (is_call) {
      print_attributes(line_, ir_.description(node), ir_.attributes_of(node), record.dynamic, ir_.element_type(node),
                       tensors > 0, [&](int index) { line_ << '%' << names_[ir_.operand(node, tensors + index)]; });
    }
    if (!is_output) line_ << ')';
  }

  void print_results(Node node) {
    for (int index = 0; index < ir_.nodes[node].result_count; ++index) {
      line_ << (index ? ", %" : "%") << names_[ir_.result(node, index)] << ": ";
      print_type(line_, ir_, ir_.type(ir_.result(node, index)));
    }
  }

  std::string comment(const NodeRecord& record) const {
    Text text = ir_.module.path(ir_.frames[record.frame].member);
    if (const Location where = ir_.users_line(record.origin.where, record.frame); where.is_users())
      text << (text.empty() ? "" : " ") << where;
    return std::string{text.view()};
  }

  void indent(int depth) { line_ << std::string(2 * static_cast<std::size_t>(depth), ' '); }

  void end_line(const std::string& comment = {}) {
    lines_.emplace_back(line_.view(), comment);
    line_.clear();
  }

  const Ir& ir_;
  ValueNames<> names_;
  Text line_;
  List<std::pair<std::string, std::string>> lines_;
};

WICK_LAZY_DECL std::string print_graph(const Ir& ir) { return GraphPrinter{ir}.print(); }

}  // namespace detail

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
