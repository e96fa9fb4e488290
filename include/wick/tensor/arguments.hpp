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

  constexpr bool is_plain_number() const { return !is_tensor && !scalar.is_symbolic(); }
};

/// The scalar on the left of an operator. C++ also tries `a == b` as `b == a`, and would prefer that for `x == scalar`
/// if this were a plain `Scalar`, which needs no conversion.
struct LeftScalar {
  Scalar scalar;

  template <std::convertible_to<Scalar> T>
  constexpr LeftScalar(const T& value) : scalar(value) {}
};

/// The first of several sizes that are passed one by one, and the line that passed it.
struct FirstSize {
  Size size;
  Location where;

  template <SizeItem T>
  constexpr FirstSize(const T& value, Location place = here()) : size(value), where{place} {}
};

/// `true` or `false`. A number is refused, since in `x.mean(2, 3)` it was meant as something else.
struct Flag {
  bool is_set = false;

  constexpr Flag() = default;
  template <std::convertible_to<bool> T>
    requires(std::same_as<T, bool> || std::is_class_v<T>)
  constexpr Flag(const T& value) : is_set{static_cast<bool>(value)} {}
  template <Arithmetic T>
    requires(!std::same_as<T, bool>)
  Flag(T) = delete;  // This argument is true or false. Several dimensions go in braces: x.mean({2, 3}).

  constexpr operator bool() const { return is_set; }
};

/// Dimensions to work on: `-1`, `{2, 3}`, or all of them with `{}` or `std::nullopt`.
struct Dims : Sizes {
  using Sizes::Sizes;
  constexpr Dims(std::nullopt_t) : is_none{true} {}

  bool is_none = false;  ///< For `squeeze`, to which an empty list means no dimension.
};

}  // namespace wick::detail
