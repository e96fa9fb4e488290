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
    return {file + start, path.size() - start};
  }

  /// True for a known line outside wick's own headers. Another file of the program may reach those by another path, so
  /// they are told by their usual folder as well as by the folder of this header.
  constexpr bool is_users() const {
    constexpr std::string_view this_header = __FILE__;
    std::string_view path = file;
    if (path.starts_with(this_header.substr(0, this_header.size() - sizeof "core/location.hpp" + 1))) return false;
    for (; !path.empty(); path.remove_prefix(1))
      if (path[0] == 'i' && path.starts_with("include/wick/")) return false;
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
