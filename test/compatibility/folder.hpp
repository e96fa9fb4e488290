// The saved files, as the tests find and load them.
#pragma once

#include <algorithm>
#include <filesystem>

#include "application.hpp"
#include "support/paths.hpp"

namespace wick::test::compatibility {

inline std::filesystem::path folder() { return source_folder() / "test/compatibility/files"; }

/// In the order of their names.
inline std::vector<std::filesystem::path> files_ending(std::string_view extension) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator{folder()})
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  std::ranges::sort(paths);
  return paths;
}

inline Program load_saved(const std::filesystem::path& name) {
  return detail::value_or_raise(Program::load(folder() / name, load_options()));
}

}  // namespace wick::test::compatibility
