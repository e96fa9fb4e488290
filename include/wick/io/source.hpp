// Bytes in a file or in memory, read piece by piece, so that a large checkpoint is never in memory twice.
#pragma once

#include <wick/core/concat.hpp>
#include <wick/core/error.hpp>
#include <wick/core/list.hpp>
#include <wick/core/ranges.hpp>
#include <wick/core/shared.hpp>
#include <wick/platform/file.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

/// The unsigned little-endian integer in up to eight bytes.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

/// Appends a decimal digit to `value`, or returns false on overflow. A negative number has negative digits.
inline bool append_digit(i64& value, int digit) {
  return !__builtin_mul_overflow(value, 10, &value) && !__builtin_add_overflow(value, digit, &value);
}

using Positions = List<std::size_t>;

/// The numbers below `count`, ordered by `less` and then by themselves. All the readers share this one sort.
inline Positions sorted_positions(std::size_t count, bool (*less)(const void*, std::size_t, std::size_t),
                                  const void* closure) {
  Positions order;
  while (order.size() < count) order.push_back(order.size());
  ranges::sort(order, [&](std::size_t a, std::size_t b) { return a < b ? !less(closure, b, a) : less(closure, a, b); });
  return order;
}

template <class Less>
Positions sorted_positions(std::size_t count, const Less& less) {
  return sorted_positions(
      count, [](const void* self, std::size_t a, std::size_t b) { return (*static_cast<const Less*>(self))(a, b); },
      &less);
}

/// Any number of threads may read one source. A file is read and not mapped, because a mapped file that shrinks kills
/// the process.
class Source : public Shared {
 public:
  explicit Source(const std::string& path) : name_{path}, file_{path.c_str()} {
    if (!file_) raise("cannot open \"", name_, "\": ", system_error());
    const i64 size = file_.size();
    // A folder shows what it is only when it is read, and a pipe cannot seek.
    if (char first = 0; file_.read(0, 1, &first) < 0 || size < 0)
      fail(errno == ESPIPE ? "cannot seek: " : "cannot read: ", system_error());
    size_ = static_cast<std::size_t>(size);
    written_ = file_.time_of_writing();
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

  /// The text at `offset`, which follows its length in `width` bytes.
  std::string header(std::size_t offset, std::size_t width, std::uint64_t limit) const {
    const std::uint64_t length = integer(offset, width, "the header's length");
    if (length > limit) fail("damaged header: it claims ", length, " bytes, and the limit is ", limit);
    return text(offset + width, static_cast<std::size_t>(length), "the header");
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
    if (const i64 done = file_.read_shared(offset, count, into); done != static_cast<i64>(count))
      fail("cannot read ", what, ": ", done < 0 ? system_error() : "the file was truncated after it was opened");
    // The offsets are those of the old contents, and the bytes may be of the new.
    if (file_.time_of_writing() != written_)
      fail("cannot read ", what, ": the file was written after it was opened; open it again");
  }

  std::string name_;
  File file_;
  std::uint64_t written_ = 0;
  std::string bytes_;
  std::size_t size_ = 0;
};

}  // namespace wick::detail::io
WICK_END_COMPACT
