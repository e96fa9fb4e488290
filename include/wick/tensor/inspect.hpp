// Looking at real tensors from C++: comparing and printing them.
#pragma once

#include <iosfwd>

#include <wick/tensor/functions/pointwise.hpp>

namespace wick {

/// True if every `|a - b| <= atol + rtol * |b|`, after broadcasting.
WICK_DECL bool allclose(detail::Input a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8,
                        detail::Flag equal_nan = false);

/// True if the shapes and all elements are equal.
WICK_DECL bool equal(detail::Input a, const Tensor& b);

namespace detail {

/// `jit` must do what an eager call does, so there a stream may not be shown a symbolic value.
inline void refuse_stream_under_jit(bool is_symbolic) {
  if (is_symbolic && context.tracer && context.tracer->reader)
    raise_at({}, "a symbolic value is written to a stream; use wick::print");
}

/// How many significant digits a real is shown with.
constexpr int usual_digits(DType dtype) { return dtype == DType::f32 ? 6 : 9; }

WICK_DECL void print(Text& text, const Tensor& x, int digits = 0);

}  // namespace detail

/// Prints the elements in nested brackets, leaving out the middle of a large tensor.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Tensor& x) {
  detail::refuse_stream_under_jit(detail::content_of(x).is_traced());
  detail::Text text;
  detail::print(text, x);
  return stream << text.view();
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Shape& shape) {
  return stream << detail::Text{}.write(shape).view();
}

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, DType dtype) {
  return stream << detail::name_of(dtype);
}

template <class Traits, class T>
  requires std::same_as<T, Size> || std::same_as<T, Scalar>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const T& scalar) {
  detail::refuse_stream_under_jit(scalar.is_symbolic());
  return scalar.is_symbolic() ? stream << "<symbolic>"
                              : stream << detail::Text{}.write(number_of(Scalar{scalar})).view();
}

}  // namespace wick
