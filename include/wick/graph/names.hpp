// Unique names for a graph's values. They depend only on the order of the nodes, so equal traces get equal names.
#pragma once

#include <string>

#include <wick/graph/ir.hpp>
#include <wick/graph/unique_names.hpp>

namespace wick::detail {

WICK_LAZY class ValueNames {
 public:
  explicit ValueNames(const Ir& ir) : names_{ir.values.size()} {
    // A member keeps its own name, so nothing else may take it first.
    for (int member = 1; member < ir.module.members.size(); member = ir.module.members[member].end)
      if (!has_slot(ir.module.members[member].kind) || !is_read(ir, member))
        unique_.fresh(std::string{ir.module.name(member).view()});
    for (const bool members : {true, false}) {
      walk(ir, Region::root, [&](Node node) {
        if ((ir.nodes[node].kind == NodeKind::get_attr) != members) return;
        for (int index = 0; index < ir.nodes[node].result_count; ++index)
          names_[ir.result(node, index)] = unique_.fresh(stem(ir, node));
      });
    }
  }

  const std::string& operator[](Value value) const { return names_[value]; }

 private:
  bool is_read(const Ir& ir, int member) {
    if (read_.empty()) {
      read_.resize(ir.module.members.size());
      walk(ir, Region::root, [&](Node node) {
        if (ir.nodes[node].kind == NodeKind::get_attr) read_[ir.nodes[node].target] = true;
      });
    }
    return read_[member];
  }

  static std::string stem(const Ir& ir, Node node) {
    const NodeRecord& record = ir.nodes[node];
    switch (record.kind) {
      case NodeKind::placeholder: return record.name.count > 0 ? std::string{ir.text(record.name)} : "arg";
      case NodeKind::get_attr: return std::string{ir.module.path(record.target).view()};
      case NodeKind::call_module:
        return std::string{record.target < 0 ? ir.text(record.name) : ir.module.path(record.target).view()} + "_out";
      case NodeKind::call_function: return name_of(record.op);
      default: return name_of(record.kind);
    }
  }

  Pool<std::string, Value> names_;
  Pool<bool> read_;
  UniqueNames unique_;
};

}  // namespace wick::detail
