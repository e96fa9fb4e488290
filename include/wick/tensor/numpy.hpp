// `wick::np`: the operators under NumPy's names and with its defaults. Each records what its ATen spelling does.
#pragma once

#include <wick/tensor/operators.hpp>
#include <wick/tensor/queries.hpp>

namespace wick {
namespace detail {

struct ReduceOptions {
  Dims axis{};
  bool keepdims = false;
};

struct SpreadOptions {
  Dims axis{};
  double ddof = 0;
  bool keepdims = false;
};

struct PositionOptions {
  std::optional<Integer> axis{};
  bool keepdims = false;
};

constexpr Dims reversed_dims(const Tensor& x) {
  Dims dims;
  for (int dim = x.dim(); dim-- > 0;) dims.push(dim);
  return dims;
}

/// `x` with sizes of 1 in front, up to `rank`.
constexpr Tensor with_rank(const Input& x, int rank) {
  Tensor result = *x;
  while (result.dim() < rank) result = unsqueeze({result, x.where}, 0);
  return result;
}

/// Without an axis, NumPy works along the flattened array.
constexpr Tensor flat_unless(const Input& x, const std::optional<Integer>& axis) {
  if (axis) return *x;
  return flatten(x);
}

}  // namespace detail

namespace np {

inline constexpr DType float32 = DType::f32;
inline constexpr DType float64 = DType::f64;
inline constexpr DType float16 = DType::f16;
inline constexpr DType int32 = DType::i32;
inline constexpr DType int64 = DType::i64;
inline constexpr DType uint8 = DType::u8;
inline constexpr DType bool_ = DType::boolean;  // NOLINT(readability-identifier-naming): NumPy's name.
inline constexpr auto number = detail::DTypeKind::number;
inline constexpr auto floating = detail::DTypeKind::floating;
inline constexpr auto integer = detail::DTypeKind::integer;
inline constexpr auto signedinteger = detail::DTypeKind::signed_integer;
inline constexpr auto unsignedinteger = detail::DTypeKind::unsigned_integer;

// What has the same name and defaults in both.
using wick::abs, wick::add, wick::ceil, wick::cos, wick::cosh, wick::einsum, wick::exp, wick::exp2, wick::expm1;
using wick::finfo, wick::floor, wick::floor_divide, wick::fmod, wick::full_like, wick::iinfo, wick::isfinite;
using wick::isinf, wick::isnan, wick::issubdtype, wick::log, wick::log10, wick::log1p, wick::log2, wick::logical_and;
using wick::logical_not, wick::logical_or, wick::logical_xor, wick::bitwise_and, wick::bitwise_or, wick::bitwise_xor;
using wick::matmul, wick::maximum, wick::minimum, wick::ones_like, wick::remainder, wick::reshape, wick::roll;
using wick::round, wick::sign, wick::sin, wick::sinh, wick::sqrt, wick::square, wick::stack, wick::tan, wick::tanh;
using wick::tile, wick::tril, wick::triu, wick::trunc, wick::where, wick::zeros_like;

#define WICK_RENAMED(name, ours) \
  constexpr Tensor name(detail::Input x) { return wick::ours(x); }
WICK_RENAMED(absolute, abs)
WICK_RENAMED(negative, neg)
WICK_RENAMED(arcsin, asin)
WICK_RENAMED(arccos, acos)
WICK_RENAMED(arctan, atan)
WICK_RENAMED(invert, bitwise_not)
WICK_RENAMED(rint, round)
WICK_RENAMED(ravel, flatten)
#undef WICK_RENAMED

#define WICK_RENAMED(name, ours)                                                                \
  constexpr Tensor name(detail::Input a, const detail::Operand& b) { return wick::ours(a, b); } \
  constexpr Tensor name(const Scalar& a, detail::Input b) { return wick::ours(a, b); }
WICK_RENAMED(subtract, sub)
WICK_RENAMED(multiply, mul)
WICK_RENAMED(divide, div)
WICK_RENAMED(mod, remainder)
WICK_RENAMED(power, pow)
WICK_RENAMED(equal, eq)
WICK_RENAMED(not_equal, ne)
WICK_RENAMED(less, lt)
WICK_RENAMED(less_equal, le)
WICK_RENAMED(greater, gt)
WICK_RENAMED(greater_equal, ge)
#undef WICK_RENAMED

constexpr Tensor arctan2(detail::Input y, const detail::Operand& x) { return wick::atan2(y, x); }
constexpr Tensor astype(detail::Input x, DType dtype) { return wick::to(x, dtype); }
constexpr Tensor clip(detail::Input x, const std::optional<detail::Operand>& min,
                      const std::optional<detail::Operand>& max) {
  return wick::clamp(x, min, max);
}

// Reals are `f64` unless a dtype says otherwise.

constexpr Tensor zeros(const detail::Sizes& shape, DType dtype = float64, detail::Location line = detail::here()) {
  return wick::zeros(shape, dtype, line);
}
constexpr Tensor ones(const detail::Sizes& shape, DType dtype = float64, detail::Location line = detail::here()) {
  return wick::ones(shape, dtype, line);
}
constexpr Tensor full(const detail::Sizes& shape, const Scalar& value, std::optional<DType> dtype = {},
                      detail::Location line = detail::here()) {
  return wick::full(shape, value, dtype.value_or(value.dtype()), line);
}
constexpr Tensor eye(const Size& rows, const std::optional<Size>& columns = {}, DType dtype = float64,
                     detail::Location line = detail::here()) {
  return wick::eye(rows, columns.value_or(rows), dtype, line);
}
constexpr Tensor linspace(const Scalar& start, const Scalar& stop, const Size& num = 50, DType dtype = float64,
                          detail::Location line = detail::here()) {
  return wick::linspace(start, stop, num, dtype, line);
}
template <class Start, class Stop, class Step = int>
constexpr Tensor arange(const Start& start, const Stop& stop, const Step& step = 1,
                        detail::Location line = detail::here()) {
  constexpr bool is_real =
      std::is_floating_point_v<Start> || std::is_floating_point_v<Stop> || std::is_floating_point_v<Step>;
  return wick::arange(start, stop, step, is_real ? float64 : int64, line);
}
template <class Stop>
constexpr Tensor arange(const Stop& stop) {
  return np::arange(0, stop);
}

// `sum(x)`, `sum(x, 1)`, `sum(x, {0, 2})` or `sum(x, {.axis = 1, .keepdims = true})`. The form with options is a
// template, so that a plain list prefers to be the axes.
#define WICK_REDUCTION(name, ours, Axis, Options)                                               \
  constexpr Tensor name(detail::Input x, const Axis& axis = {}) { return wick::ours(x, axis); } \
  template <class = void>                                                                       \
  constexpr Tensor name(detail::Input x, const detail::Options& options) {                      \
    return wick::ours(x, options.axis, options.keepdims);                                       \
  }
WICK_REDUCTION(sum, sum, detail::Dims, ReduceOptions)
WICK_REDUCTION(mean, mean, detail::Dims, ReduceOptions)
WICK_REDUCTION(prod, prod, detail::Dims, ReduceOptions)
WICK_REDUCTION(max, amax, detail::Dims, ReduceOptions)
WICK_REDUCTION(min, amin, detail::Dims, ReduceOptions)
WICK_REDUCTION(any, any, detail::Dims, ReduceOptions)
WICK_REDUCTION(all, all, detail::Dims, ReduceOptions)
WICK_REDUCTION(argmax, argmax, std::optional<detail::Integer>, PositionOptions)
WICK_REDUCTION(argmin, argmin, std::optional<detail::Integer>, PositionOptions)
#undef WICK_REDUCTION

// These divide by the count, where PyTorch's divide by one less.
#define WICK_SPREAD(name)                                                                                  \
  constexpr Tensor name(detail::Input x, const detail::Dims& axis = {}) { return wick::name(x, axis, 0); } \
  template <class = void>                                                                                  \
  constexpr Tensor name(detail::Input x, const detail::SpreadOptions& options) {                           \
    return wick::name(x, options.axis, options.ddof, options.keepdims);                                    \
  }
WICK_SPREAD(var)
WICK_SPREAD(std)
#undef WICK_SPREAD

constexpr Tensor cumsum(detail::Input x, std::optional<detail::Integer> axis = {}) {
  return wick::cumsum({detail::flat_unless(x, axis), x.where}, axis.value_or(0));
}
constexpr Tensor cumprod(detail::Input x, std::optional<detail::Integer> axis = {}) {
  return wick::cumprod({detail::flat_unless(x, axis), x.where}, axis.value_or(0));
}
constexpr Tensor sort(detail::Input x, detail::Integer axis = -1) { return wick::sort(x, axis).values; }
constexpr Tensor argsort(detail::Input x, detail::Integer axis = -1) { return wick::argsort(x, axis); }

constexpr Tensor expand_dims(detail::Input x, detail::Integer axis) { return wick::unsqueeze(x, axis); }
/// It is an error to name an axis whose size is not 1.
constexpr Tensor squeeze(detail::Input x, const detail::Dims& axis = std::nullopt) {
  const detail::Composite composite{"squeeze", x};
  for (const Size& dim : axis) detail::require_equal(*x, x->size(dim), 1, "only an axis of size 1 can be removed");
  return wick::squeeze(x, axis);
}
/// Reverses the axes, or puts them in the order given.
constexpr Tensor transpose(detail::Input x) { return wick::permute(x, detail::reversed_dims(*x)); }
constexpr Tensor transpose(detail::Input x, const detail::Dims& axes) { return wick::permute(x, axes); }
constexpr Tensor swapaxes(detail::Input x, detail::Integer first, detail::Integer second) {
  return wick::transpose(x, first, second);
}
constexpr Tensor moveaxis(detail::Input x, const detail::Dims& source, const detail::Dims& destination) {
  return wick::movedim(x, source, destination);
}
constexpr Tensor broadcast_to(detail::Input x, const detail::Sizes& shape) { return wick::expand(x, shape); }
constexpr Tensor flip(detail::Input x) { return wick::flip(x, detail::reversed_dims(*x)); }
constexpr Tensor flip(detail::Input x, const detail::Dims& axis) { return wick::flip(x, axis); }
constexpr Tensor repeat(detail::Input x, const Size& repeats, std::optional<detail::Integer> axis = {}) {
  return wick::repeat_interleave(x, repeats, axis);
}

constexpr Tensor concatenate(const detail::TensorList& arrays, detail::Integer axis = 0) {
  return wick::cat(arrays, axis);
}
constexpr Tensor vstack(detail::TensorList arrays) {
  for (Tensor& array : arrays.tensors) array = detail::with_rank({array, arrays.where}, 2);
  return wick::cat(arrays, 0);
}
constexpr Tensor hstack(detail::TensorList arrays) {
  for (Tensor& array : arrays.tensors) array = detail::with_rank({array, arrays.where}, 1);
  return wick::cat(arrays, arrays.first("hstack")->dim() == 1 ? 0 : 1);
}
/// Into that many equal pieces, where `wick::split` takes a piece's length.
constexpr std::vector<Tensor> split(detail::Input x, detail::Integer sections, detail::Integer axis = 0) {
  const detail::Composite composite{"split", x};
  const detail::i64 size = x->size(axis).value(x.where);
  if (sections > 0 && size % sections != 0)
    detail::reject(*x, {}, "a size of ", size, " has no ", sections.number, " equal sections");
  return wick::chunk(x, sections, axis);
}

/// The indices have at most one dimension, and none is negative.
constexpr Tensor take(detail::Input x, const Tensor& indices, std::optional<detail::Integer> axis = {}) {
  const Tensor taken = wick::index_select({detail::flat_unless(x, axis), x.where}, axis.value_or(0), indices);
  if (indices.dim() != 0) return taken;
  return wick::squeeze({taken, x.where}, axis.value_or(0).number);
}
constexpr Tensor outer(detail::Input a, const Tensor& b) {
  return wick::outer({wick::flatten(a), a.where}, wick::flatten({b, a.where}));
}
/// Of vectors and matrices, or with more dimensions in `a` alone.
constexpr Tensor dot(detail::Input a, const Tensor& b) {
  if (a->dim() == 0 || b.dim() == 0) return wick::mul(a, b);
  if (b.dim() > 2)
    detail::reject(b, {"dot", a.where}, "the second array has more than 2 dimensions: ", detail::raw_shape(b),
                   "; use matmul or einsum");
  return wick::matmul(a, b);
}

}  // namespace np
}  // namespace wick
