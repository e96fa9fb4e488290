// Keeping elements between bounds.
#pragma once

#include <wick/tensor/pointwise.hpp>
#include <wick/tensor/shape.hpp>

namespace wick {
namespace detail {

/// Of two operands, one whose element type is the one that they promote to. It extends `result_type` to three.
constexpr const Operand& dominant(const Operand& a, const Operand& b) {
  const auto standing = [](const Operand& x) {
    const DType dtype = x.is_tensor ? x.tensor->dtype() : default_dtype(x.scalar);
    return std::array{category(dtype),
                      !x.is_tensor           ? 0
                      : x.tensor->dim() == 0 ? 1
                                             : 2,
                      static_cast<int>(size_of(dtype))};
  };
  if (standing(a) < standing(b)) return b;
  return a;
}

constexpr bool is_plain_number(const Operand& x) { return !x.is_tensor && !x.scalar.is_symbolic(); }

/// `maximum` or `minimum` of `x` and a bound, which must not wrap around in a narrow integer.
constexpr Tensor apply_bound(Op op, DType dtype, const Input& x, const Operand& bound) {
  if (is_plain_number(bound) && is_integer(dtype)) {
    const i64 value = bound.scalar.value<i64>();
    if ((dtype == DType::u8 && value != static_cast<std::uint8_t>(value)) ||
        (dtype == DType::i32 && value != static_cast<std::int32_t>(value)))
      reject(*x, {}, "the bound ", value, " is out of range for ", dtype);
  }
  if (is_floating(dtype)) op = op == Op::maximum ? Op::clamp_min : Op::clamp_max;
  return bind_as(dtype, op, x.where, x, bound);
}

}  // namespace detail

/// `minimum(maximum(x, min), max)`, so NaN anywhere gives NaN. A bound is a tensor, a scalar or `std::nullopt`.
constexpr Tensor clamp(detail::Input x, const std::optional<detail::Operand>& min,
                       const std::optional<detail::Operand>& max = {}) {
  const detail::Composite composite{"clamp", x};
  if (!min && !max) {
    detail::reject(*x, {}, "needs min or max");
    return *x;
  }
  const detail::Operand& low = *(min ? min : max);
  const detail::Operand& high = *(max ? max : min);
  if (detail::is_floating(x->dtype()) && detail::is_plain_number(low) && detail::is_plain_number(high))
    return detail::bind(
        detail::Op::clamp, x.where, {x},
        {min ? low.scalar.value() : -detail::math::infinity, max ? high.scalar.value() : detail::math::infinity});
  const DType dtype = detail::result_type(x, detail::dominant(low, high));
  Tensor result = *x;
  if (min && max && low.is_tensor && detail::is_floating(low.tensor->dtype())) {
    // As in PyTorch, a lower bound that equals the upper one gets no gradient.
    const Tensor lower = to(*low.tensor, dtype);
    const Tensor is_pinned = detail::bind_as(dtype, detail::Op::eq, x.where, lower, high);
    result = detail::apply_bound(detail::Op::maximum, dtype, x, where(is_pinned, detach(lower), lower));
  } else if (min) {
    result = detail::apply_bound(detail::Op::maximum, dtype, x, low);
  }
  if (max) result = detail::apply_bound(detail::Op::minimum, dtype, {result, x.where}, high);
  return result;
}

constexpr Tensor clamp_min(detail::Input x, const detail::Operand& min) {
  const detail::Composite composite{"clamp_min", x};
  return clamp(x, min);
}
constexpr Tensor clamp_max(detail::Input x, const detail::Operand& max) {
  const detail::Composite composite{"clamp_max", x};
  return clamp(x, std::nullopt, max);
}

constexpr Tensor Tensor::clamp(const std::optional<Operand>& min, const std::optional<Operand>& max,
                               Where where) const {
  return wick::clamp({*this, where}, min, max);
}
WICK_DEFINE_BINARY_METHOD(clamp_min)
WICK_DEFINE_BINARY_METHOD(clamp_max)

}  // namespace wick
