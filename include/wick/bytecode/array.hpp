// The one container of verifying and linking, where running out of memory is a failure and never an exception.
#pragma once

#include <memory>

#include <wick/bytecode/memory.hpp>

namespace wick::detail::bytecode {

/// Room for a number of items that is known beforehand. Items never move.
template <class T>
class Array {
 public:
  Array() = default;
  Array(Array&& other) noexcept : block_{std::move(other.block_)}, size_{std::exchange(other.size_, 0)} {}
  Array& operator=(Array&& other) noexcept {
    if (this == &other) return *this;
    truncate(0);
    block_ = std::move(other.block_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Array() { truncate(0); }

  /// Becomes empty with room for `capacity` items, or returns false.
  [[nodiscard, gnu::cold]] bool reserve(Memory& memory, std::size_t capacity) {
    truncate(0);
    return memory.refill(block_, capacity, sizeof(T), alignof(T));
  }

  /// Becomes `size` default items, or returns false.
  [[nodiscard, gnu::cold]] bool assign(Memory& memory, std::size_t size) {
    if (!reserve(memory, size)) return false;
    for (; size_ < size; ++size_) ::new (end()) T();
    return true;
  }

  /// There must be room.
  T& push(T item) { return *::new (begin() + size_++) T(std::move(item)); }
  void pop() { truncate(size_ - 1); }
  /// Keeps the first `size` items.
  void truncate(std::size_t size) {
    if constexpr (!std::is_trivially_destructible_v<T>) std::destroy(begin() + size, end());
    size_ = size;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return begin()[index]; }
  const T& operator[](std::size_t index) const { return begin()[index]; }
  T& back() { return begin()[size_ - 1]; }
  T* begin() { return reinterpret_cast<T*>(block_.data()); }
  const T* begin() const { return reinterpret_cast<T*>(block_.data()); }
  T* end() { return begin() + size_; }
  const T* end() const { return begin() + size_; }

 private:
  Block block_;
  std::size_t size_ = 0;
};

}  // namespace wick::detail::bytecode
