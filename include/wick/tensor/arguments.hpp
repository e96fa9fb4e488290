// The parameter types of operator functions. Callers never name them: they convert from what a caller would write.
#pragma once

#include <optional>

#include <wick/tensor/scalar.hpp>

namespace wick::detail {

/// A tensor, and the line that passed it. An overloaded operator cannot have a default argument, but a conversion of
/// its operand can.
struct Input {
  const Tensor& tensor;
  Location where;

  constexpr Input(const Tensor& value, Location place = here()) : tensor{value}, where{place} {}
  constexpr const Tensor* operator->() const { return &tensor; }
  constexpr const Tensor& operator*() const { return tensor; }
};

/// A tensor, an optional of one, or `std::nullopt`.
struct OptionalInput {
  const Tensor* tensor = nullptr;
  bool is_given = false;  // g++'s sanitizers cannot compare an address with null in constant evaluation.

  constexpr OptionalInput() = default;
  constexpr OptionalInput(std::nullopt_t) {}
  constexpr OptionalInput(const Tensor& value) : tensor{&value}, is_given{true} {}
  template <class T>
  constexpr OptionalInput(const std::optional<T>& value) : tensor{value ? &*value : nullptr}, is_given{value} {}

  constexpr explicit operator bool() const { return is_given; }
  constexpr const Tensor* operator->() const { return tensor; }
  constexpr const Tensor& operator*() const { return *tensor; }
};

/// A tensor or a scalar.
struct Operand {
  const Tensor* tensor = nullptr;
  bool is_tensor = false;
  Scalar scalar;

  constexpr Operand(const Tensor& value) : tensor{&value}, is_tensor{true} {}
  constexpr Operand(const Input& value) : Operand{value.tensor} {}
  template <std::convertible_to<Scalar> T>
  constexpr Operand(const T& value) : scalar(value) {}
};

/// Dimensions to work on: `-1`, `{2, 3}`, or all of them with `{}` or `std::nullopt`.
struct Dims : Sizes {
  using Sizes::Sizes;
  constexpr Dims(std::nullopt_t) : is_none{true} {}

  bool is_none = false;  ///< For `squeeze`, to which an empty list means no dimension.
};

}  // namespace wick::detail
