// Arithmetic and maths on scalars and sizes: computed at once on plain numbers, and recorded on symbolic ones.
#pragma once

#include <cmath>

#include <wick/platform/libm.hpp>
#include <wick/tensor/promotion.hpp>

namespace wick {
namespace detail {

/// Applies a primitive to scalars of which at least one is symbolic.
constexpr Scalar record(Primitive op, DType dtype, const Scalar& a, const Scalar& b) {
  return scalar_of(bind(op, {}, {tensor_of(a, dtype, {}), tensor_of(b, dtype, {})}), {});
}

constexpr Scalar record(Primitive op, DType dtype, const Scalar& x) {
  return scalar_of(bind(op, {}, {tensor_of(x, dtype, {})}), {});
}

/// The type in which two scalars are computed with.
constexpr DType arithmetic_dtype(const Scalar& a, const Scalar& b = {}) {
  return a.dtype() == DType::f64 || b.dtype() == DType::f64 ? DType::f64 : DType::i64;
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
  const bool is_real = arithmetic_dtype(a, b) == DType::f64;
  if (op == Op::div && !is_real) op = Op::floor_divide;
  if (a.is_symbolic() || b.is_symbolic()) return record(op, arithmetic_dtype(a, b), a, b);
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

/// `Op::minimum` or `Op::maximum`. As in the kernels, NaN on either side gives NaN.
constexpr Scalar extreme(Primitive op, const Scalar& a, const Scalar& b) {
  const DType dtype = arithmetic_dtype(a, b);
  if (a.is_symbolic() || b.is_symbolic()) return record(op, dtype, a, b);
  const auto is_second = (op == Op::minimum ? compute(Op::lt, b, a) : compute(Op::lt, a, b)).value<bool>();
  if (dtype == DType::i64) return (is_second ? b : a).value<i64>();
  return (is_second || math::is_nan(b.value()) ? b : a).value();
}

// Not constexpr, so that the compiler's error shows the name.
inline void in_constant_evaluation_this_function_needs_a_symbolic_scalar() {}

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
#define WICK_MATH(name)                                                                                   \
  constexpr double name(detail::Arithmetic auto x) { return detail::math::name(static_cast<double>(x)); } \
  constexpr Scalar name(const Scalar& x) {                                                                \
    if (!x.is_symbolic()) return name(x.value());                                                         \
    return detail::record(detail::Op::name, DType::f64, x);                                               \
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

// On a plain scalar these are the C library's, which constant evaluation cannot call.
#define WICK_LIBRARY_MATH(name)                                                                               \
  constexpr Scalar name(const Scalar& x) {                                                                    \
    if (x.is_symbolic()) return detail::record(detail::Op::name, DType::f64, x);                              \
    if (std::is_constant_evaluated()) detail::in_constant_evaluation_this_function_needs_a_symbolic_scalar(); \
    return detail::in_float_mode([real = x.value()] { return detail::libm::name(real); });                    \
  }
WICK_LIBRARY_MATH(expm1)
WICK_LIBRARY_MATH(log1p)
WICK_LIBRARY_MATH(sin)
WICK_LIBRARY_MATH(cos)
WICK_LIBRARY_MATH(tan)
WICK_LIBRARY_MATH(asin)
WICK_LIBRARY_MATH(acos)
WICK_LIBRARY_MATH(atan)
WICK_LIBRARY_MATH(sinh)
WICK_LIBRARY_MATH(cosh)
WICK_LIBRARY_MATH(tanh)
WICK_LIBRARY_MATH(erf)
#undef WICK_LIBRARY_MATH

constexpr Scalar trunc(const Scalar& x) {
  if (x.is_symbolic()) return detail::record(detail::Op::trunc, DType::f64, x);
  return x < 0 ? ceil(x) : floor(x);
}
/// A half goes to the even neighbour.
constexpr Scalar round(const Scalar& x) {
  if (x.is_symbolic()) return detail::record(detail::Op::round, DType::f64, x);
  if (x < 0) return -round(x * -1.0);
  const Scalar below = floor(x);
  return x - below > 0.5 || (x - below == 0.5 && below % 2 == 1) ? below + 1 : below;
}

// These give an integer if all their operands are integers.
constexpr Scalar abs(const Scalar& x) {
  if (x.is_symbolic()) return detail::record(detail::Op::abs, detail::arithmetic_dtype(x), x);
  return x < 0 ? -x : x + 0;  // The sum turns -0.0 into 0.0.
}
constexpr Scalar min(const Scalar& a, const Scalar& b) { return detail::extreme(detail::Op::minimum, a, b); }
constexpr Scalar max(const Scalar& a, const Scalar& b) { return detail::extreme(detail::Op::maximum, a, b); }
constexpr Scalar clamp(const Scalar& x, const Scalar& low, const Scalar& high) { return min(max(x, low), high); }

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
