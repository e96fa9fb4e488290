// Where loading and linking get their memory: from the heap, or from bytes that the caller lends.
#pragma once

#include <new>
#include <span>

#include <wick/core/status.hpp>
#include <wick/platform/storage.hpp>

namespace wick::detail::bytecode {

/// Bytes from a `Memory`. Those of the heap are freed with the block, and lent ones are never used again.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept : data_{std::exchange(other.data_, nullptr)}, owner_{std::move(other.owner_)} {}
  [[gnu::noinline]] Block& operator=(Block&& other) noexcept {
    data_ = std::exchange(other.data_, nullptr);
    owner_ = std::move(other.owner_);
    return *this;
  }
  [[gnu::noinline]] ~Block() {}  // NOLINT(modernize-use-equals-default): one copy serves every table.

  unsigned char* data() const { return data_; }

 private:
  friend class Memory;

  unsigned char* data_ = nullptr;
  Ref<Shared> owner_;  ///< Null if the bytes are lent.
};

/// The base of what `Memory::make` makes. Such an object lies just after the block that holds them both.
struct Placed : Shared {
  static constexpr std::size_t header = align_up(sizeof(Block), alignof(std::max_align_t));

  static void* operator new(std::size_t size) = delete;
  [[gnu::noinline]] static void operator delete(void* object) noexcept {
    const Block last = std::move(*std::launder(reinterpret_cast<Block*>(static_cast<char*>(object) - header)));
  }
};

/// It counts alike whether or not bytes are lent, so a load on the heap tells how many the same load must be lent.
class Memory {
 public:
  /// The heap.
  Memory() = default;
  /// `lent` may have any alignment. If its data is null, the heap. It gives nothing that would make `required()` exceed
  /// `limit`.
  explicit Memory(std::span<std::byte> lent, std::uint64_t limit = ~std::uint64_t{0}) : lent_{lent}, limit_{limit} {}

  /// Makes `block` uninitialised room for `count` items of `size` bytes, or returns false. `aligned_to` is a power of
  /// two up to `alignment`.
  [[nodiscard]] WICK_COLD bool refill(Block& block, std::size_t count, std::size_t size, std::size_t aligned_to) {
    block = {};
    const std::size_t start = (used_ + aligned_to - 1) & ~(aligned_to - 1);
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || start > most_bytes || bytes > most_bytes - start) return false;
    used_ = start + bytes;
    if (required() > limit_) return false;
    if (!lent_.data()) {
      const Ref<Storage> storage = Storage::allocate(bytes);
      block.owner_ = Ref<Shared>::share(storage.get());
      if (storage) block.data_ = storage->data();
    } else if (required() <= lent_.size()) {
      const std::size_t slack = (0 - reinterpret_cast<std::uintptr_t>(lent_.data())) % alignment;
      block.data_ = reinterpret_cast<unsigned char*>(lent_.data()) + slack + start;
    }
    return block.data_ != nullptr;
  }

  /// A new `T`, which is `Placed`, or null.
  template <class T>
  Ref<T> make() {
    Block block;
    if (!refill(block, 1, Placed::header + sizeof(T), alignof(std::max_align_t))) return {};
    unsigned char* const bytes = block.data();
    ::new (bytes) Block{std::move(block)};
    return Ref<T>{::new (bytes + Placed::header) T};
  }

  /// How many lent bytes hold all that was taken so far, wherever they start.
  std::size_t required() const { return used_ + alignment - 1; }

  /// The failure to report when it has given nothing.
  WICK_COLD Status exhausted(const char* activity) const {
    if (required() > limit_)
      return Status::failure("out of memory while ", activity, ": limits.program_bytes is ", limit_);
    if (WICK_HAS_HEAP && !lent_.data()) return Status::failure("out of memory while ", activity);
    return Status::failure("out of memory while ", activity, ": LoadOptions::memory has only ", lent_.size(), " bytes");
  }

 private:
  static constexpr std::size_t most_bytes = ~std::size_t{} / 2;

  std::span<std::byte> lent_;
  std::uint64_t limit_ = ~std::uint64_t{0};
  std::size_t used_ = 0;
};

}  // namespace wick::detail::bytecode
