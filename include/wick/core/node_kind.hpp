// The kinds of node in a graph. The runtime knows their names too, since no custom operator may take one.
#pragma once

#include <cstdint>

namespace wick {

enum class NodeKind : std::uint8_t {
  placeholder,    ///< An input of the graph or of a region.
  get_attr,       ///< Reads a slot of the module.
  set_attr,       ///< Writes its operand to a slot.
  constant,       ///< A tensor that was real when it was met.
  call_function,  ///< Applies an operator.
  call_method,    ///< Calls a method of a member that is not traced through.
  call_module,    ///< Calls a leaf module, or without a target something that has a name. Its region is the body.
  cond,           ///< Runs its first region if its operand holds, else its second. The results are that region's.
  loop,           ///< Carries its operands through its second region for as long as its first gives true.
  scan,           ///< Runs its region along the first dimension of its last operands, carrying the first `target`.
  output,         ///< Ends a region, with the region's results as operands.
};

namespace detail {

inline constexpr char node_kind_names[][14] = {"placeholder",   "get_attr",    "set_attr",    "constant",
                                               "call_function", "call_method", "call_module", "cond",
                                               "loop",          "scan",        "output"};

constexpr const char* name_of(NodeKind kind) { return node_kind_names[static_cast<int>(kind)]; }

}  // namespace detail
}  // namespace wick
