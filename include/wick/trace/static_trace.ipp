// Turning a static graph into a `Graph` at run time.
#pragma once

#include <wick/trace/static_trace.hpp>

namespace wick::detail {

WICK_DECL Graph graph_at_run_time(const FlatIr<TableView>& flat, const ConcreteType& module) {
  return graph_of(flat, module);
}

}  // namespace wick::detail
