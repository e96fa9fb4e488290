// An open file that closes itself, and what readers ask of the system about one.
#pragma once

#include <cstdint>
#include <cstdio>
#include <utility>

#if defined(__unix__) || defined(__APPLE__)
#include <sys/stat.h>
#endif

#include <wick/core/config.hpp>

namespace wick::detail {

class File {
 public:
  explicit File(std::FILE* file = nullptr) : file_{file} {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(); }

  std::FILE* get() const { return file_; }
  explicit operator bool() const { return file_ != nullptr; }
  /// False if what was written could not be flushed.
  bool close() { return !file_ || std::fclose(std::exchange(file_, nullptr)) == 0; }

 private:
  std::FILE* file_;
};

/// The size of an open file, whose position is then its start, or -1 with the cause in `errno`.
inline std::int64_t size_of_file(const File& file) {
  const long size = std::fseek(file.get(), 0, SEEK_END) == 0 ? std::ftell(file.get()) : -1;
  return size >= 0 && std::fseek(file.get(), 0, SEEK_SET) == 0 ? size : -1;
}

inline bool seek(const File& file, std::size_t offset) {
  return std::fseek(file.get(), static_cast<long>(offset), SEEK_SET) == 0;
}

/// When an open file was last written, in nanoseconds, or zero where that is not known.
inline std::uint64_t time_of_writing([[maybe_unused]] const File& file) {
#if defined(__unix__) || defined(__APPLE__)
  struct stat status{};
  if (::fstat(::fileno(file.get()), &status) != 0) return 0;
#ifdef __APPLE__
  const timespec time = status.st_mtimespec;
#else
  const timespec time = status.st_mtim;
#endif
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
#else
  return 0;
#endif
}

}  // namespace wick::detail
