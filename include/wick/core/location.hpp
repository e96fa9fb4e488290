// Source locations, and telling the user's lines from the library's.
#pragma once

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
    return path.substr(start);
  }

  /// True for a known line outside wick's own headers.
  constexpr bool is_users() const {
    std::string_view root = __FILE__;
    root.remove_suffix(std::string_view{"core/location.hpp"}.size());
    return line != 0 && !std::string_view{file}.starts_with(root);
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
