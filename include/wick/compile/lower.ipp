// Lowering one method, with its leaves opened.
#pragma once

#include <wick/compile/function.hpp>
#include <wick/compile/lower.hpp>

namespace wick::detail {

WICK_DECL Ref<bytecode::Tables> lower_method(const Graph& graph, Pool<Primitive>& operators) {
  if (graph.count("call_module") > 0) {
    Graph flat = graph;
    flat.inline_leaves();
    return lower_method(flat, operators);
  }
  Ref<bytecode::Tables> tables{new bytecode::Tables};
  FunctionLowering lowering{ir_of(graph), *tables};
  tables->functions.push_back(lowering.lower());
  for (const Primitive op : lowering.operators()) add_once(operators, op);
  return tables;
}

}  // namespace wick::detail
