// Scalars: bools, integers and reals that may be known only when the program runs.
#pragma once

#include <bit>
#include <cstring>

#include <wick/platform/float_mode.hpp>
#include <wick/tensor/size.hpp>

namespace wick {

namespace detail {

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

/// A plain bool, integer or real.
struct Number {
  DType dtype = DType::i64;  ///< `boolean`, `i64` or `f64`.
  i64 bits = 0;

  constexpr Number() = default;
  constexpr Number(bool flag) : dtype{DType::boolean}, bits{flag} {}
  constexpr Number(std::integral auto integer) : bits{static_cast<i64>(integer)} {}
  constexpr Number(const std::floating_point auto& real)
      : dtype{DType::f64}, bits{std::bit_cast<i64>(static_cast<double>(real))} {}

  /// As a cast would give it, but a real that no integer can hold becomes the lowest one.
  template <Arithmetic T>
  constexpr T as() const {
    if (dtype != DType::f64 && std::is_integral_v<T>) return static_cast<T>(bits);
    if constexpr (std::is_same_v<T, double>)
      if (dtype == DType::f64) return std::bit_cast<double>(bits);
    return in_float_mode([this]() -> T {
      if (dtype != DType::f64) return static_cast<T>(bits);
      const auto real = std::bit_cast<double>(bits);
      if constexpr (std::is_floating_point_v<T>) return static_cast<T>(real);
      else if constexpr (std::is_same_v<T, bool>) return real != 0;
      else
        return static_cast<T>(real > -0x1p63 && real < 0x1p63 ? static_cast<i64>(real)
                                                              : std::numeric_limits<i64>::min());
    });
  }

  /// False if `T` is an integer type in which the number, without its fraction, would wrap around.
  template <Arithmetic T>
  constexpr bool fits() const {
    if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
      return true;
    } else {
      const auto whole = as<i64>();
      if (dtype == DType::f64 && whole == std::numeric_limits<i64>::min()) return false;
      return static_cast<i64>(static_cast<T>(whole)) == whole && (std::is_signed_v<T> || whole >= 0);
    }
  }

  /// The word of an `AttributeKind::element` for a result of type `result`.
  constexpr i64 element(DType result) const {
    return is_floating(result) ? std::bit_cast<i64>(as<double>()) : result == DType::boolean ? as<bool>() : as<i64>();
  }

  /// The inverse of `element`.
  static constexpr Number from_element(i64 word, DType result) {
    return is_floating(result) ? Number{std::bit_cast<double>(word)} : Number{word};
  }

  /// The element at `data`.
  static Number read(const void* data, DType element) {
    return with_element(element, [data]<class T>(T value) {
      std::memcpy(&value, data, sizeof value);
      return Number{value};
    });
  }

  friend constexpr Text& operator<<(Text& text, const Number& number) {
    return number.dtype == DType::f64   ? text << number.as<double>()
           : number.dtype == DType::i64 ? text << number.bits
                                        : text << number.as<bool>();
  }
  friend constexpr bool operator==(const Number&, const Number&) = default;
};

/// The type of scalar that holds an element of type `dtype`.
constexpr DType scalar_dtype(DType dtype) {
  return dtype == DType::boolean ? dtype : is_integer(dtype) ? DType::i64 : DType::f64;
}

}  // namespace detail

/// What a Python number is to PyTorch: in `x * scalar` the tensor decides the precision. While tracing, a scalar is
/// symbolic if it comes from an `Attribute` or a symbolic `Size`, and arithmetic on it is recorded.
class Scalar {
 public:
  constexpr Scalar() = default;
  constexpr Scalar(std::integral auto plain) : number_{plain} {}
  constexpr Scalar(const std::floating_point auto& plain) : number_{plain} {}
  constexpr Scalar(const detail::Number& plain) : number_{plain} {}
  constexpr Scalar(const Size& size) : number_{word_of(size)}, symbol_{symbol_of(size)} {}
  /// For the tracer: a value of the graph that has no dimensions and the type `boolean`, `i64` or `f64`.
  constexpr Scalar(DType dtype, detail::Symbol symbol) : symbol_{std::move(symbol)} { number_.dtype = dtype; }

  constexpr bool is_symbolic() const { return static_cast<bool>(symbol_.link); }
  /// `boolean`, `i64` or `f64`.
  constexpr DType dtype() const { return number_.dtype; }

  /// The number. If the scalar is symbolic, that is a guard under `jit` and otherwise an error.
  template <detail::Arithmetic T = double>
  constexpr T value(detail::Location where = detail::here()) const {
    if (!symbol_.link) return number_.as<T>();
    if (detail::ValueReader* reader = detail::handler_of(*symbol_.link, {"", where}).reader)
      return reader->read(symbol_, detail::Number{T{}}.dtype, where).template as<T>();
    detail::reject(
        symbol_, {"", where},
        "a symbolic scalar is used as a C++ value; compute with the Scalar itself, or branch with wick::cond");
    return T{};
  }
  constexpr explicit operator bool() const { return value<bool>({}); }

  // The library's own access.
  friend constexpr const detail::Number& number_of(const Scalar& scalar) { return scalar.number_; }
  friend constexpr const detail::Symbol& symbol_of(const Scalar& scalar) { return scalar.symbol_; }

 private:
  detail::Number number_;
  detail::Symbol symbol_;
};

}  // namespace wick
