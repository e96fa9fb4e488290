// A borrowed, read-only tensor: what real-time calls take and give.
#pragma once

#include <span>

#include <wick/core/shape.hpp>

namespace wick {

/// Row-major elements that somebody else owns. Nothing here allocates or throws.
class View {
 public:
  constexpr View() = default;
  template <Element T>
  constexpr View(const T* data, const Shape& shape) : data_{data}, shape_{shape}, dtype_{dtype_of<T>} {}
  constexpr View(const void* data, DType dtype, const Shape& shape) : data_{data}, shape_{shape}, dtype_{dtype} {}

  constexpr const void* data() const { return data_; }
  constexpr DType dtype() const { return dtype_; }
  constexpr const Shape& shape() const { return shape_; }

  /// The elements, or an empty span if they are not of type `T`.
  template <Element T>
  std::span<const T> span() const {
    if (dtype_ != dtype_of<T> || data_ == nullptr) return {};
    return {static_cast<const T*>(data_), static_cast<std::size_t>(shape_.numel())};
  }

 private:
  const void* data_ = nullptr;
  Shape shape_{0};
  DType dtype_ = DType::f32;
};

}  // namespace wick
