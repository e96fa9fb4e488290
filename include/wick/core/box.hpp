// An optional value on the heap, for wick's own use in place of `std::unique_ptr` and `std::optional`. span.hpp says
// why.
#pragma once

#include <utility>

#include <wick/core/config.hpp>

namespace wick::detail {

/// A copy of a box holds a copy of the value.
template <class T>
class Box {
 public:
  Box() = default;
  explicit Box(const T& value) : cell_{new Cell{value}} {}
  explicit Box(T&& value) : cell_{new Cell{static_cast<T&&>(value)}} {}
  Box(const Box& other) : cell_{other ? new Cell{*other} : nullptr} {}
  Box(Box&& other) noexcept : cell_{other.cell_} { other.cell_ = nullptr; }
  Box& operator=(Box other) noexcept {
    std::swap(cell_, other.cell_);
    return *this;
  }
  ~Box() { delete cell_; }

  T* operator->() const { return &cell_->value; }
  T& operator*() const { return cell_->value; }
  explicit operator bool() const { return cell_ != nullptr; }

 private:
  /// Deleting a `T` directly would draw a warning if it has virtual functions but no virtual destructor.
  struct Cell {
    T value;
  };

  Cell* cell_ = nullptr;
};

}  // namespace wick::detail
