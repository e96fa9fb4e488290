// The cache of the paths that a `jit` has traced: its options, its explanation and its interface.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <wick/graph/graph.hpp>
#include <wick/jit/invocation.hpp>

namespace wick {

struct JitOptions {
  int cache_limit = 16;     ///< The most paths that are traced. A call that fits none of them then runs eagerly.
  int read_limit = 256;     ///< The most values that C++ may read on one path.
  bool full_graph = false;  ///< A break, or reaching a limit, is an error.
  /// Trusts the guards, so that a hit does not trace again: `forward` reads nothing that changes, outside the module's
  /// listed members, the arguments and `Tracked` values.
  bool pure = false;
  bool check = false;  ///< Tests the promise of `pure`: it is an error for a hit to trace to another graph.
  /// Told once that a limit was reached. Without one, that goes to the standard error stream.
  std::function<void(std::string_view)> warn{};
};

struct Explanation {
  /// One way through `forward`, for one set of guards.
  struct Path {
    std::string cause;           ///< Why it was traced.
    std::optional<Graph> graph;  ///< None if it runs eagerly.
    std::vector<std::string> guards;
    std::vector<std::string> breaks;  ///< Each with its reason and line.
    std::int64_t calls = 0;
    std::int64_t relinks = 0;  ///< How often it was given new weights.
  };

  std::vector<Path> paths;  ///< In the order in which they were traced.
  std::int64_t compiled_calls = 0;
  std::int64_t eager_calls = 0;
  std::string warning;  ///< Empty until a limit is reached.

  WICK_LAZY int graph_count() const {
    return static_cast<int>(detail::ranges::count_if(paths, [](const Path& path) { return path.graph.has_value(); }));
  }

  WICK_LAZY int break_count() const {
    int count = 0;
    for (const Path& path : paths) count += static_cast<int>(path.breaks.size());
    return count;
  }

  WICK_LAZY std::string text() const {
    detail::Text lines;
    lines.write("graphs: ", graph_count(), ", breaks: ", break_count(), ", compiled calls: ", compiled_calls,
                ", eager calls: ", eager_calls, '\n');
    if (!warning.empty()) lines.write("warning: ", warning, '\n');
    for (int number = 0; const Path& path : paths) {
      lines.write("\npath ", number++, path.graph ? " is compiled" : " runs eagerly", "; calls: ", path.calls,
                  ", relinks: ", path.relinks, "\n  cause: ", path.cause, '\n');
      for (const std::string& guard : path.guards) lines.write("  guard: ", guard, '\n');
      for (const std::string& reason : path.breaks) lines.write("  break: ", reason, '\n');
      if (path.graph) lines << detail::print_graph(detail::ir_of(*path.graph));
    }
    return std::string{lines.view()};
  }

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const Explanation& explanation) {
    return stream << explanation.text();
  }
};

namespace detail::jit {

class Cache {
 public:
  virtual ~Cache() = default;

  /// The outputs of a program, or nothing after the invocation's `run_eagerly`.
  virtual Leaves call(Invocation& invocation) = 0;
  virtual Explanation explain() const = 0;
  virtual void clear() = 0;
};

WICK_LAZY_DECL std::unique_ptr<Cache> make_cache(JitOptions options);

}  // namespace detail::jit
}  // namespace wick
