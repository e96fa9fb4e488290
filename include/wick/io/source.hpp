// Bytes in a file or in memory, read piece by piece, so that a large checkpoint is never in memory twice.
#pragma once

#include <cerrno>
#include <mutex>

#include <wick/core/error.hpp>
#include <wick/core/list.hpp>
#include <wick/core/ranges.hpp>
#include <wick/core/shared.hpp>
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

/// The parts of a message as a string.
template <class... Parts>
std::string joined(const Parts&... parts) {
  return std::string{Text{}.write(parts...).view()};
}

/// Any number of threads may read one source. A file is read and not mapped, because a mapped file that shrinks kills
/// the process.
class Source : public Shared {
 public:
  explicit Source(const FilePath& path) : name_{path.text}, file_{std::fopen(path.text.c_str(), "rb")} {
    if (!file_) raise("cannot open \"", name_, "\": ", std::strerror(errno));
    // A buffer would keep bytes that the file no longer has. A folder opens, and shows what it is only when read.
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
    if (std::fgetc(file_.get()) == EOF && std::ferror(file_.get())) fail("cannot read: ", std::strerror(errno));
    const i64 size = size_of_file(file_);
    if (size < 0) fail("cannot seek: ", std::strerror(errno));
    size_ = static_cast<std::size_t>(size);
    written_ = time_of_writing(file_);
  }

  /// Copies the bytes.
  Source(std::string_view name, std::string_view bytes) : name_{name}, bytes_{bytes}, size_{bytes.size()} {}

  const std::string& name() const { return name_; }
  std::size_t size() const { return size_; }

  /// Throws an error that starts with the file's name.
  template <class... Parts>
  [[noreturn, gnu::always_inline]] void fail(const Parts&... parts) const {
    fail_with(MessageParts::List<Parts...>{parts...});
  }
  [[noreturn]] WICK_COLD void fail_with(MessageParts parts) const { raise(name_, ": ", parts); }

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
  std::string start(std::size_t count) const { return text(0, count < size_ ? count : size_, "the start"); }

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
    const std::lock_guard lock{position_};
    std::clearerr(file_.get());
    if (!seek(file_, offset) || std::fread(into, 1, count, file_.get()) != count)
      fail("cannot read ", what, ": ",
           std::feof(file_.get()) ? "the file was truncated after it was opened" : std::strerror(errno));
    // The offsets are those of the old contents, and the bytes may be of the new.
    if (time_of_writing(file_) != written_)
      fail("cannot read ", what, ": the file was written after it was opened; open it again");
  }

  std::string name_;
  File file_;
  std::uint64_t written_ = 0;
  mutable std::mutex position_;
  std::string bytes_;
  std::size_t size_ = 0;
};

}  // namespace wick::detail::io
