// A graph as a Graphviz drawing, and as C++ source.
#pragma once

#include <string>

#include <wick/graph/graph.hpp>
#include <wick/module/visit.hpp>

namespace wick {
namespace detail {

/// `module` has the start values to write. If it has no sites, those that are tensors are not known.
WICK_LAZY_DECL std::string write_cpp(const Ir& ir, std::string_view name, const Tree& module);

}  // namespace detail

/// Input for Graphviz's `dot`. Each call of a module is a cluster and each edge has its value's type. Weights and
/// constants are listed in the boxes that use them.
WICK_LAZY_DECL std::string to_dot(const Graph& graph);

/// A header that defines `name::Module`, which takes the checkpoints of the graph's module, and `name::request()`, for
/// which `trace(name::Module{}, name::request())` equals the graph. A call out of the graph is an error.
///
/// States and attributes start as in the module that was traced. A state that starts as a tensor is an error, since a
/// graph holds no tensors of members: `to_cpp(graph, module)` writes those.
WICK_LAZY std::string to_cpp(const Graph& graph, std::string_view name = "generated") {
  return detail::write_cpp(detail::ir_of(graph), name, {graph.module_type(), {}});
}

/// Like `to_cpp(graph, name)`, with this module's start values, tensors included, and the present values of its
/// attributes.
template <Module M>
std::string to_cpp(const Graph& graph, const M& module, std::string_view name = "generated") {
  return detail::write_cpp(detail::ir_of(graph), name, detail::tree_of(module));
}

}  // namespace wick
