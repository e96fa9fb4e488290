// From a module tree and its graphs to a program, where the graphs call no member.
#pragma once

#include <wick/compile/options.hpp>
#include <wick/graph/graph.hpp>
#include <wick/module/visit.hpp>
#include <wick/runtime/program.hpp>

namespace wick::detail {

/// Refuses a graph that was traced from a module of another concrete type, naming the member that differs.
WICK_DECL void check_methods(const Tree& tree, Span<const Graph> methods);

WICK_DECL Program compile_tree(const Tree& tree, Span<const Graph> methods, const CompileOptions& options);
/// With the default options, for which a program needs less of the compiler.
WICK_DECL Program compile_tree(const Tree& tree, Span<const Graph> methods);

}  // namespace wick::detail
