// The memory of large eager results, kept for the next of the same size.
//
// The C library hands such memory back to the system, which must then clear it again at the next call. That can take a
// third of the time of an eager gradient.
#pragma once

#include <cstring>

#include <wick/platform/storage.hpp>

namespace wick::detail {

/// Any thread may use it, and none waits for another. It has no destructor, since a tensor may outlive any.
class Recycler {
 public:
  static constexpr std::size_t least_bytes = std::size_t{1} << 20;
  static constexpr std::size_t most_bytes = std::size_t{64} << 20;  ///< Of all that it keeps.

  /// Frees what it has, and keeps nothing from then on.
  void close() {
    __atomic_add_fetch(&kept_bytes_, most_bytes, __ATOMIC_RELAXED);
    for (unsigned char*& slot : slots_) drop(swap(slot, nullptr));
  }

  /// A block of this size, or null. On a miss it frees one of another size, so that it follows what is in use.
  unsigned char* take(std::size_t size) {
    for (unsigned char*& slot : slots_) {
      unsigned char* block = swap(slot, nullptr);
      if (block && size_in(block) == size) return __atomic_sub_fetch(&kept_bytes_, size, __ATOMIC_RELAXED), block;
      if (block) drop(swap(slot, block));
    }
    drop(swap(slots_[__atomic_fetch_add(&misses_, 1, __ATOMIC_RELAXED) % slot_count], nullptr));
    return nullptr;
  }

  void keep(unsigned char* block, std::size_t size) {
    std::memcpy(block, &size, sizeof size);
    const bool has_room = __atomic_add_fetch(&kept_bytes_, size, __ATOMIC_RELAXED) <= most_bytes;
    // The newest comes first, since it is the likeliest to be in the cache.
    for (std::size_t slot = 0; has_room && block && slot < slot_count; ++slot) block = swap(slots_[slot], block);
    drop(block);
  }

 private:
  static constexpr std::size_t slot_count = 12;

  static unsigned char* swap(unsigned char*& slot, unsigned char* block) {
    return __atomic_exchange_n(&slot, block, __ATOMIC_ACQ_REL);
  }

  /// A block that is kept starts with its size.
  static std::size_t size_in(const unsigned char* block) {
    std::size_t size = 0;
    std::memcpy(&size, block, sizeof size);
    return size;
  }

  void drop(unsigned char* block) {
    if (!block) return;
    __atomic_sub_fetch(&kept_bytes_, size_in(block), __ATOMIC_RELAXED);
    Storage::free_bytes(block, size_in(block));
  }

  unsigned char* slots_[slot_count]{};
  std::size_t kept_bytes_ = 0;
  std::size_t misses_ = 0;
};

WICK_HIDDEN inline constinit Recycler recycler;

/// As `Storage::allocate`. What is kept goes when the program ends or its library is unloaded.
WICK_HIDDEN inline Ref<Storage> allocate_recycled(std::size_t size) {
  if (size < Recycler::least_bytes || size > Recycler::most_bytes / 2) return Storage::allocate(size);
  static const struct Closer {
    ~Closer() { recycler.close(); }
  } closer;
  return Storage::adopt(recycler.take(size), size,
                        [](unsigned char* block, std::size_t bytes) { recycler.keep(block, bytes); });
}

}  // namespace wick::detail
