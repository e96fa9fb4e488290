// A growable array that is cheap in constant evaluation, where std::vector costs ten times the steps.
#pragma once

#include <string_view>
#include <utility>

#include <wick/core/config.hpp>

namespace wick::detail {

/// `Index` may be an enum, so that the handles of one table cannot index another.
template <class T, class Index = int>
class Pool {
 public:
  constexpr Pool() = default;
  constexpr explicit Pool(int size, const T& value = {}) { resize(size, value); }
  constexpr Pool(const Pool& other) { append(other.items_, other.size_); }
  constexpr Pool(Pool&& other) noexcept { swap(other); }
  constexpr Pool& operator=(Pool other) noexcept {
    swap(other);
    return *this;
  }
  [[gnu::noinline]] constexpr ~Pool() { delete[] items_; }

  constexpr int size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T& operator[](Index index) { return items_[static_cast<int>(index)]; }
  constexpr const T& operator[](Index index) const { return items_[static_cast<int>(index)]; }
  constexpr T& back() { return items_[size_ - 1]; }
  constexpr const T& back() const { return items_[size_ - 1]; }
  constexpr T* data() { return items_; }
  constexpr const T* data() const { return items_; }
  constexpr T* begin() { return items_; }
  constexpr const T* begin() const { return items_; }
  constexpr T* end() { return size_ == 0 ? items_ : items_ + size_; }
  constexpr const T* end() const { return size_ == 0 ? items_ : items_ + size_; }

  /// Appends `value` and returns its index.
  constexpr Index push(T value) {
    if (size_ == capacity_) reserve(size_ == 0 ? 4 : 2 * size_);
    items_[size_] = static_cast<T&&>(value);
    return static_cast<Index>(size_++);
  }
  constexpr T pop() { return static_cast<T&&>(items_[--size_]); }

  /// Appends `count` items that lie outside this pool, and returns the index of the first.
  WICK_SMALL constexpr int append(const T* items, int count) {
    const int first = size_;
    if (size_ + count > capacity_) reserve(2 * size_ + count);
    for (int i = 0; i < count; ++i) items_[size_++] = items[i];
    return first;
  }

  constexpr void resize(int size, const T& value = {}) {
    if (size > capacity_) reserve(size > 2 * size_ ? size : 2 * size_);
    while (size_ < size) items_[size_++] = value;
    size_ = size;
  }

  WICK_SMALL constexpr void reserve(int capacity) {
    if (capacity <= capacity_) return;
    T* larger = new T[static_cast<unsigned>(capacity)]{};
    for (int i = 0; i < size_; ++i) larger[i] = static_cast<T&&>(items_[i]);
    delete[] items_;
    items_ = larger;
    capacity_ = capacity;
  }

  friend constexpr bool operator==(const Pool& a, const Pool& b) {
    if (a.size_ != b.size_) return false;
    for (int i = 0; i < a.size_; ++i)
      if (!(a.items_[i] == b.items_[i])) return false;
    return true;
  }

 private:
  constexpr void swap(Pool& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* items_ = nullptr;
  int size_ = 0;
  int capacity_ = 0;
};

/// The items of any range, each converted to `T`.
template <class T, class Range>
constexpr Pool<T> pool_of(const Range& items) {
  Pool<T> pool;
  for (const auto& item : items) pool.push(static_cast<T>(item));
  return pool;
}

/// A run of items in a pool.
struct Extent {
  int first = 0;
  int count = 0;
};

constexpr Extent store_text(Pool<char>& characters, std::string_view text) {
  const auto count = static_cast<int>(text.size());
  return {characters.append(text.data(), count), count};
}

constexpr std::string_view stored_text(const Pool<char>& characters, Extent extent) {
  if (extent.count == 0) return {};
  return {characters.begin() + extent.first, static_cast<std::size_t>(extent.count)};
}

}  // namespace wick::detail
