// Rounding, scaled sums, division modes and interpolation, element by element.
#pragma once

#include <wick/tensor/functions/pointwise.hpp>

namespace wick {
namespace detail {

/// Integers are whole already.
constexpr Tensor make_whole(Primitive op, const Input& x) {
  if (is_integer(x->dtype())) return *x;
  return bind(op, x.where, {x});
}

/// `b` times the `alpha` of `add` and `sub`, in the type of their result.
constexpr Tensor scaled_operand(const Input& a, const Operand& b, const Scalar& alpha) {
  const DType dtype = result_type(a, b);
  if (alpha.dtype() == DType::f64 && !is_floating(dtype)) reject(*a, {}, "a real alpha cannot scale ", dtype);
  require_fits(alpha, dtype, {"", a.where});
  return bind_as(dtype, Op::mul, a.where, b, alpha);
}

}  // namespace detail

/// `a + alpha * b`
constexpr Tensor add(detail::Input a, const detail::Operand& b, const Scalar& alpha) {
  const detail::Composite composite{"add", a};
  const Tensor scaled = detail::scaled_operand(a, b, alpha);
  return detail::bind_as(scaled.dtype(), detail::Op::add, a.where, a, scaled);
}
/// `a - alpha * b`
constexpr Tensor sub(detail::Input a, const detail::Operand& b, const Scalar& alpha) {
  if (detail::is_bool(a) || detail::is_bool(b)) return sub(a, b);  // Which refuses them.
  const detail::Composite composite{"sub", a};
  const Tensor scaled = detail::scaled_operand(a, b, alpha);
  return detail::bind_as(scaled.dtype(), detail::Op::sub, a.where, a, scaled);
}

constexpr Tensor floor(detail::Input x) { return detail::make_whole(detail::Op::floor, x); }
constexpr Tensor ceil(detail::Input x) { return detail::make_whole(detail::Op::ceil, x); }
constexpr Tensor trunc(detail::Input x) { return detail::make_whole(detail::Op::trunc, x); }
/// A half goes to the even neighbour.
constexpr Tensor round(detail::Input x) { return detail::make_whole(detail::Op::round, x); }

/// Rounds to `decimals` places after the point, or before it if that is negative.
constexpr Tensor round(detail::Input x, detail::Integer decimals) {
  if (decimals.number == 0) return round(x);
  const detail::Composite composite{"round", x};
  if (!detail::is_floating(x->dtype())) detail::reject(*x, {}, "decimals need f32 or f64, not ", x->dtype());
  const auto places = static_cast<double>(decimals.number);
  const double scale = detail::math::pow(10, places < 0 ? -places : places);
  if (places < 0) return round(x / scale) * scale;
  return round(x * scale) / scale;
}

constexpr Tensor frac(detail::Input x) {
  const detail::Composite composite{"frac", x};
  return x - detail::bind(detail::Op::trunc, x.where, {x});
}

/// -1, 0 or 1. The sign of NaN is 0.
constexpr Tensor sign(detail::Input x) {
  if (x->dtype() == DType::boolean) return *x;
  return detail::bind(detail::Op::sign, x.where, {x});
}

constexpr Tensor reciprocal(detail::Input x) {
  const detail::Composite composite{"reciprocal", x};
  return div(1, x);
}

/// The angle of the point (`x`, `y`).
constexpr Tensor atan2(detail::Input y, const detail::Operand& x) {
  return detail::bind_as(detail::promote_to_floating(detail::result_type(y, x)), detail::Op::atan2, y.where, y, x);
}

/// The remainder that has the sign of `a`, as in C. That of `remainder` has the sign of `b`, as in Python.
constexpr Tensor fmod(detail::Input a, const detail::Operand& b) {
  return detail::bind_promoted(detail::Op::fmod, a.where, a, b);
}

/// `rounding_mode` is "trunc" or "floor", with which integers stay integers, or `std::nullopt`.
constexpr Tensor div(detail::Input a, const detail::Operand& b, std::optional<std::string_view> rounding_mode) {
  if (!rounding_mode) return div(a, b);
  const detail::Composite composite{"div", a};
  if (*rounding_mode == "floor") return floor_divide(a, b);
  if (*rounding_mode != "trunc")
    detail::reject(*a, {}, "rounding_mode is \"trunc\" or \"floor\", not \"", *rounding_mode, '"');
  const DType dtype = detail::result_type(a, b);
  if (detail::is_floating(dtype)) return trunc(div(a, b));
  const Tensor multiple = detail::bind_as(dtype, detail::Op::sub, a.where, a, fmod(a, b));
  return detail::bind_as(dtype, detail::Op::floor_divide, a.where, multiple, b);
}

/// `start + weight * (end - start)`, measured from the nearer end, so that weights of 0 and 1 give the ends exactly.
constexpr Tensor lerp(detail::Input start, const Tensor& end, const detail::Operand& weight) {
  const detail::Composite composite{"lerp", start};
  const DType dtype = start->dtype();
  if (!detail::is_floating(dtype)) detail::reject(*start, {}, "needs f32 or f64, not ", dtype);
  const DType of_weight = weight.is_tensor && weight.tensor->dim() > 0 ? weight.tensor->dtype() : dtype;
  if (const DType other = end.dtype() != dtype ? end.dtype() : of_weight; other != dtype)
    detail::reject(*start, {}, "element types differ: ", dtype, " against ", other);
  if (!weight.is_tensor) detail::require_fits(weight.scalar, dtype, {"lerp", start.where});
  if (weight.is_plain_number()) {
    const double given = weight.scalar.value();
    const double rounded = dtype == DType::f32 ? static_cast<float>(given) : given;
    const bool is_near = rounded > -0.5 && rounded < 0.5;
    const double share = is_near ? rounded : rounded - 1;
    if (!std::is_constant_evaluated() && !detail::context.tracer && !detail::context.observer &&
        detail::raw_shape(*start) == detail::raw_shape(end))
      return detail::bind(detail::Op::eager_lerp, start.where, {start, end}, {share, !is_near});
    Tensor span = end - *start;
    span *= share;
    return span += is_near ? *start : end;
  }
  const Tensor share = detail::tensor_of(weight, dtype, start.where);
  const Tensor span = end - *start;
  const Tensor is_near = abs(share) < 0.5;
  const Tensor step = where(is_near, share, share - 1) * span;
  return where(is_near, start, end) + step;
}

}  // namespace wick
