// Writing a file with the outcome that `fopen` would give, and wherever a rename can give that, atomically.
#pragma once

#include <wick/core/list.hpp>
#include <wick/core/status.hpp>
#include <wick/platform/file.hpp>
#include <wick/platform/path.hpp>
#include <wick/platform/write_posix.hpp>
#include <wick/platform/write_windows.hpp>

namespace wick::detail {

/// Makes the parts in a row the contents of a file.
WICK_LAZY Status try_write_file(const FilePath& path, const List<std::string_view>& parts) {
#ifdef _WIN32
  const windows::Word error = windows::write_file(path.text, parts);
#elif defined(__unix__) || defined(__APPLE__)
  const int error = posix::write_file(path.text, parts);
#else
  File file{std::fopen(path.text.c_str(), "wb")};
  bool is_whole = static_cast<bool>(file);
  for (const std::string_view part : parts)
    is_whole = is_whole && (part.empty() || std::fwrite(part.data(), 1, part.size(), file.get()) == part.size());
  const int error = is_whole && file.close() ? 0 : errno != 0 ? errno : EIO;
#endif
  return error == 0 ? Status{} : Status::failure("cannot write \"", path.text, "\": ", describe_error(error));
}

}  // namespace wick::detail
