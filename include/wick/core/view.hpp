// A borrowed, read-only tensor: what real-time calls take and give.
#pragma once

#include <span>

#include <wick/core/shape.hpp>
#include <wick/core/status.hpp>

namespace wick {
namespace detail {

[[noreturn]] WICK_COLD inline void refuse_span(DType held, DType asked) {
  raise_or_trap(Status::failure("span: the elements are ", held, ", not ", asked, ": check dtype() first").message());
}

}  // namespace detail

/// Row-major elements that somebody else owns. Nothing here allocates.
class View {
 public:
  constexpr View() = default;
  template <Element T>
  constexpr View(const T* data, const Shape& shape) : data_{data}, shape_{shape}, dtype_{dtype_of<T>} {}
  constexpr View(const void* data, DType dtype, const Shape& shape) : data_{data}, shape_{shape}, dtype_{dtype} {}

  constexpr const void* data() const { return data_; }
  constexpr DType dtype() const { return dtype_; }
  constexpr const Shape& shape() const { return shape_; }

  /// The elements, which must be of type `T`: another throws an `Error`, or without exceptions traps.
  template <Element T>
  std::span<const T> span() const {
    if (data_ == nullptr) return {};
    if (dtype_ != dtype_of<T>) detail::refuse_span(dtype_, dtype_of<T>);
    return {static_cast<const T*>(data_), static_cast<std::size_t>(shape_.numel())};
  }

 private:
  const void* data_ = nullptr;
  Shape shape_{0};
  DType dtype_ = DType::f32;
};

}  // namespace wick
