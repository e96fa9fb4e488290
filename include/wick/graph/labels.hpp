// How the printers spell types and regions.
#pragma once

#include <wick/graph/ir.hpp>
#include <wick/ops/print.hpp>

namespace wick::detail {

/// Writes a type with the names of its dynamic dimensions: `f32[batch<=8, 64]`.
inline void print_type(Text& text, const Ir& ir, const Type& type) {
  text << type.dtype << '[';
  for (int dim = 0; dim < type.shape.rank; ++dim) {
    const int label = type.label(dim);
    text << (dim ? ", " : "")
         << (label >= Type::first_named ? ir.text(ir.dimensions[label - Type::first_named].name) : "")
         << (label == Type::fixed ? "" : "<=") << type.shape[dim];
  }
  text << ']';
}

inline const char* region_name(const NodeRecord& owner, int index) {
  if (owner.kind == NodeKind::cond) return index == 0 ? "then" : "else";
  return index + 1 < owner.region_count ? "test" : "body";
}

}  // namespace wick::detail
