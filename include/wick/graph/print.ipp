// A graph as text.
#pragma once

#include <algorithm>

#include <wick/core/json_string.hpp>
#include <wick/graph/graph.hpp>
#include <wick/graph/names.hpp>
#include <wick/ops/print.hpp>

namespace wick::detail {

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
    line_ << " = ";
    if (is_floating(dtype)) line_ << std::bit_cast<double>(input.fallback);
    else if (dtype == DType::boolean) line_ << (input.fallback != 0);
    else line_ << input.fallback;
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

}  // namespace wick::detail
