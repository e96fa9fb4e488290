// What a `jit` can be told, and what it tells of itself.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <wick/graph/graph.hpp>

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
    std::string cause{};           ///< Why it was traced.
    std::optional<Graph> graph{};  ///< None if it runs eagerly.
    std::vector<std::string> guards{};
    std::vector<std::string> breaks{};  ///< Each with its reason and line.
    std::int64_t calls = 0;
    std::int64_t relinks = 0;  ///< How often it was given new weights.
  };

  std::vector<Path> paths;  ///< In the order in which they were traced.
  std::int64_t compiled_calls = 0;
  std::int64_t eager_calls = 0;
  std::string warning;  ///< Empty until a limit is reached.

  WICK_DECL int graph_count() const;
  WICK_DECL int break_count() const;
  WICK_DECL std::string text() const;

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const Explanation& explanation) {
    return stream << explanation.text();
  }
};

}  // namespace wick
