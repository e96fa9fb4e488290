// The bytes of a real tensor, shared without copies by tensors, graphs and programs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <wick/core/config.hpp>
#include <wick/core/shared.hpp>

#if WICK_HUGE_PAGES || WICK_RELEASES_PAGES
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace wick::detail {

/// A cache line, and the widest vector.
inline constexpr std::size_t alignment = 64;

constexpr std::size_t align_up(std::size_t bytes, std::size_t to = alignment) { return (bytes + to - 1) / to * to; }

/// Gives back the whole pages among some bytes on the heap, which lose their contents and can be written again.
inline void release_pages([[maybe_unused]] const void* bytes, [[maybe_unused]] std::size_t size) {
#if WICK_RELEASES_PAGES
  const auto page = static_cast<std::size_t>(::getpagesize());
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(bytes)) % page;
  if (size < skipped + page) return;
  void* const first = const_cast<char*>(static_cast<const char*>(bytes)) + skipped;
  // Or the system would soon make huge pages of them again.
  ::madvise(first, (size - skipped) / page * page, MADV_NOHUGEPAGE);
  ::madvise(first, (size - skipped) / page * page, MADV_DONTNEED);
#endif
}

/// Aligned bytes. Whoever allocates them fills them; once shared, they never change.
class Storage final : public Shared {
 public:
  /// Uninitialised bytes, or a null reference if there is no memory for them.
  static constexpr Ref<Storage> allocate(std::size_t size) {
    if (!WICK_HAS_HEAP) return {};
    if (std::is_constant_evaluated()) return Ref<Storage>{new Storage{new unsigned char[size + 1]{}, size}};
    Ref<Storage> storage{new (std::nothrow) Storage{nullptr, size}};
    if (!storage || !(storage->data_ = allocate_bytes(size))) return {};
    return storage;
  }

  using Release = void (*)(unsigned char* bytes, std::size_t size);

  /// The same with `bytes` from `allocate_bytes`, unless they are null. In the end they go to `release`.
  static Ref<Storage> adopt(unsigned char* bytes, std::size_t size, Release release) {
    if (!bytes && !(bytes = allocate_bytes(size))) return {};
    Ref<Storage> storage{new (std::nothrow) Storage{bytes, size}};
    if (storage) storage->release_ = release;
    else release(bytes, size);
    return storage;
  }

  /// Uninitialised bytes without an owner.
  static unsigned char* allocate_bytes(std::size_t size) {
    void* const bytes = ::operator new(size, alignment_for(size), std::nothrow);
#if WICK_HUGE_PAGES
    // Only whole pages, so that no more becomes resident than was asked for. A system that declines does no harm.
    if (bytes && size >= huge_page) ::madvise(bytes, size / huge_page * huge_page, MADV_HUGEPAGE);
#endif
    return static_cast<unsigned char*>(bytes);
  }
  static void free_bytes(unsigned char* bytes, std::size_t size) { ::operator delete(bytes, alignment_for(size)); }

  /// The same bytes as another object, for what tells tensors apart by their storage.
  Ref<Storage> alias() { return alias(0, size_); }
  /// The same for `size` of the bytes, from `first` on.
  Ref<Storage> alias(std::size_t first, std::size_t size) {
    Ref<Storage> storage{new Storage{data_ + first, size}};
    storage->owner_ = owner_ ? owner_ : Ref<Shared>::share(this);
    return storage;
  }

  constexpr ~Storage() override {
    if (!WICK_HAS_HEAP || owner_) return;
    if (std::is_constant_evaluated()) delete[] data_;
    else (release_ ? release_ : free_bytes)(data_, size_);
  }

  /// True if only one reference leads to these bytes, whose holder may therefore change them.
  bool is_exclusive() const { return is_unique() && !owner_; }

  constexpr unsigned char* data() const { return data_; }
  constexpr std::size_t size() const { return size_; }

 private:
  /// One of these spares 511 page faults, and as many misses of the TLB whenever weights stream through the cache.
  static constexpr std::size_t huge_page = std::size_t{2} << 20;

  /// No system has half of all addresses to give, and a size near their end could wrap when it is aligned.
  static constexpr std::align_val_t alignment_for(std::size_t size) {
    return std::align_val_t{WICK_HUGE_PAGES && size >= huge_page && size <= ~std::size_t{} / 2 ? huge_page : alignment};
  }

  constexpr Storage(unsigned char* data, std::size_t size) : data_{data}, size_{size} {}

  unsigned char* data_;
  std::size_t size_;
  Release release_ = nullptr;
  Ref<Shared> owner_;  ///< Of the bytes, if this is an alias.
};

}  // namespace wick::detail
