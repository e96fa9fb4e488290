// Lowering one method to tables of its own, from which programs are put together.
#pragma once

#include <wick/bytecode/builder.hpp>
#include <wick/graph/graph.hpp>

namespace wick::detail {

inline void add_once(Pool<Primitive>& operators, Primitive op) {
  for (const Primitive known : operators)
    if (&*known == &*op) return;
  operators.push(op);
}

/// Tables with one function and no members. Its instructions name members as the graph does. The operators that they
/// apply are added to `operators`.
WICK_DECL Ref<bytecode::Tables> lower_method(const Graph& graph, Pool<Primitive>& operators);

}  // namespace wick::detail
