// A graph as a Graphviz drawing, and as C++ source.
#pragma once

#include <map>
#include <string>

#include <wick/graph/graph.hpp>

namespace wick {
namespace detail {

/// The start values that are tensors, by member. A concrete type holds only those that are numbers.
using StartTensors = std::map<int, Ref<Storage>>;

/// `module` is the graph's concrete type, with the start values to write.
WICK_DECL std::string write_cpp(const Ir& ir, std::string_view name, const ConcreteType& module,
                                const StartTensors& tensors);

}  // namespace detail

/// Input for Graphviz's `dot`. Each call of a module is a cluster and each edge has its value's type. Weights and
/// constants are listed in the boxes that use them.
WICK_DECL std::string to_dot(const Graph& graph);

/// A header that defines `name::Module`, which takes the checkpoints of the graph's module, and `name::request()`, for
/// which `trace(name::Module{}, name::request())` equals the graph. A call out of the graph is an error.
///
/// States and attributes start as in the module that was traced. A state that starts as a tensor is an error, since a
/// graph holds no tensors of members: `to_cpp(graph, module)` writes those.
inline std::string to_cpp(const Graph& graph, std::string_view name = "generated") {
  return detail::write_cpp(detail::ir_of(graph), name, graph.module_type(), {});
}

}  // namespace wick
