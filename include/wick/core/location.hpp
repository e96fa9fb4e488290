// Source locations, and telling the user's lines from the library's.
#pragma once

#include <initializer_list>
#include <string_view>

#include <wick/core/config.hpp>

namespace wick::detail {

struct Location {
  const char* file = "";
  int line = 0;  ///< 0 where the place is unknown.

  /// The file's name without its folders.
  constexpr std::string_view file_name() const {
    const std::string_view path = file;
    std::size_t start = path.size();
    while (start > 0 && path[start - 1] != '/' && path[start - 1] != '\\') --start;
    return {file + start, path.size() - start};
  }

  /// True for a known line outside wick's own headers. Those are told by their last folders, since two files of one
  /// program may reach them by different paths.
  constexpr bool is_users() const {
    const std::string_view path = file;
    const std::string_view folders = path.substr(0, path.size() - file_name().size());
    for (const std::string_view own :
         {"wick/tensor/", "wick/module/", "wick/nn/", "wick/trace/", "wick/script/", "wick/toolkit/", "wick/jit/"})
      if (folders.ends_with(own) && path.ends_with(".hpp")) return false;
    return line != 0;
  }
};

/// What the user called, and where.
struct Origin {
  const char* operation = "";
  Location where{};

  constexpr bool is_set() const { return operation[0] != 0; }
};

/// As a default argument, the place of the call.
constexpr Location here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) { return {file, line}; }

}  // namespace wick::detail
