// Where loading and linking get their memory: from the heap, or from bytes that the caller lends.
//
// Nothing is freed singly. Memory goes with the load or with the program, so no table needs a destructor.
#pragma once

#include <cstdint>
#include <new>
#include <utility>

#include <wick/core/span.hpp>
#include <wick/platform/storage.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::bytecode {

/// An allocation on the heap, in a list of those that are freed together.
struct Block {
  Block* previous;
  unsigned char* data;
  std::size_t size;
};

/// Frees a list from `last` back to `kept`.
[[gnu::noinline]] inline void free_blocks(Block* last, const Block* kept = nullptr) {
  while (WICK_HAS_HEAP && last != kept) {
    Storage::free_bytes(last->data, last->size);
    delete std::exchange(last, last->previous);
  }
}

/// The base of what `Memory::make` makes. Such an object lies in the first of its own blocks.
struct MemoryOwner : Shared {
  Block* blocks = nullptr;

  WICK_CALLS_VIRTUAL void operator delete(MemoryOwner* self, std::destroying_delete_t /*tag*/) noexcept {
    Block* const last = self->blocks;
    self->~MemoryOwner();
    free_blocks(last);
  }
};

enum class Lifetime : std::uint8_t {
  scratch,  ///< That of the `Memory`.
  lasting,  ///< That of the owner which the `Memory` made last.
};

/// It counts alike whether or not bytes are lent, so a load on the heap tells how many the same load must be lent.
class Memory {
 public:
  /// `lent` may have any alignment. If its data is null, the heap. It gives nothing that would make `required()` exceed
  /// `limit`.
  explicit Memory(Span<std::byte> lent, std::uint64_t limit) : lent_{lent}, limit_{limit} {}
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { free_blocks(scratch_); }

  /// Uninitialised room, or null. `aligned_to` is a power of two up to `alignment`.
  unsigned char* take(std::size_t bytes, std::size_t aligned_to = alignment, Lifetime lifetime = Lifetime::lasting) {
    return take(bytes, aligned_to, lifetime == Lifetime::lasting ? *lasting_ : scratch_);
  }

  /// Frees the lasting room that was taken last.
  void give_back() {
    if (Block* const last = *lasting_) free_blocks(last, *lasting_ = last->previous);
  }

  /// A new `T`, which is a `MemoryOwner`, or null. `reference` keeps it alive.
  template <class T>
  T* make(Ref<Shared>& reference) {
    Block* own = nullptr;
    void* const room = take(sizeof(T), alignof(T), own);
    return room ? static_cast<T*>(adopt(::new (room) T(), own, reference)) : nullptr;
  }

  bool is_lent() const { return lent_.data() != nullptr; }

  /// How many lent bytes hold all that was taken so far, wherever they start.
  std::size_t required() const { return used_ + alignment - 1; }

 protected:
  Span<std::byte> lent_;
  std::uint64_t limit_ = ~std::uint64_t{0};

 private:
  static constexpr std::size_t most_bytes = ~std::size_t{} / 2;

  MemoryOwner* adopt(MemoryOwner* owner, Block* own, Ref<Shared>& reference) {
    *(lasting_ = &owner->blocks) = own;
    reference = Ref<Shared>{owner};
    return owner;
  }

  unsigned char* take(std::size_t bytes, std::size_t aligned_to, Block*& list) {
    const std::size_t start = (used_ + aligned_to - 1) & ~(aligned_to - 1);
    if (start > most_bytes || bytes > most_bytes - start) return nullptr;
    used_ = start + bytes;
    if (required() > limit_) return nullptr;
    if (!WICK_HAS_HEAP || lent_.data()) {
      const std::size_t slack = (0 - reinterpret_cast<std::uintptr_t>(lent_.data())) % alignment;
      return required() <= lent_.size() ? reinterpret_cast<unsigned char*>(lent_.data()) + slack + start : nullptr;
    }
    auto* const block = new (std::nothrow) Block{list, nullptr, bytes};
    if (block && (block->data = Storage::allocate_bytes(bytes))) return (list = block)->data;
    delete block;
    return nullptr;
  }

  std::size_t used_ = 0;
  Block* scratch_ = nullptr;
  Block** lasting_ = &scratch_;
};

}  // namespace wick::detail::bytecode
WICK_END_COMPACT
