// Lowering the methods of one module to the tables of a program.
#pragma once

#include <span>

#include <wick/bytecode/builder.hpp>
#include <wick/graph/graph.hpp>

namespace wick::detail {

/// How the methods of a program use each member of their module.
struct SlotUsage {
  bool is_used = false;
  bool is_live = false;  ///< A state, an attribute, or written by some method. Whatever is not live is frozen.
};

WICK_DECL Pool<SlotUsage> slot_usage(const ConcreteType& module, std::span<const Graph> methods);

/// `elements` has an entry for each member of `module`: a slot's first value, or null if it is not loaded.
WICK_DECL Ref<bytecode::Tables> lower_methods(const ConcreteType& module, const Pool<Ref<Storage>>& elements,
                                              const Pool<SlotUsage>& usage, std::span<const Graph> methods);

}  // namespace wick::detail

#if WICK_HEADER_ONLY
#include <wick/lower/lower.ipp>
#endif
