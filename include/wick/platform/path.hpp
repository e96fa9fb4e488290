// A file's path as an argument, without making every user of wick compile <filesystem>.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include <wick/core/config.hpp>

namespace wick::detail {

/// Made from a C string, a string, a string view or a `std::filesystem::path`. On Windows its text is UTF-8.
struct FilePath {
  std::string text;

  FilePath(const char* path) : text{path == nullptr ? "" : path} {}
  FilePath(std::string_view path) : text{path} {}
  FilePath(const std::string& path) : text{path} {}
  template <class Path>
    requires requires(const Path& path) {
      { path.string() } -> std::same_as<std::string>;
    }
#ifdef _WIN32
  FilePath(const Path& path) : text{reinterpret_cast<const char*>(path.u8string().c_str())} {
  }
#else
  FilePath(const Path& path) : text{path.string()} {
  }
#endif
};

/// With its last separator, or empty.
inline std::string_view folder_of(std::string_view path) {
#ifdef _WIN32
  return {path.data(), path.find_last_of("/\\:") + 1};
#else
  return {path.data(), path.rfind('/') + 1};
#endif
}

}  // namespace wick::detail
