// Products, spreads, norms and truth over `dims`, which are as in reduction.hpp, and running totals along one.
#pragma once

#include <wick/tensor/functions/clamp.hpp>
#include <wick/tensor/functions/logic.hpp>
#include <wick/tensor/functions/normalization.hpp>
#include <wick/tensor/functions/reduction.hpp>

namespace wick {
namespace detail {

constexpr Tensor spread(const char* name, bool root, const Input& x, const Dims& dims, double correction,
                        bool keepdim) {
  const Composite composite{name, x};
  return bind(Op::var, x.where, {x}, {dim_set(x, dims, name), keepdim, correction, root});
}

constexpr Tensor truth(Primitive op, const Input& x, const Dims& dims, bool keepdim) {
  const Composite composite{name_of(op), x};
  const Tensor result = reduce(op, cast(*x, DType::boolean, x.where), dims, keepdim);
  return cast(result, x->dtype() == DType::u8 ? DType::u8 : DType::boolean, x.where);
}

/// What to divide `sizes` by, so that their `p`th powers neither overflow nor vanish. It has the rank of `sizes`, and
/// no gradient. Where the powers are in range it is 1, which leaves every bit of the norm as it is.
constexpr Tensor norm_scale(const Tensor& sizes, double p, const Dims& dims) {
  const bool is_f32 = sizes.dtype() == DType::f32;
  const double largest = is_f32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  // Unlike the largest element, these estimates of the norm exist for no elements too.
  Tensor estimate = detach(sizes);
  if (p == 2) estimate = reduce(Op::sum, estimate, dims, true);
  else estimate = exp(reduce(Op::logsumexp, log(estimate) * p, dims, true) / p);
  const double limit = math::exp2((is_f32 ? 60 : 900) / (p < 0 ? -p : p));
  const Tensor is_large = estimate > limit;
  const Tensor is_small = (estimate < 1 / limit) & (estimate > 0);
  return where(is_large | is_small, minimum(estimate, largest), 1);
}

/// The `p`-norm of elements that are not negative, for a finite `p` that is not 0.
constexpr Tensor root_of_powers(const Tensor& sizes, double p, const Dims& dims, bool keepdim) {
  Tensor powers;
  if (p < 1) {  // Such a power has an infinite slope at 0, so zeros go around it.
    const Tensor is_zero = sizes == 0;
    powers = pow(where(is_zero, 1, sizes), p);
    powers = where(is_zero, p > 0 ? 0 : math::infinity, powers);
  } else {
    powers = pow(sizes, p);
  }
  // The `relu` changes no value. It stops the infinite slope that a root has at 0, where PyTorch's gradient is 0.
  return pow(relu(reduce(Op::sum, powers, dims, keepdim)), 1 / p);
}

}  // namespace detail

/// Bools and integers give `i64`, here and in the running totals.
constexpr Tensor prod(detail::Input x, const detail::Dims& dims = {}, detail::Flag keepdim = false) {
  return detail::reduce(detail::Op::prod, {detail::accumulable(x), x.where}, dims, keepdim);
}
constexpr Tensor cumsum(detail::Input x, detail::Integer dim) {
  return detail::bind_along(detail::Op::cumsum, {detail::accumulable(x), x.where}, dim);
}
constexpr Tensor cumprod(detail::Input x, detail::Integer dim) {
  return detail::bind_along(detail::Op::cumprod, {detail::accumulable(x), x.where}, dim);
}

/// These two give bools, but `u8` for `u8`.
constexpr Tensor any(detail::Input x, const detail::Dims& dims = {}, detail::Flag keepdim = false) {
  return detail::truth(detail::Op::any, x, dims, keepdim);
}
constexpr Tensor all(detail::Input x, const detail::Dims& dims = {}, detail::Flag keepdim = false) {
  return detail::truth(detail::Op::all, x, dims, keepdim);
}

// The squared deviations are divided by their count less `correction`. PyTorch's `unbiased` may stand in its place, or
// alone. Write `x.std()` or `wick::std(x)`, since a bare `std` is the namespace.
#define WICK_SPREAD(name, root)                                                                \
  constexpr Tensor name(detail::Input x, const detail::Dims& dims = {}, double correction = 1, \
                        detail::Flag keepdim = false) {                                        \
    return detail::spread(#name, root, x, dims, correction, keepdim);                          \
  }                                                                                            \
  constexpr Tensor name(detail::Input x, std::same_as<bool> auto unbiased) { return name(x, {}, unbiased ? 1 : 0); }
WICK_SPREAD(var, false)
WICK_SPREAD(std, true)
#undef WICK_SPREAD

/// The `p`-norm of the elements as one vector. `p` may be infinite, and 0 counts the elements that are not zero.
constexpr Tensor norm(detail::Input x, const double& p = 2, const detail::Dims& dims = {},
                      detail::Flag keepdim = false) {
  const detail::Composite composite{"norm", x};
  if (!detail::is_floating(x->dtype())) detail::reject(*x, {}, "needs f32 or f64, not ", x->dtype());
  if (p == 1) return sum(abs(x), dims, keepdim);
  if (p == 0) return sum(to(x != 0, x->dtype()), dims, keepdim);
  if (detail::math::is_infinite(p)) {
    if (p > 0) return amax(abs(x), dims, keepdim);
    return amin(abs(x), dims, keepdim);
  }
  Tensor sizes = abs(x);
  Tensor result;
  if (detail::math::is_nan(p) || (p > -1 && p < 1)) {
    result = detail::root_of_powers(sizes, p, dims, keepdim);
  } else {
    const Tensor scale = detail::norm_scale(sizes, p, dims);
    // Squares need no `abs`, whose second derivative would be wrong at 0.
    if (p == 2) sizes = *x;
    result = detail::root_of_powers(sizes / scale, p, dims, keepdim);
    result *= reshape(scale, result.sizes());
  }
  if (p > 0) return result;
  // A negative norm is at most the smallest element, and like that has no value for no elements.
  return minimum(result, amin(sizes, dims, keepdim));
}

/// `x` over its norm along `dims`, or over `eps` where that is larger.
constexpr Tensor normalize(detail::Input x, const double& p = 2, const detail::Dims& dims = 1, double eps = 1e-12) {
  const detail::Composite composite{"normalize", x};
  return x / clamp_min(norm(x, p, dims, true), eps);
}

/// `log(sum(exp(x)))`, without overflow.
constexpr Tensor logsumexp(detail::Input x, const detail::Dims& dims, detail::Flag keepdim = false) {
  return detail::reduce(detail::Op::logsumexp, {to(x, detail::promote_to_floating(x->dtype())), x.where}, dims,
                        keepdim);
}

}  // namespace wick
