// Lowering one method, with its leaves opened.
#pragma once

#include <wick/compile/function.hpp>
#include <wick/compile/lower.hpp>

namespace wick::detail {

WICK_DECL Ref<bytecode::Tables> lower_method(const Graph& graph) {
  if (graph.count("call_module") > 0) {
    Graph flat = graph;
    flat.inline_leaves();
    return lower_method(flat);
  }
  Ref<bytecode::Tables> tables{new bytecode::Tables};
  tables->functions.push_back(FunctionLowering{ir_of(graph), *tables}.lower());
  return tables;
}

}  // namespace wick::detail
