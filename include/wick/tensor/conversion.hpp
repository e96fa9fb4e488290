// Moving between element types, scalars and tensors, and checking that a value fits.
#pragma once

#include <wick/tensor/math.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick::detail {

constexpr Tensor cast(const Tensor& x, DType dtype, Location where) {
  if (x.dtype() == dtype) return x;
  return bind(Op::to, where, {x}, {dtype});
}

/// A scalar as a tensor of no dimensions.
constexpr Tensor tensor_of(const Scalar& scalar, DType dtype, Location where) {
  if (scalar.is_symbolic()) return cast(tensor_of(symbol_of(scalar), scalar.dtype()), dtype, where);
  if (!is_tracing() && !is_storage_only(dtype)) return make_filled({dtype}, number_of(scalar));
  return bind(Op::full, where, {}, {dtype, number_of(scalar).element(dtype)});
}

/// The one element of a tensor as a scalar, which is symbolic if the tensor is.
constexpr Scalar scalar_of(const Tensor& x, Location where) {
  const DType dtype = scalar_dtype(x.dtype());
  if (Handler* tracer = tracer_of(x); tracer && !is_plain(x)) {
    Tensor element = x;
    if (x.dim() != 0) element = bind(Op::reshape, where, {x});
    // Eagerly the scalar is a plain number, so here too no gradient passes it.
    if (!std::is_constant_evaluated() && context.observer && is_floating(dtype))
      element = bind(Op::detach, where, {element});
    return {dtype, symbol_of(tracer->lift(cast(element, dtype, where)))};
  }
  return with_element(dtype, [&]<class T>(T) { return Scalar{x.item<T>(where)}; });
}

/// PyTorch's element type for a tensor that is made from a scalar.
constexpr DType default_dtype(const Scalar& scalar) {
  return scalar.dtype() == DType::f64 ? DType::f32 : scalar.dtype();
}

/// Records that a program fails, saying `rule`, unless `a <= b`. One of the two is symbolic.
WICK_CALLS_VIRTUAL constexpr void record_at_most(const Scalar& a, const Scalar& b, std::string_view rule,
                                                 const Origin& origin) {
  const Scalar& symbolic = a.is_symbolic() ? a : b;
  const auto operand = [&](const Scalar& side) { return tensor_of(side, symbolic.dtype(), origin.where); };
  const Tensor left = operand(a);
  const Tensor holds = bind(Op::le, origin.where, {left, operand(b)});
  handler_of(*symbol_of(symbolic).link, origin).check(holds, Op::check, {}, rule, origin.where);
}

/// The numbers that a size can be.
constexpr Bounds bounds_of(const Size& size) {
  return Rule{.algebra = size.is_symbolic() ? &handler_of(*symbol_of(size).link).algebra() : nullptr}.bounds(
      word_of(size));
}

/// Refuses a value that `dtype` cannot hold. As in PyTorch, `u8` wraps a small negative integer. A symbolic value is
/// checked when the program runs, if it would wrap around; in `f32` it becomes infinite.
constexpr void require_fits(const Scalar& value, DType dtype, const Origin& origin) {
  const bool is_real = value.dtype() == DType::f64;
  if (value.dtype() == DType::boolean || value.dtype() == dtype || (!is_integer(dtype) && dtype != DType::f32)) return;
  const double high = dtype == DType::f32   ? std::numeric_limits<float>::max()
                      : dtype == DType::i64 ? 0x1.fffffffffffffp62
                      : dtype == DType::i32 ? 0x1p31 - 1
                                            : 255;
  const double low = dtype == DType::i64             ? -0x1p63
                     : dtype == DType::i32           ? -0x1p31
                     : dtype == DType::u8 && is_real ? 0
                                                     : -high;
  if (!value.is_symbolic()) {
    const auto real = number_of(value).as<double>();
    const bool fits = math::is_finite(real) ? real >= low && real <= high : dtype == DType::f32;
    if (!fits) reject(Symbol{}, origin, "the value ", number_of(value), " does not fit in ", dtype);
  } else if (is_integer(dtype)) {
    Text rule;
    rule.write("the value fits in ", dtype);
    record_at_most(low, value, rule.view(), origin);
    record_at_most(value, high, rule.view(), origin);
  }
}

}  // namespace wick::detail
