// Arithmetic and maths on scalars and sizes: computed at once on plain numbers, and recorded on symbolic ones.
#pragma once

#include <wick/tensor/promotion.hpp>

namespace wick {
namespace detail {

/// Applies a primitive to scalars of which at least one is symbolic.
constexpr Scalar record(Primitive op, DType dtype, const Scalar& a, const Scalar& b) {
  return scalar_of(bind(op, {}, {tensor_of(a, dtype, {}), tensor_of(b, dtype, {})}), {});
}

constexpr Scalar compute_on_integers(Primitive op, i64 a, i64 b) {
  // Unsigned arithmetic wraps, as the kernels' does.
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  if (op == Op::add || op == Op::sub || op == Op::mul) return op == Op::add ? x + y : op == Op::sub ? x - y : x * y;
  if (b == 0) reject(Symbol{}, {name_of(op)}, "an integer is divided by zero");
  if (b == -1) return op == Op::remainder ? 0 : 0 - x;
  const bool rounds = a % b != 0 && (a < 0) != (b < 0);
  return op == Op::remainder ? a % b + (rounds ? b : 0) : a / b - (rounds ? 1 : 0);
}

constexpr Scalar compute(Primitive op, const Scalar& a, const Scalar& b) {
  const bool is_real = a.dtype() == DType::f64 || b.dtype() == DType::f64;
  if (op == Op::div && !is_real) op = Op::floor_divide;
  if (a.is_symbolic() || b.is_symbolic()) return record(op, is_real ? DType::f64 : DType::i64, a, b);
  const auto compare = [op](auto x, auto y) {
    return op == Op::eq ? x == y : op == Op::ne ? x != y : op == Op::lt ? x < y : x <= y;
  };
  const bool is_comparison = op == Op::eq || op == Op::ne || op == Op::lt || op == Op::le;
  if (!is_real)
    return is_comparison ? compare(a.value<i64>(), b.value<i64>())
                         : compute_on_integers(op, a.value<i64>(), b.value<i64>());
  const double x = a.value();
  const double y = b.value();
  if (is_comparison) return in_float_mode([&] { return compare(x, y); });
  return in_float_mode([&] {
    if (op == Op::remainder) return math::remainder(x, y);
    return op == Op::add ? x + y : op == Op::sub ? x - y : op == Op::mul ? x * y : x / y;
  });
}

}  // namespace detail

// `/` on two integers rounds down, as on sizes.
constexpr Scalar operator+(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::add, a, b); }
constexpr Scalar operator-(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::sub, a, b); }
constexpr Scalar operator*(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::mul, a, b); }
constexpr Scalar operator/(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::div, a, b); }
constexpr Scalar operator%(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::remainder, a, b); }
constexpr Scalar operator==(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::eq, a, b); }
constexpr Scalar operator!=(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::ne, a, b); }
constexpr Scalar operator<(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::lt, a, b); }
constexpr Scalar operator<=(const Scalar& a, const Scalar& b) { return detail::compute(detail::Op::le, a, b); }
constexpr Scalar operator>(const Scalar& a, const Scalar& b) { return b < a; }
constexpr Scalar operator>=(const Scalar& a, const Scalar& b) { return b <= a; }
constexpr Scalar operator-(const Scalar& a) { return a * -1; }

// On a plain number these give a double, in constant evaluation too.
#define WICK_MATH(name)                                                                                       \
  constexpr double name(detail::Arithmetic auto x) { return detail::math::name(static_cast<double>(x)); }     \
  constexpr Scalar name(const Scalar& x) {                                                                    \
    if (!x.is_symbolic()) return name(x.value());                                                             \
    return detail::scalar_of(detail::bind(detail::Op::name, {}, {detail::tensor_of(x, DType::f64, {})}), {}); \
  }
WICK_MATH(sqrt)
WICK_MATH(exp)
WICK_MATH(exp2)
WICK_MATH(log)
WICK_MATH(log2)
WICK_MATH(log10)
WICK_MATH(floor)
WICK_MATH(ceil)
#undef WICK_MATH

constexpr double pow(detail::Arithmetic auto base, detail::Arithmetic auto exponent) {
  return detail::math::pow(static_cast<double>(base), static_cast<double>(exponent));
}
constexpr Scalar pow(const Scalar& base, const Scalar& exponent) {
  if (base.is_symbolic() || exponent.is_symbolic()) return detail::record(detail::Op::pow, DType::f64, base, exponent);
  return pow(base.value(), exponent.value());
}

constexpr Size minimum(const Size& a, const Size& b) { return detail::combine(detail::SizeOperation::minimum, a, b); }
constexpr Size maximum(const Size& a, const Size& b) { return detail::combine(detail::SizeOperation::maximum, a, b); }

}  // namespace wick
