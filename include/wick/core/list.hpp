// `std::vector` for wick's own use at run time. span.hpp says why.
#pragma once

#include <new>
#include <utility>

#include <wick/core/ranges.hpp>
#include <wick/core/span.hpp>

namespace wick::detail {

/// Moving an item must not throw.
template <class T>
class List {
 public:
  using value_type = T;

  List() = default;
  // Each of these delegates, so that the destructor runs if a copy throws.
  explicit List(std::size_t size) : List() { resize(size); }
  List(std::size_t size, const T& value) : List() { resize(size, value); }
  List(std::initializer_list<T> items) : List() { append(items); }
  template <class Iterator>
    requires(!std::is_integral_v<Iterator>)
  List(Iterator first, Iterator last) : List() {
    for (; first != last; ++first) emplace_back(*first);
  }
  List(const List& other) : List() { append(other); }
  List(List&& other) noexcept { swap(other); }
  List& operator=(List other) noexcept {
    swap(other);
    return *this;
  }
  [[gnu::noinline]] ~List() {
    truncate(0);
    ::operator delete(items_);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_; }
  const T* data() const { return items_; }
  T* begin() { return items_; }
  const T* begin() const { return items_; }
  T* end() { return items_ + size_; }
  const T* end() const { return items_ + size_; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  /// By value, so that the item may be one of this list's.
  [[gnu::noinline]] T& push_back(T item) {
    if (size_ == capacity_) reserve(2 * size_ + 4);
    T* const added = ::new (static_cast<void*>(items_ + size_)) T(static_cast<T&&>(item));
    ++size_;
    return *added;
  }
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    return push_back(T(static_cast<Arguments&&>(arguments)...));
  }
  /// `items` lie outside this list.
  template <class Items>
  void append(const Items& items) {
    for (const auto& item : items) push_back(item);
  }

  void pop_back() { truncate(size_ - 1); }
  void clear() { truncate(0); }
  /// Drops the items after the first `size`, if there are any.
  void truncate(std::size_t size) {
    while (size_ > size) items_[--size_].~T();
  }
  void resize(std::size_t size) {
    truncate(size);
    while (size_ < size) push_back(T());
  }
  void resize(std::size_t size, const T& value) {
    truncate(size);
    while (size_ < size) push_back(value);
  }
  template <class Predicate>
  void erase_if(Predicate is_unwanted) {
    std::size_t kept = 0;
    for (T& item : *this)
      if (!is_unwanted(item) && &items_[kept++] != &item) items_[kept - 1] = static_cast<T&&>(item);
    truncate(kept);
  }

  void reserve(std::size_t capacity) {
    static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    if (capacity <= capacity_) return;
    auto* const larger = static_cast<T*>(::operator new(capacity * sizeof(T)));
    for (std::size_t index = 0; index < size_; ++index) {
      ::new (static_cast<void*>(larger + index)) T(static_cast<T&&>(items_[index]));
      items_[index].~T();
    }
    ::operator delete(items_);
    items_ = larger;
    capacity_ = capacity;
  }

  bool operator==(const List& other) const { return ranges::equal(*this, other); }

 private:
  void swap(List& other) noexcept {
    T* const items = items_;
    items_ = other.items_;
    other.items_ = items;
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace wick::detail
