// A file's path as an argument, without making every user of wick compile <filesystem>.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include <wick/core/config.hpp>

namespace wick::detail {

/// Made from a C string, a string, a string view or a `std::filesystem::path`.
struct FilePath {
  std::string text;

  FilePath(const char* path) : text{path == nullptr ? "" : path} {}
  FilePath(std::string_view path) : text{path} {}
  FilePath(const std::string& path) : text{path} {}
  template <class Path>
    requires requires(const Path& path) {
      { path.string() } -> std::same_as<std::string>;
    }
  FilePath(const Path& path) : text{path.string()} {}
};

}  // namespace wick::detail
