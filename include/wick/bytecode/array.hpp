// The one container of verifying and linking, where running out of memory is a failure and never an exception.
#pragma once

#include <cstring>

#include <wick/bytecode/memory.hpp>
#include <wick/core/ranges.hpp>

namespace wick::detail::bytecode {

/// The part of an array that needs no type, so that one function allocates for them all.
class UntypedArray {
 public:
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// Keeps the first `size` items.
  void truncate(std::size_t size) { size_ = size; }
  void pop() { --size_; }

 protected:
  struct Request {
    std::uint16_t item_size;
    Lifetime lifetime;
    bool is_filled;  ///< With zeros. Otherwise the array is empty.
  };

  WICK_SMALL bool allocate(Memory& memory, std::size_t count, Request request) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, request.item_size, &bytes)) return false;
    data_ = memory.take(bytes, alignof(std::int64_t), request.lifetime);
    size_ = data_ && request.is_filled ? count : 0;
    if (size_ != 0) std::memset(data_, 0, bytes);
    return data_ != nullptr;
  }

  void* data_;
  std::size_t size_;
};

/// Room for a number of items that is known beforehand. Items never move, and the array does not destroy them.
/// Like an `int`, it has no value until it is given one, by `{}`, `reserve` or `assign`.
template <class T, Lifetime Life = Lifetime::scratch>
class Array : public UntypedArray {
 public:
  /// Becomes empty with room for `capacity` items, or returns false.
  [[nodiscard]] bool reserve(Memory& memory, std::size_t capacity) {
    return allocate(memory, capacity, {sizeof(T), Life, false});
  }
  /// Becomes `size` items whose bytes are all zero, or returns false.
  [[nodiscard]] bool assign(Memory& memory, std::size_t size) {
    return allocate(memory, size, {sizeof(T), Life, true});
  }

  /// There must be room.
  T& push(const T& item) { return *::new (data() + size_++) T(item); }
  T& push() { return *::new (data() + size_++) T(); }

  T* data() { return static_cast<T*>(data_); }
  const T* data() const { return static_cast<const T*>(data_); }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }
  T& back() { return data()[size_ - 1]; }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
};

/// An array that a program keeps.
template <class T>
using Lasting = Array<T, Lifetime::lasting>;

/// One sort serves the verifier and the linker.
WICK_SMALL inline void sort_indices(Span<std::uint32_t> indices, const void* closure,
                                    bool (*less)(const void*, std::uint32_t, std::uint32_t)) {
  ranges::sort(indices, [&](std::uint32_t a, std::uint32_t b) { return less(closure, a, b); });
}

}  // namespace wick::detail::bytecode
