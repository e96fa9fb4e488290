// Looking at real tensors from C++: comparing and printing them.
#pragma once

#include <cmath>
#include <iosfwd>

#include <wick/tensor/functions/pointwise.hpp>

namespace wick {

/// True if every `|a - b| <= atol + rtol * |b|`, after broadcasting.
inline bool allclose(detail::Input a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8,
                     detail::Flag equal_nan = false) {
  const detail::Composite composite{"allclose", a};
  const detail::FloatMode mode;
  if (rtol < 0 || atol < 0) detail::reject(*a, {}, "the tolerances cannot be negative: ", rtol, " and ", atol);
  // A double cannot tell large integers apart.
  const bool are_integers = detail::is_integer(a->dtype()) && detail::is_integer(b.dtype());
  const DType dtype = are_integers ? DType::i64 : DType::f64;
  const Tensor first = to(a, dtype);
  const Tensor second = b.to(dtype);
  const Tensor grid = eq(first, second);
  const Tensor left = where(grid, first, first);
  const Tensor right = where(grid, second, second);
  if (are_integers)
    return detail::ranges::equal(
        left.span<detail::i64>(), right.span<detail::i64>(), [&](detail::i64 x, detail::i64 y) {
          const auto distance = static_cast<std::uint64_t>(std::max(x, y)) - static_cast<std::uint64_t>(std::min(x, y));
          return distance == 0 || static_cast<double>(distance) <= atol + rtol * std::abs(static_cast<double>(y));
        });
  return detail::ranges::equal(left.span<double>(), right.span<double>(), [&](const double& x, const double& y) {
    using namespace detail::math;
    if (is_finite(x) && is_finite(y)) return x == y || std::abs(x - y) <= atol + rtol * std::abs(y);
    if (is_nan(x) || is_nan(y)) return equal_nan && is_nan(x) && is_nan(y);
    return std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y);
  });
}

/// True if the shapes and all elements are equal.
inline bool equal(detail::Input a, const Tensor& b) {
  if (a->shape() != b.shape()) return false;
  const Tensor same = eq(a, b);
  return detail::ranges::all_of(same.span<bool>(), std::identity{});
}

namespace detail {

/// `jit` must do what an eager call does, so there a stream may not be shown a symbolic value.
inline void refuse_stream_under_jit(bool is_symbolic) {
  if (is_symbolic && context.tracer && context.tracer->reader)
    raise_at({}, "a symbolic value is written to a stream; use wick::print");
}

/// How many significant digits a real is shown with.
constexpr int usual_digits(DType dtype) { return dtype == DType::f32 ? 6 : 9; }

inline void print_elements(Text& text, const View& view, int dim, i64 first, bool abridged, int digits) {
  const Shape& shape = view.shape();
  if (dim == shape.rank) {
    const auto* bytes = static_cast<const unsigned char*>(view.data());
    const Number element = Number::read(bytes + static_cast<std::size_t>(first) * size_of(view.dtype()), view.dtype());
    if (element.dtype == DType::f64) text.real(element.as<double>(), digits != 0 ? digits : usual_digits(view.dtype()));
    else text << element;
    return;
  }
  constexpr i64 edge = 3;
  const std::string separator =
      dim + 1 == shape.rank ? ", " : ",\n" + std::string(static_cast<std::size_t>(dim) + 1, ' ');
  text << '[';
  for (i64 index = 0; index < shape[dim]; ++index) {
    if (index > 0) text << separator;
    if (abridged && index == edge && shape[dim] > 2 * edge) {
      text << "..." << separator;
      index = shape[dim] - edge;
    }
    print_elements(text, view, dim + 1, first + index * shape.numel(dim + 1, shape.rank), abridged, digits);
  }
  text << ']';
}

inline void print(Text& text, const Tensor& x, int digits = 0) {
  const FloatMode mode;
  const Content& content = content_of(x);
  if (content.kind == Content::Kind::undefined) {
    text << "<undefined>";
  } else if (content.kind == Content::Kind::unloaded) {
    text << "<unloaded " << content.type << '>';
  } else if (content.kind == Content::Kind::filled) {
    print(text, Tensor{with_elements(content)}, digits);
  } else if (content.kind != Content::Kind::real) {
    text << "<symbolic " << x.dtype() << '[';
    for (int dim = 0; dim < x.dim(); ++dim) {
      const i64 size = raw_shape(x)[dim];
      size < 0 ? text.write(dim ? ", " : "", '?') : text.write(dim ? ", " : "", size);
    }
    text << "]>";
  } else if (is_storage_only(x.dtype())) {
    print(text, x.to(DType::f32), digits);
  } else {
    const View view{content.storage().data(), x.dtype(), raw_shape(x)};
    print_elements(text, view, 0, 0, view.shape().numel() > 1000 || view.shape().numel() == 0, digits);
  }
}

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
                              : stream << detail::Text{}.write(detail::number_of(Scalar{scalar})).view();
}

}  // namespace wick
