// What the printers call a graph's types, regions and values.
#pragma once

#include <wick/core/name_map.hpp>
#include <wick/graph/ir.hpp>
#include <wick/ops/print.hpp>

namespace wick::detail {

/// Writes a type with the names of its dynamic dimensions: `f32[batch<=8, 64]`.
inline void print_type(Text& text, const Ir& ir, const Type& type) {
  (text << type.dtype).dimensions(type, [&](int dim) {
    return type.label(dim) < Type::first_named ? "" : ir.text(ir.dimensions[type.label(dim) - Type::first_named].name);
  });
}

inline const char* region_name(const NodeRecord& owner, int index) {
  if (owner.kind == NodeKind::cond) return index == 0 ? "then" : "else";
  return index + 1 < owner.region_count ? "test" : "body";
}

class UniqueNames {
 public:
  /// `stem` if that is still free, and otherwise `stem_1`, `stem_2` and so on.
  std::string fresh(const std::string& stem) {
    std::string name = stem;
    while (!taken_.insert(name, 0)) name = stem + '_' + std::to_string(++taken_[stem]);
    return name;
  }

 private:
  NameMap<int> taken_;  ///< Each name, with the last suffix tried for it.
};

/// They depend only on the order of the nodes, so equal traces get equal names.
WICK_LAZY class ValueNames {
 public:
  explicit ValueNames(const Ir& ir) : names_{ir.values.size()} {
    Pool<bool> is_read{ir.module.members.size()};
    walk(ir, Region::root, [&](Node node) {
      if (ir.nodes[node].kind == NodeKind::get_attr) is_read[ir.nodes[node].target] = true;
    });
    // A member keeps its own name, so nothing else may take it first.
    for (int member = 1; member < ir.module.members.size(); member = ir.module.members[member].end)
      if (!is_read[member]) unique_.fresh(std::string{ir.module.name(member).view()});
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
  UniqueNames unique_;
};

}  // namespace wick::detail
