#pragma once

#include <wick/jit/explanation.hpp>

namespace wick {

WICK_DECL int Explanation::graph_count() const {
  return static_cast<int>(detail::ranges::count_if(paths, [](const Path& path) { return path.graph.has_value(); }));
}

WICK_DECL int Explanation::break_count() const {
  int count = 0;
  for (const Path& path : paths) count += static_cast<int>(path.breaks.size());
  return count;
}

WICK_DECL std::string Explanation::text() const {
  detail::Text text;
  text.write("graphs: ", graph_count(), ", breaks: ", break_count(), ", compiled calls: ", compiled_calls,
             ", eager calls: ", eager_calls, '\n');
  if (!warning.empty()) text.write("warning: ", warning, '\n');
  for (int number = 0; const Path& path : paths) {
    text.write("\npath ", number++, path.graph ? " is compiled" : " runs eagerly", "; calls: ", path.calls,
               ", relinks: ", path.relinks, "\n  cause: ", path.cause, '\n');
    for (const std::string& guard : path.guards) text.write("  guard: ", guard, '\n');
    for (const std::string& reason : path.breaks) text.write("  break: ", reason, '\n');
    if (path.graph) text << detail::print_graph(detail::ir_of(*path.graph));
  }
  return std::string{text.view()};
}

}  // namespace wick
