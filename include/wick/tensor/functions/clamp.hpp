// Keeping elements between bounds.
#pragma once

#include <wick/tensor/functions/factory.hpp>
#include <wick/tensor/functions/pointwise.hpp>
#include <wick/tensor/functions/shape.hpp>

namespace wick {
namespace detail {

/// `maximum` or `minimum` of `x` and a bound, which must not wrap around in a narrow integer.
constexpr Tensor apply_bound(Primitive op, DType dtype, const Input& x, const Operand& bound) {
  if (bound.is_plain_number() && is_integer(dtype)) {
    const i64 value = bound.scalar.value<i64>();
    if ((dtype == DType::u8 && value != static_cast<std::uint8_t>(value)) ||
        (dtype == DType::i32 && value != static_cast<std::int32_t>(value)))
      reject(*x, {}, "the bound ", value, " is out of range for ", dtype);
  }
  // In a tie, a number leaves `x` no gradient, and a tensor leaves it half.
  if (is_floating(dtype) && !bound.is_tensor)
    op = op == Op::maximum ? Primitive{Op::clamp_min} : Primitive{Op::clamp_max};
  return bind_as(dtype, op, x.where, x, bound);
}

/// `clamped` again, but with PyTorch's gradient where the bounds meet or `x` is NaN. There a tie goes wholly to `x`.
constexpr Tensor favouring_input(const Tensor& clamped, const Input& x, const Operand& low, const Operand& high) {
  const DType dtype = clamped.dtype();
  const Tensor raised = bind_as(dtype, Op::clamp_min, x.where, low, x);
  const Tensor favoured = bind_as(dtype, Op::clamp_max, x.where, high, raised);
  const Tensor is_pinned = bind_as(dtype, Op::eq, x.where, low, high);
  return where(bind(Op::bitwise_or, x.where, {is_pinned, ne(x, x)}), favoured, clamped);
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
  const DType dtype = detail::result_type(x, detail::dominant(low, high));
  for (const std::optional<detail::Operand>* bound : {&min, &max})
    if (*bound && !(*bound)->is_tensor && (detail::is_floating(dtype) || (*bound)->scalar.is_symbolic()))
      detail::require_fits((*bound)->scalar, dtype, {"clamp", x.where});
  if (detail::is_floating(x->dtype()) && low.is_plain_number() && high.is_plain_number())
    return detail::bind(
        detail::Op::clamp, x.where, {x},
        {min ? low.scalar.value() : -detail::math::infinity, max ? high.scalar.value() : detail::math::infinity});
  Tensor result = *x;
  if (min) result = detail::apply_bound(detail::Op::maximum, dtype, x, low);
  if (max) result = detail::apply_bound(detail::Op::minimum, dtype, {result, x.where}, high);
  if (min && max && low.is_tensor && high.is_tensor && detail::is_floating(dtype))
    return detail::favouring_input(result, x, low, high);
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

}  // namespace wick
