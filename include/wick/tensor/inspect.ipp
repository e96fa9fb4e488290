#pragma once

#include <algorithm>
#include <cmath>

#include <wick/tensor/format.hpp>

namespace wick {

WICK_DECL bool allclose(detail::Input a, const Tensor& b, double rtol, double atol, detail::Flag equal_nan) {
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

WICK_DECL bool equal(detail::Input a, const Tensor& b) {
  if (a->shape() != b.shape()) return false;
  const Tensor same = eq(a, b);
  return detail::ranges::count(same.span<bool>(), false) == 0;
}

namespace detail {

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

WICK_DECL void print(Text& text, const Tensor& x, int digits) {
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

WICK_DECL std::string render(std::string_view pattern, const Pool<Tensor>& values) {
  PatternReader reader{pattern};
  Text text;
  for (int index = 0; const std::optional<int> digits = reader.next(text); ++index) {
    if (index == values.size()) reader.fail("there are more fields than values");
    print(text, make_tensor(values[index].view()), *digits);
  }
  return std::string{text.view()};
}

}  // namespace detail
}  // namespace wick
