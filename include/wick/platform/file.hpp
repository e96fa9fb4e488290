// An open file that closes itself. A call that fails leaves the cause for `system_error`.
#pragma once

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <utility>

#if defined(__unix__) || defined(__APPLE__)
#include <sys/stat.h>
#endif

#include <wick/core/config.hpp>
#include <wick/platform/file_windows.hpp>

#ifndef _WIN32
namespace wick::detail {

inline const char* describe_error(int code) { return std::strerror(code); }
inline const char* system_error() { return describe_error(errno); }

class File {
 public:
  explicit File(std::FILE* file = nullptr) : file_{file} {}
  /// For reading, without a buffer, which would keep bytes that the file no longer has. A folder opens too.
  explicit File(const char* path) : file_{std::fopen(path, "rb")} {
    if (file_) std::setvbuf(file_, nullptr, _IONBF, 0);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(); }

  std::FILE* get() const { return file_; }
  explicit operator bool() const { return file_ != nullptr; }
  /// False if what was written could not be flushed.
  bool close() { return !file_ || std::fclose(std::exchange(file_, nullptr)) == 0; }

  /// In bytes, or -1.
  std::int64_t size() const { return std::fseek(file_, 0, SEEK_END) == 0 ? std::ftell(file_) : -1; }

  /// Returns how many bytes it read, which is fewer than `count` at the end of the file, or -1.
  WICK_SMALL std::int64_t read(std::size_t offset, std::size_t count, void* into) const {
    if (std::fseek(file_, static_cast<long>(offset), SEEK_SET) != 0) return -1;
    const std::size_t done = std::fread(into, 1, count, file_);
    return done == count || std::feof(file_) ? static_cast<std::int64_t>(done) : -1;
  }

  /// The same for a file that several threads read.
  std::int64_t read_shared(std::size_t offset, std::size_t count, void* into) const {
#if defined(__unix__) || defined(__APPLE__)
    const Lock lock{(::flockfile(file_), file_), ::funlockfile};
#endif
    return read(offset, count, into);
  }

  /// When it was last written, in nanoseconds, or zero where that is not known.
  std::uint64_t time_of_writing() const {
#if defined(__unix__) || defined(__APPLE__)
    struct stat status{};
    if (::fstat(::fileno(file_), &status) != 0) return 0;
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

 private:
  struct Lock {
    std::FILE* file;
    void (*unlock)(std::FILE*);

    ~Lock() { unlock(file); }
  };

  std::FILE* file_;
};

}  // namespace wick::detail
#endif
