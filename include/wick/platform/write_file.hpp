// Writing a file with the outcome that `fopen` would give, and wherever a rename can give that, atomically.
#pragma once

#include <cerrno>
#include <cstring>
#include <string_view>

#include <wick/core/list.hpp>
#include <wick/core/status.hpp>
#include <wick/platform/file.hpp>
#include <wick/platform/path.hpp>

#if defined(__unix__) || defined(__APPLE__)
#include <wick/platform/write_posix.hpp>
#endif

namespace wick::detail {

/// Returns zero or an `errno` value.
inline int write_parts(const std::string& path, const List<std::string_view>& parts) {
#if defined(__unix__) || defined(__APPLE__)
  return posix::write_file(path, parts);
#else
  File file{std::fopen(path.c_str(), "wb")};
  bool is_whole = static_cast<bool>(file);
  for (const std::string_view part : parts)
    is_whole = is_whole && (part.empty() || std::fwrite(part.data(), 1, part.size(), file.get()) == part.size());
  if (is_whole && file.close()) return 0;
  return errno != 0 ? errno : EIO;
#endif
}

/// Makes the parts in a row the contents of a file.
inline Status try_write_file(const FilePath& path, const List<std::string_view>& parts) {
  if (const int error = write_parts(path.text, parts); error != 0)
    return Status::failure("cannot write \"", path.text, "\": ", std::strerror(error));
  return {};
}

}  // namespace wick::detail
