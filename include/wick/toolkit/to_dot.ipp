// A graph in Graphviz's language.
#pragma once

#include <wick/core/json_string.hpp>
#include <wick/graph/names.hpp>
#include <wick/toolkit/printers.hpp>

namespace wick::detail {

/// The length of the printable UTF-8 character that `text` starts with, or 0.
WICK_LAZY std::size_t printable_length(std::string_view text) {
  const std::string_view letter = text.substr(0, character_length(text));
  const bool is_control = letter < " " || (letter >= "\x7f" && letter < "\xc2\xa0");
  const bool is_noncharacter = letter == "\xef\xbf\xbe" || letter == "\xef\xbf\xbf";
  return is_control || is_noncharacter ? 0 : letter.size();
}

/// The inside of a label that shows `text` as it is. A byte that cannot be shown is spelled `\x0a`.
WICK_LAZY std::string dot_text(std::string_view text) {
  std::string label;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    constexpr char digits[] = "0123456789abcdef";
    if (length == 0) label += {'\\', '\\', 'x', digits[byte >> 4], digits[byte & 15]};
    else if (byte == '"' || byte == '\\') label += {'\\', text[0]};
    else if (byte == '&') label += "&amp;";
    else label += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return label;
}

WICK_LAZY class DotPrinter {
 public:
  explicit DotPrinter(const Ir& ir) : ir_{ir} {}

  std::string print() {
    boxes_.write("digraph {\n  label=\"", dot_text(ir_.module.members[0].class_name), '.',
                 dot_text(ir_.frames[0].method), "\"; labelloc=t; fontname=Helvetica; fontsize=12;\n",
                 "  ranksep=0.25; nodesep=0.3; newrank=true;\n",
                 "  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica, fontsize=10, ",
                 "height=0.25];\n  edge [fontname=Helvetica, fontsize=9, fontcolor=\"#1f4e79\", arrowsize=0.6];\n");
    print_region(Region::root, 0);
    // An edge that is written inside a cluster would pull both its ends into it.
    return std::string{boxes_.write(edges_, "}\n").view()};
  }

 private:
  void print_region(Region region, int outer_frame) {
    std::vector<int> open;
    for (Node node = ir_.regions[region].first; node != Node::none; node = ir_.nodes[node].next) {
      if (is_folded(node)) continue;
      const std::vector<int> calls = calls_around(node, outer_frame);
      while (open.size() > calls.size() || !std::equal(open.begin(), open.end(), calls.begin())) {
        close_cluster();
        open.pop_back();
      }
      while (open.size() < calls.size()) {
        const int frame = open.emplace_back(calls[open.size()]);
        // Graphviz joins clusters that have one name, so a call that is interrupted is still drawn once.
        open_cluster(Text{}.write("call", frame, '_', static_cast<int>(region)),
                     ir_.module.path(ir_.frames[frame].member).view(), depth_ % 2 ? "#eef2f7" : "#dde5ef");
      }
      print_node(node);
    }
    for (; !open.empty(); open.pop_back()) close_cluster();
  }

  /// The calls of modules that `node` is in, from the outermost one within `outer_frame`.
  std::vector<int> calls_around(Node node, int outer_frame) const {
    std::vector<int> calls;
    if (ir_.nodes[node].kind == NodeKind::placeholder) return calls;
    for (int frame = ir_.nodes[node].frame; frame > 0 && frame != outer_frame; frame = ir_.frames[frame].parent)
      if (ir_.frames[frame].member != ir_.frames[ir_.frames[frame].parent].member) calls.insert(calls.begin(), frame);
    return calls;
  }

  void print_node(Node node) {
    const NodeRecord& record = ir_.nodes[node];
    const int id = static_cast<int>(node);
    for (const Value operand : operands_of(ir_, node)) {
      const Node producer = ir_.values[operand].node;
      if (is_folded(producer)) continue;
      edges_.write("  ", is_control(producer) ? "end" : "n", static_cast<int>(producer), " -> n", id, " [label=\" ",
                   dot_text(type_text(operand)), "\"];\n");
    }
    if (is_control(node)) open_cluster(Text{}.write("node", id), "", "#fdf3dc");
    const bool is_end = record.kind == NodeKind::placeholder || record.kind == NodeKind::output;
    const bool is_slot = record.kind == NodeKind::get_attr || record.kind == NodeKind::set_attr;
    line().write('n', id, " [label=\"", dot_text(title(node)), folded_operands(node), '"',
                 is_end    ? ", fillcolor=\"#d9ead3\""
                 : is_slot ? ", fillcolor=\"#f4d9d9\""
                           : "",
                 "];\n");
    if (!is_control(node)) return;
    line().write("end", id, " [label=\"end of ", ir_.operation(node), "\"];\n");
    for (int index = 0; index < record.region_count; ++index) {
      const Region region = ir_.region(node, index);
      open_cluster(Text{}.write("region", static_cast<int>(region)), region_name(record, index), "#fffbf0");
      print_region(region, record.frame);
      close_cluster();
      Node first = ir_.regions[region].first;
      while (is_folded(first)) first = ir_.nodes[first].next;
      edges_.write("  n", id, " -> n", static_cast<int>(first), " [style=dashed];\n  n",
                   static_cast<int>(ir_.regions[region].last), " -> end", id, " [style=dashed];\n");
    }
    close_cluster();
  }

  std::string title(Node node) const {
    const NodeRecord& record = ir_.nodes[node];
    const std::string name{ir_.text(record.name)};
    const std::string member{record.has_member() ? ir_.module.path(record.target).view() : ""};
    switch (record.kind) {
      case NodeKind::placeholder: return name.empty() ? "argument" : name;
      case NodeKind::output: return record.region == Region::root ? "return" : "yield";
      case NodeKind::get_attr: return "read " + member;
      case NodeKind::set_attr: return "write " + member;
      case NodeKind::call_method: return member + (member.empty() ? "" : ".") + std::string{called_method(name)} + "()";
      case NodeKind::call_module: return member.empty() ? name : member;
      default: break;
    }
    return std::string{ir_.operation(node)} + (record.result_count == 0 && !name.empty() ? ": " + name : "");
  }

  /// A line for each type among the operands that have no box: `weight, bias: f32[64]`.
  std::string folded_operands(Node node) const {
    List<std::pair<std::string, std::string>> lines;
    const NodeRecord& record = ir_.nodes[node];
    for (int index = 0; index < record.operands.count; ++index) {
      const Value operand = ir_.operand(node, index);
      if (!is_folded(ir_.values[operand].node)) continue;
      std::string name = folded_name(ir_.values[operand].node, ir_.frames[record.frame].member);
      // Without its side, `0 < x` would look like `x < 0`.
      if (index == 0 && record.kind == NodeKind::call_function && record.operands.count == 2) name.insert(0, "left ");
      const std::string type = type_text(operand);
      constexpr std::size_t widest = 28;
      if (!lines.empty() && lines.back().second == type && lines.back().first.size() + name.size() < widest)
        lines.back().first += ", " + name;
      else lines.emplace_back(name, type);
    }
    std::string text;
    for (const auto& [names, type] : lines) text += "\\n" + dot_text(names) + ": " + type;
    return text;
  }

  std::string folded_name(Node node, int user) const {
    const NodeRecord& record = ir_.nodes[node];
    Text text;
    if (record.kind == NodeKind::constant) text << "constant";
    else if (record.kind == NodeKind::call_function)
      print_attribute(text, AttributeKind::element, ir_.attributes_of(node)[1], ir_.element_type(node));
    else
      text = ir_.module.path(record.target,
                             record.target > user && record.target < ir_.module.members[user].end ? user : 0);
    return std::string{text.view()};
  }

  /// Weights and constants are shown by their users.
  bool is_folded(Node node) const {
    const NodeRecord& record = ir_.nodes[node];
    if (record.result_count != 1 || ir_.values[record.first_result].first_use < 0) return false;
    if (record.kind == NodeKind::get_attr) return ir_.module.members[record.target].kind < MemberKind::state;
    return is_literal(record);
  }

  bool is_control(Node node) const {
    return ir_.nodes[node].region_count > 0 && ir_.nodes[node].kind != NodeKind::call_module;
  }

  std::string type_text(Value value) const {
    Text text;
    print_type(text, ir_, ir_.type(value));
    return std::string{text.view()};
  }

  void open_cluster(const Text& id, std::string_view label, const char* fill) {
    line().write("subgraph cluster_", id, " {\n");
    ++depth_;
    line().write("label=\"", dot_text(label), "\"; labeljust=l; fontsize=10; margin=6; style=\"rounded,filled\"; ",
                 "color=\"#9aa7b8\"; fillcolor=\"", fill, "\";\n");
  }

  void close_cluster() {
    --depth_;
    line() << "}\n";
  }

  Text& line() { return boxes_ << std::string(2 * depth_, ' '); }

  const Ir& ir_;
  Text boxes_;
  Text edges_;
  std::size_t depth_ = 1;
};

}  // namespace wick::detail

WICK_LAZY_DECL std::string wick::to_dot(const Graph& graph) {
  return detail::DotPrinter<>{detail::ir_of(graph)}.print();
}
