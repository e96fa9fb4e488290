// Logic, operators on bits, and tests for special values. They broadcast and promote as arithmetic does.
#pragma once

#include <wick/tensor/functions/pointwise.hpp>
#include <wick/tensor/queries.hpp>

namespace wick {

// `bitwise_*` take bools and integers. `logical_*` take any type, where all but zero is true, and give bools.
#define WICK_LOGIC(bitwise, logical, symbol)                                                            \
  constexpr Tensor bitwise(detail::Input a, const detail::Operand& b) {                                 \
    return detail::bind_promoted(detail::Op::bitwise, a.where, a, b);                                   \
  }                                                                                                     \
  constexpr Tensor bitwise(const Scalar& a, detail::Input b) { return bitwise(b, a); }                  \
  constexpr Tensor logical(detail::Input a, const Tensor& b) {                                          \
    const detail::Composite composite{#logical, a};                                                     \
    return detail::bind_as(DType::boolean, detail::Op::bitwise, a.where, a, b);                         \
  }                                                                                                     \
  constexpr Tensor operator symbol(detail::Input a, const detail::Operand& b) { return bitwise(a, b); } \
  constexpr Tensor operator symbol(const Scalar& a, detail::Input b) { return bitwise(a, b); }          \
  constexpr Tensor& operator symbol##=(Tensor & a, const detail::Operand & b) { return a = bitwise(a, b); }
WICK_LOGIC(bitwise_and, logical_and, &)
WICK_LOGIC(bitwise_or, logical_or, |)
WICK_LOGIC(bitwise_xor, logical_xor, ^)
#undef WICK_LOGIC

constexpr Tensor bitwise_not(detail::Input x) {
  const detail::Composite composite{"bitwise_not", x};
  return detail::bind_as(x->dtype(), detail::Op::bitwise_xor, x.where, x, -1);
}
constexpr Tensor logical_not(detail::Input x) {
  const detail::Composite composite{"logical_not", x};
  return eq(x, false);
}
constexpr Tensor operator~(detail::Input x) { return bitwise_not(x); }
/// It takes a plain reference, so as to be preferred to the conversion to `bool`.
constexpr Tensor operator!(const Tensor& x) { return logical_not({x, {}}); }

constexpr Tensor isnan(detail::Input x) {
  const detail::Composite composite{"isnan", x};
  return ne(x, x);
}
constexpr Tensor isinf(detail::Input x) {
  const detail::Composite composite{"isinf", x};
  if (!detail::is_floating(x->dtype())) return ne(x, x);
  return abs(x) == detail::math::infinity;
}
constexpr Tensor isfinite(detail::Input x) {
  const detail::Composite composite{"isfinite", x};
  if (!detail::is_floating(x->dtype())) return eq(x, x);
  return abs(x) < detail::math::infinity;
}

/// Replaces NaN, by default with zero, and the infinities, by default with the extremes of the element type.
constexpr Tensor nan_to_num(detail::Input x, std::optional<double> nan = {}, std::optional<double> posinf = {},
                            std::optional<double> neginf = {}) {
  if (!issubdtype(x->dtype(), detail::DTypeKind::floating)) return *x;
  const detail::Composite composite{"nan_to_num", x};
  const double largest = finfo(x->dtype()).max;
  return detail::bind(detail::Op::nan_to_num, x.where, {x},
                      {nan.value_or(0), posinf.value_or(largest), neginf.value_or(-largest)});
}

}  // namespace wick
