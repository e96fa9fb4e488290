// Reading compressed entries of a zip archive. This is the only use of zlib, and WICK_USE_ZLIB turns it on.
#pragma once

#ifdef WICK_USE_ZLIB
#include <mutex>

#include <zlib.h>
#endif

#include <wick/io/source.hpp>

namespace wick::detail::io {

/// Where an entry's bytes lie in its archive.
struct Packed {
  std::size_t offset = 0;
  std::size_t size = 0;
};

#ifdef WICK_USE_ZLIB

/// One serves a whole archive. It goes on from where the last read ended if it can, so reading an entry from front to
/// back inflates it once, straight into the reader's memory.
class Inflater final : public Shared {
 public:
  ~Inflater() override { inflateEnd(&stream_); }

  /// Reads `count` bytes at `offset` of `entry`, which is `packed` in `archive`.
  void read(const Source& entry, const Source& archive, const Packed& packed, std::size_t offset, std::size_t count,
            unsigned char* into) {
    const std::lock_guard lock{mutex_};
    if (current_ != packed.offset || offset < position_) restart(entry, packed);
    current_ = none;  // A failure leaves the stream anywhere.
    while (position_ < offset) produce(entry, archive, skipped_.data(), std::min(offset - position_, block));
    while (position_ < offset + count)
      produce(entry, archive, into + (position_ - offset), std::min(offset + count - position_, largest_step));
    current_ = packed.offset;
  }

 private:
  static constexpr std::size_t none = ~std::size_t{0};
  static constexpr std::size_t block = 1 << 16;
  static constexpr std::size_t largest_step = 1 << 30;  ///< zlib counts in 32 bits.

  void restart(const Source& entry, const Packed& packed) {
    input_.resize(block);
    skipped_.resize(block);
    // A negative window size asks for a stream without zlib's own header.
    if ((stream_.state ? inflateReset(&stream_) : inflateInit2(&stream_, -MAX_WBITS)) != Z_OK)
      entry.fail("zlib cannot start");
    stream_.avail_in = 0;
    unread_ = packed;
    position_ = 0;
  }

  /// Inflates up to `count` bytes.
  void produce(const Source& entry, const Source& archive, unsigned char* into, std::size_t count) {
    if (stream_.avail_in == 0) {
      const std::size_t size = std::min(unread_.size, block);
      archive.read(unread_.offset, size, input_.data(), "a compressed entry");
      unread_ = {unread_.offset + size, unread_.size - size};
      stream_.next_in = input_.data();
      stream_.avail_in = static_cast<uInt>(size);
    }
    stream_.next_out = into;
    stream_.avail_out = static_cast<uInt>(count);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    position_ += count - stream_.avail_out;
    if (status != Z_OK && (status != Z_STREAM_END || stream_.avail_out != 0))
      entry.fail("damaged compressed data: ", stream_.msg ? stream_.msg : "it ends early");
  }

  std::mutex mutex_;
  z_stream stream_{};
  std::size_t current_ = none;  ///< The offset of the entry that the stream is in.
  Packed unread_;
  std::size_t position_ = 0;
  List<unsigned char> input_;
  List<unsigned char> skipped_;
};

#else

class Inflater final : public Shared {
 public:
  void read(const Source& entry, const Source&, const Packed&, std::size_t, std::size_t, unsigned char*) {
    entry.fail("this entry is compressed, and wick was built without zlib; define WICK_USE_ZLIB and link with -lz ",
               "(Meson and CMake do so once zlib is installed), or save the file without compression");
  }
};

#endif

}  // namespace wick::detail::io
