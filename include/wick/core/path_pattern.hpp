// Choosing members by a pattern of their paths, such as `layers.*.mlp`.
#pragma once

#include <string_view>

namespace wick::detail {

/// Removes the first step of a path, with its dot, and gives it.
constexpr std::string_view take_step(std::string_view& path) {
  const std::string_view step = path.substr(0, path.find('.'));
  path.remove_prefix(step.size() < path.size() ? step.size() + 1 : step.size());
  return step;
}

/// Whether `path` is the pattern or lies below it. A step `*` stands for any one step. An empty pattern is the root.
constexpr bool is_below(std::string_view pattern, std::string_view path) {
  while (!pattern.empty())
    if (const std::string_view wanted = take_step(pattern);
        path.empty() || (take_step(path) != wanted && wanted != "*"))
      return false;
  return true;
}

}  // namespace wick::detail
