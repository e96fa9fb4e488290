// The one container of verifying and linking, where running out of memory is a failure and never an exception.
#pragma once

#include <memory>
#include <new>
#include <span>

#include <wick/core/status.hpp>

namespace wick::detail::bytecode {

/// Room for a number of items that is known beforehand. Items never move.
template <class T>
class Array {
 public:
  /// Becomes empty with room for `capacity` items, or returns false.
  [[nodiscard, gnu::cold]] bool reserve(std::size_t capacity) {
    items_.reset(new (std::nothrow) T[capacity]());
    size_ = 0;
    return items_ != nullptr;
  }

  /// Becomes `size` default items, or returns false.
  [[nodiscard, gnu::cold]] bool assign(std::size_t size) {
    if (!reserve(size)) return false;
    size_ = size;
    return true;
  }

  /// There must be room.
  T& push(T item) { return items_[size_++] = std::move(item); }
  void pop() { --size_; }
  void truncate(std::size_t size) { size_ = size; }

  /// A heap sort, which takes n log n steps on any input and is a tenth of the code of `std::sort`.
  template <class Less>
  void sort(Less less) {
    for (std::size_t unheaped = size_ / 2, end = size_; end > 1;) {
      if (unheaped > 0) --unheaped;
      else std::swap(items_[0], items_[--end]);
      for (std::size_t parent = unheaped, child = 2 * parent + 1; child < end; parent = child, child = 2 * child + 1) {
        if (child + 1 < end && less(items_[child], items_[child + 1])) ++child;
        if (!less(items_[parent], items_[child])) break;
        std::swap(items_[parent], items_[child]);
      }
    }
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  T* begin() { return items_.get(); }
  const T* begin() const { return items_.get(); }
  T* end() { return begin() + size_; }
  const T* end() const { return begin() + size_; }

 private:
  std::unique_ptr<T[]> items_;
  std::size_t size_ = 0;
};

inline Status out_of_memory(const char* activity) { return Status::failure("out of memory while ", activity); }

}  // namespace wick::detail::bytecode
