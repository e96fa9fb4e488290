// A graph as a Graphviz drawing, and as C++ source.
#pragma once

#include <optional>
#include <string>

#include <wick/graph/graph.hpp>

namespace wick {
namespace detail {

/// What a slot holds in a new module: the bits of a double if `dtype` is floating, and otherwise the integer.
struct StartValue {
  DType dtype = DType::i64;
  i64 bits = 0;
};

/// One for each member, or none at all if they are not known.
using StartValues = std::vector<std::optional<StartValue>>;

WICK_DECL std::string write_cpp(const Ir& ir, std::string_view name, const StartValues& starts);

}  // namespace detail

/// Input for Graphviz's `dot`. Each call of a module is a cluster and each edge has its value's type. Weights and
/// constants are listed in the boxes that use them.
WICK_DECL std::string to_dot(const Graph& graph);

/// A header that defines `name::Module`, which takes the checkpoints of the graph's module, and `name::request()`, for
/// which `trace(name::Module{}, name::request())` equals the graph. A call out of the graph is an error.
///
/// A graph holds no values of members, so states and attributes start at zero. `to_cpp(graph, module)` keeps them.
inline std::string to_cpp(const Graph& graph, std::string_view name = "generated") {
  return detail::write_cpp(detail::ir_of(graph), name, {});
}

}  // namespace wick

#if WICK_HEADER_ONLY
#include <wick/graph/to_cpp.ipp>
#include <wick/graph/to_dot.ipp>
#endif
