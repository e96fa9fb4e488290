// Writing a file so that a failure leaves what was there before.
#pragma once

#include <cerrno>
#include <filesystem>
#include <vector>

#include <wick/core/file.hpp>
#include <wick/core/path.hpp>
#include <wick/core/status.hpp>

#if defined(__unix__) || defined(__APPLE__)
#include <unistd.h>
#endif

namespace wick::detail {

/// Waits until the disk has what was written. A pipe, a device and some file systems have no such thing to wait for.
inline bool synchronize(std::FILE* file) {
  if (std::fflush(file) != 0) return false;
#if defined(__unix__) || defined(__APPLE__)
  return ::fsync(::fileno(file)) == 0 || errno == EINVAL || errno == ENOTSUP || errno == EROFS;
#else
  return true;
#endif
}

/// Writes the parts and closes the file. Returns zero or an `errno` value.
inline int write_and_close(File file, const std::vector<std::string_view>& parts) {
  if (!file) return errno;
  for (const std::string_view part : parts)
    if (!part.empty() && std::fwrite(part.data(), 1, part.size(), file.get()) != part.size()) return errno;
  // Otherwise a power cut could keep a later rename and lose these bytes.
  if (!synchronize(file.get())) return errno;
  return std::fclose(file.release()) == 0 ? 0 : errno;
}

/// Writes a new file beside `path`, and renames it once it is whole. Returns zero or an `errno` value.
inline int replace_file(const std::string& path, std::filesystem::perms permissions,
                        const std::vector<std::string_view>& parts) {
  std::string partial;
  File file;
  // Mode "x" opens only a new file, so two writers never share one.
  for (int attempt = 0; !file; ++attempt) {
    partial = path + ".partial" + std::to_string(attempt);
    file.reset(std::fopen(partial.c_str(), "wbx"));
    if (!file && errno != EEXIST) return errno;
  }
  std::error_code ignored;
  if (permissions != std::filesystem::perms::unknown) std::filesystem::permissions(partial, permissions, ignored);
  int error = write_and_close(std::move(file), parts);
  if (error == 0 && std::rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error != 0) std::remove(partial.c_str());
  return error;
}

/// Makes the parts in a row the contents of a file. A link is followed, and a pipe or a device is written in place.
inline Status try_write_file(const FilePath& path, const std::vector<std::string_view>& parts) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path.text, ignored);
  const std::string target = std::filesystem::canonical(path.text, ignored).string();
  const int error = exists(status) && !is_regular_file(status)
                        ? write_and_close(File{std::fopen(path.text.c_str(), "wb")}, parts)
                        : replace_file(target.empty() ? path.text : target, status.permissions(), parts);
  if (error != 0) return Status::failure("cannot write \"", path.text, "\": ", std::strerror(error));
  return {};
}

}  // namespace wick::detail
