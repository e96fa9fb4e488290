// What <filesystem> does differently on Windows, where it may read text in the local code page and ignore links.
#pragma once

#include <filesystem>

#include <wick/platform/names_windows.hpp>
#include <wick/platform/path.hpp>

namespace wick::detail {

inline std::filesystem::path path_from_utf8(std::string_view text) {
#ifdef _WIN32
  // Bytes that are not UTF-8 become U+FFFD, where `path` would throw.
  std::wstring wide(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  wide.resize(static_cast<std::size_t>(windows::to_wide(windows::utf8, 0, text.data(), size, wide.data(), size)));
  return wide;
#else
  return text;
#endif
}

/// `std::filesystem::canonical`.
inline std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& error) {
#ifdef _WIN32
  const windows::OpenFile file{windows::WidePath{FilePath{path}.text.c_str()}, windows::may::ask};
  const std::string name = file ? windows::final_path(file) : std::string{};
  error.assign(name.empty() ? static_cast<int>(windows::last_error()) : 0, std::system_category());
  return path_from_utf8(name);
#else
  return std::filesystem::canonical(path, error);
#endif
}

}  // namespace wick::detail
