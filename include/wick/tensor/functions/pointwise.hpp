// Arithmetic, comparison and other functions that work element by element, with broadcasting and type promotion.
#pragma once

#include <wick/tensor/promotion.hpp>

namespace wick {
namespace detail {

constexpr bool is_bool(const Operand& x) { return element_type(x) == DType::boolean; }

constexpr Tensor subtract(Location where, const Operand& a, const Operand& b) {
  // PyTorch refuses a bool on either side, even where the other would promote it.
  return bind_as(is_bool(a) || is_bool(b) ? DType::boolean : result_type(a, b), Op::sub, where, a, b);
}

constexpr Tensor power(Location where, const Operand& a, const Operand& b) {
  const DType dtype = result_type(a, b);
  if (a.is_tensor && b.is_plain_number()) {
    const auto exponent = b.scalar.value<double>();
    if (is_integer(dtype) && exponent < 0)
      reject(*a.tensor, {"pow", where}, "integers cannot be raised to a negative integer power");
    if (is_integer(dtype)) require_fits(b.scalar, dtype, {"pow", where});
    // PyTorch takes the same short cuts, and they differ from `pow` at infinities and in the last bit.
    const Tensor x = tensor_of(a, dtype, where);
    if (dtype == DType::boolean) return bind(Op::maximum, where, {x, tensor_of(exponent == 0, dtype, where)});
    if (exponent == 2) return bind(Op::mul, where, {x, x});
    if (exponent == 3) return bind(Op::mul, where, {bind(Op::mul, where, {x, x}), x});
    if (exponent == 0.5) return bind(Op::sqrt, where, {x});
    if (exponent == -0.5) return bind(Op::rsqrt, where, {x});
  }
  return bind_as(dtype, Op::pow, where, a, b);
}

}  // namespace detail

/// Converts the elements, as a C++ cast would.
constexpr Tensor to(detail::Input x, DType dtype) { return detail::cast(*x, dtype, x.where); }

constexpr Tensor neg(detail::Input x) { return detail::bind(detail::Op::neg, x.where, {x}); }
constexpr Tensor abs(detail::Input x) { return detail::bind(detail::Op::abs, x.where, {x}); }
constexpr Tensor relu(detail::Input x) { return detail::bind(detail::Op::relu, x.where, {x}); }
constexpr Tensor square(detail::Input x) { return detail::power(x.where, x, 2); }

// These give f32 for bools and integers.
#define WICK_FLOATING(name) \
  constexpr Tensor name(detail::Input x) { return detail::bind_floating(detail::Op::name, x); }
WICK_COMMON_REAL_FUNCTIONS(WICK_FLOATING)
WICK_REAL_FUNCTIONS(WICK_FLOATING)
#undef WICK_FLOATING

// A function of a tensor and a tensor or scalar, in either order. Its result is given in terms of `line`, `a` and `b`.
// numpy.hpp uses this too.
#define WICK_BINARY_FUNCTION(name, ...)                              \
  constexpr Tensor name(detail::Input a, const detail::Operand& b) { \
    [[maybe_unused]] const detail::Location line = a.where;          \
    return __VA_ARGS__;                                              \
  }                                                                  \
  constexpr Tensor name(const Scalar& a, detail::Input b) {          \
    [[maybe_unused]] const detail::Location line = b.where;          \
    return __VA_ARGS__;                                              \
  }
#define WICK_PROMOTED(name) WICK_BINARY_FUNCTION(name, detail::bind_promoted(detail::Op::name, line, a, b))
WICK_PROMOTED(add)
WICK_BINARY_FUNCTION(sub, detail::subtract(line, a, b))
WICK_PROMOTED(mul)
WICK_BINARY_FUNCTION(div, detail::bind_as(detail::promote_to_floating(detail::result_type(a, b)), detail::Op::div, line,
                                          a, b))
WICK_PROMOTED(floor_divide)
WICK_PROMOTED(remainder)
WICK_BINARY_FUNCTION(pow, detail::power(line, a, b))
WICK_PROMOTED(maximum)
WICK_PROMOTED(minimum)
WICK_PROMOTED(eq)
WICK_PROMOTED(ne)
WICK_PROMOTED(lt)
WICK_PROMOTED(le)
WICK_BINARY_FUNCTION(gt, detail::bind_promoted(detail::Op::lt, line, b, a))
WICK_BINARY_FUNCTION(ge, detail::bind_promoted(detail::Op::le, line, b, a))
#undef WICK_PROMOTED

#define WICK_OPERATOR(symbol, name)                                                                  \
  constexpr Tensor operator symbol(detail::Input a, const detail::Operand& b) { return name(a, b); } \
  constexpr Tensor operator symbol(const detail::LeftScalar& a, detail::Input b) { return name(a.scalar, b); }
#define WICK_ASSIGNING(symbol, name)                                            \
  WICK_OPERATOR(symbol, name)                                                   \
  constexpr Tensor& operator symbol##=(Tensor & a, const detail::Operand & b) { \
    const detail::Donation donation{a};                                         \
    return a = name(a, b);                                                      \
  }
WICK_ASSIGNING(+, add)
WICK_ASSIGNING(-, sub)
WICK_ASSIGNING(*, mul)
WICK_ASSIGNING(/, div)
WICK_OPERATOR(%, remainder)
WICK_OPERATOR(==, eq)
WICK_OPERATOR(!=, ne)
WICK_OPERATOR(<, lt)
WICK_OPERATOR(<=, le)
WICK_OPERATOR(>, gt)
WICK_OPERATOR(>=, ge)
#undef WICK_ASSIGNING
#undef WICK_OPERATOR
/// It donates nothing, since an integer divisor of zero would leave `a` half overwritten.
constexpr Tensor& operator%=(Tensor& a, const detail::Operand& b) { return a = remainder(a, b); }
constexpr Tensor operator-(detail::Input x) { return neg(x); }

/// `a` where the bool tensor `condition` holds, and `b` elsewhere.
constexpr Tensor where(detail::Input condition, const detail::Operand& a, const detail::Operand& b) {
  const DType dtype = detail::result_type(a, b);
  const detail::Location place = condition.where;
  for (const detail::Operand* choice : {&a, &b})
    if (!choice->is_tensor) detail::require_fits(choice->scalar, dtype, {"where", place});
  return detail::bind(detail::Op::where, place,
                      {condition, detail::tensor_of(a, dtype, place), detail::tensor_of(b, dtype, place)});
}
constexpr Tensor Tensor::where(const Tensor& condition, const Operand& other, Where where) const {
  return wick::where({condition, where}, *this, other);
}

/// `x`, with `value` where the bool tensor `mask` holds. The element type stays that of `x`.
constexpr Tensor masked_fill(detail::Input x, const Tensor& mask, const detail::Operand& value) {
  const detail::Composite composite{"masked_fill", x};
  if (!value.is_tensor) detail::require_fits(value.scalar, x->dtype(), {"masked_fill", x.where});
  else if (value.tensor->dim() != 0)
    detail::reject(*x, {"masked_fill", x.where}, "the value is a number or has no dimensions, not ",
                   detail::raw_shape(*value.tensor));
  else if (detail::is_integer(x->dtype()) && value.tensor->dtype() != x->dtype() &&
           (detail::tracer_of(*value.tensor) || !std::is_constant_evaluated()))
    detail::require_fits(detail::scalar_of(*value.tensor, x.where), x->dtype(), {"masked_fill", x.where});
  return where({mask, x.where}, detail::tensor_of(value, x->dtype(), x.where), x);
}

}  // namespace wick
