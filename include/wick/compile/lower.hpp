// Lowering one method to tables of its own, from which programs are put together.
#pragma once

#include <wick/bytecode/builder.hpp>
#include <wick/graph/graph.hpp>

namespace wick::detail {

/// Tables with one function and no members. Its instructions name members as the graph does.
WICK_DECL Ref<bytecode::Tables> lower_method(const Graph& graph);

}  // namespace wick::detail

#if WICK_HEADER_ONLY
#include <wick/compile/lower.ipp>
#endif
