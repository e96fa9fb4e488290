// What `span` gives for a temporary tensor, which would be gone before a `std::span` of it was read.
#pragma once

#include <span>

#include <wick/core/shared.hpp>

namespace wick::detail {

/// A read-only range that shares its elements' ownership. Whatever would borrow from a temporary one is deleted.
template <class T>
class OwningSpan {
  /// Not a pointer, or the range would be contiguous, and `std::span`'s own constructor would borrow from it.
  using Iterator = std::reverse_iterator<typename std::span<const T>::reverse_iterator>;

 public:
  OwningSpan(std::span<const T> elements, const Ref<Shared>& owner) : elements_{elements}, owner_{owner} {}

  Iterator begin() const { return Iterator{elements_.rend()}; }
  Iterator end() const { return Iterator{elements_.rbegin()}; }
  std::size_t size() const { return elements_.size(); }
  bool empty() const { return elements_.empty(); }
  T operator[](std::size_t index) const { return elements_[index]; }
  T front() const { return elements_.front(); }
  T back() const { return elements_.back(); }

  const T* data() const& { return elements_.data(); }
  const T* data() const&& = delete;  // The pointer would outlive a temporary tensor: give the tensor a name first.
  operator std::span<const T>() const& { return elements_; }
  operator std::span<const T>() const&& = delete;  // It would outlive a temporary tensor: give the tensor a name first.

 private:
  std::span<const T> elements_;
  Ref<Shared> owner_;
};

}  // namespace wick::detail
