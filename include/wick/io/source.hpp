// Bytes in a file or in memory, read piece by piece, so that a large checkpoint is never in memory twice.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#if defined(__unix__) || defined(__APPLE__)
#include <sys/stat.h>
#endif

#include <wick/core/error.hpp>
#include <wick/platform/file.hpp>
#include <wick/platform/path.hpp>

namespace wick::detail::io {

/// The unsigned little-endian integer in up to eight bytes.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

/// When an open file was last written, in seconds and nanoseconds, or zeros where that is not known.
inline std::pair<i64, i64> time_of_writing([[maybe_unused]] std::FILE* file) {
#ifdef __APPLE__
  if (struct stat status{}; ::fstat(::fileno(file), &status) == 0)
    return {status.st_mtime, status.st_mtimespec.tv_nsec};
#elif defined(__unix__)
  if (struct stat status{}; ::fstat(::fileno(file), &status) == 0) return {status.st_mtime, status.st_mtim.tv_nsec};
#endif
  return {};
}

/// Any number of threads may read one source. A file is read and not mapped, because a mapped file that shrinks kills
/// the process.
class Source {
 public:
  explicit Source(const FilePath& path) : name_{path.text}, file_{std::fopen(path.text.c_str(), "rb")} {
    if (!file_) raise("cannot open \"", name_, "\": ", std::strerror(errno));
    // A buffer would keep bytes that the file no longer has. A folder opens, and shows what it is only when read.
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
    if (std::fgetc(file_.get()) == EOF && std::ferror(file_.get())) fail("cannot read: ", std::strerror(errno));
    const long size = std::fseek(file_.get(), 0, SEEK_END) == 0 ? std::ftell(file_.get()) : -1;
    if (size < 0) fail("cannot seek: ", std::strerror(errno));
    size_ = static_cast<std::size_t>(size);
    written_ = time_of_writing(file_.get());
  }

  /// Copies the bytes.
  Source(std::string_view name, std::string_view bytes) : name_{name}, bytes_{bytes}, size_{bytes.size()} {}

  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  const std::string& name() const { return name_; }
  std::size_t size() const { return size_; }

  /// Throws an error that starts with the file's name.
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    Text text;
    std::string message{text.write(name_, ": ", parts...).view()};
    // A name from the file may hold a zero byte, which would end the message there.
    std::replace(message.begin(), message.end(), '\0', '?');
    throw Error{message};
  }

  /// Throws unless the source has `count` bytes at `offset`. `what` says what they are.
  void require(std::size_t offset, std::size_t count, std::string_view what) const {
    if (offset > size_ || count > size_ - offset)
      fail("truncated: ", what, " needs ", count, " bytes at offset ", offset, ", but the file has ", size_, " bytes");
  }

  void read(std::size_t offset, std::size_t count, void* into, std::string_view what) const {
    require(offset, count, what);
    if (count != 0) fetch(offset, count, static_cast<unsigned char*>(into), what);
  }

  /// Throws if the source has a checksum and does not match it. The caller lends the bytes that it has just read, so
  /// that they need not be read again.
  virtual void verify(std::size_t /*offset*/, std::size_t /*count*/, const unsigned char* /*bytes*/) const {}

  std::string text(std::size_t offset, std::size_t count, std::string_view what) const {
    require(offset, count, what);
    std::string result(count, '\0');
    read(offset, count, result.data(), what);
    return result;
  }

  /// The first `count` bytes, or all if there are fewer.
  std::string start(std::size_t count) const { return text(0, std::min(count, size_), "the start"); }

  /// An unsigned little-endian integer of up to eight bytes.
  std::uint64_t integer(std::size_t offset, std::size_t width, std::string_view what) const {
    return little_endian(text(offset, width, what));
  }

 protected:
  /// For a source that fetches its bytes from another.
  Source(std::string_view name, std::size_t size) : name_{name}, size_{size} {}

 private:
  virtual void fetch(std::size_t offset, std::size_t count, unsigned char* into, std::string_view what) const {
    if (!file_) {
      std::memcpy(into, bytes_.data() + offset, count);
      return;
    }
    const std::scoped_lock lock{position_};
    std::clearerr(file_.get());
    if (std::fseek(file_.get(), static_cast<long>(offset), SEEK_SET) != 0 ||
        std::fread(into, 1, count, file_.get()) != count)
      fail("cannot read ", what, ": ",
           std::feof(file_.get()) ? "the file was truncated after it was opened" : std::strerror(errno));
    // The offsets are those of the old contents, and the bytes may be of the new.
    if (time_of_writing(file_.get()) != written_)
      fail("cannot read ", what, ": the file was written after it was opened; open it again");
  }

  std::string name_;
  File file_;
  std::pair<i64, i64> written_;
  mutable std::mutex position_;
  std::string bytes_;
  std::size_t size_ = 0;
};

}  // namespace wick::detail::io
