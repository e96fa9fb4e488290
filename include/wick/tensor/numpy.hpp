// `wick::np`: the operators under NumPy's names and with its defaults. Their values are NumPy's, and
// their element types PyTorch's.
#pragma once

#include <wick/tensor/assertion.hpp>
#include <wick/tensor/operators.hpp>
#include <wick/tensor/queries.hpp>

namespace wick {
namespace detail {

struct ReduceOptions {
  Dims axis{};
  Flag keepdims = false;
};

struct SpreadOptions {
  Dims axis{};
  double ddof = 0;
  Flag keepdims = false;
};

struct PositionOptions {
  std::optional<Integer> axis{};
  Flag keepdims = false;
};

constexpr Dims reversed_dims(const Tensor& x) {
  Dims dims;
  for (int dim = x.dim(); dim-- > 0;) dims.push(dim);
  return dims;
}

/// Without an axis, NumPy works along the flattened array.
constexpr Tensor flat_unless(const Input& x, const std::optional<Integer>& axis) {
  if (axis) return *x;
  return flatten(x);
}

/// NumPy refuses an integer that does not fit the array's type, where PyTorch wraps it around.
constexpr void require_in_range(const Scalar& number, DType dtype, const Origin& origin) {
  if (number.dtype() != DType::i64 || !is_integer(dtype)) return;
  require_fits(number, dtype, origin);
  if (dtype != DType::u8) return;
  if (number.is_symbolic()) record_at_most(0, number, "the value fits in u8", origin);
  else if (number.value() < 0) reject(Symbol{}, origin, "the value ", number_of(number), " does not fit in u8");
}

constexpr void require_in_range(const Operand& a, const Operand& b, const Origin& origin) {
  for (const Operand* operand : {&a, &b})
    if (!operand->is_tensor) require_in_range(operand->scalar, result_type(a, b), origin);
}

/// Compares in a type that holds both operands. A real number still takes the type of a real array.
constexpr Tensor compare_exactly(Primitive op, Location where, const Operand& a, const Operand& b) {
  const auto dtype_of = [](const Operand& x) { return x.is_tensor ? x.tensor->dtype() : x.scalar.dtype(); };
  DType dtype = result_type(a, b);
  const bool is_weak = (!a.is_tensor && dtype == dtype_of(b)) || (!b.is_tensor && dtype == dtype_of(a));
  if (dtype_of(a) != dtype_of(b) && !(is_weak && is_floating(dtype))) dtype = scalar_dtype(dtype);
  return bind_as(dtype, op, where, a, b);
}

/// `remainder`, where a zero too has the sign of `b`.
constexpr Tensor modulo(Location where, const Operand& a, const Operand& b) {
  const Tensor rest = bind_promoted(Op::remainder, where, a, b);
  if (!is_floating(rest.dtype())) return rest;
  const Tensor side = sign({tensor_of(b, rest.dtype(), where), where});
  return mul({add({mul({rest, where}, side), where}, 0), where}, side);
}

/// `pow`, which refuses a negative integer exponent in an array too, and does not take -0.5 for `rsqrt`.
constexpr Tensor raise_to(Location where, const Operand& a, const Operand& b) {
  const DType dtype = result_type(a, b);
  if (b.is_plain_number()) return b.scalar.value() == -0.5 ? bind_as(dtype, Op::pow, where, a, b) : power(where, a, b);
  if (!is_integer(dtype)) return power(where, a, b);
  const Tensor exponent = tensor_of(b, dtype, where);
  const Tensor is_whole = ge({exponent, where}, 0);
  // In constant evaluation a constant has no tracer to record a check. A division by zero then fails in its place.
  if (std::is_constant_evaluated() && !tracer_of(is_whole))
    return bind_as(dtype, Op::pow, where, a, floor_divide({exponent, where}, is_whole));
  check(is_whole, "the integer exponent of an integer is not negative", where);
  return bind_as(dtype, Op::pow, where, a, exponent);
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
using wick::abs, wick::ceil, wick::cos, wick::cosh, wick::einsum, wick::exp, wick::exp2, wick::expm1, wick::finfo;
using wick::floor, wick::iinfo, wick::isfinite, wick::isinf, wick::isnan, wick::issubdtype, wick::log, wick::log10;
using wick::log1p, wick::log2, wick::logical_and, wick::logical_not, wick::logical_or, wick::logical_xor, wick::matmul;
using wick::ones_like, wick::reshape, wick::sin, wick::sinh, wick::sqrt, wick::square, wick::stack, wick::tan;
using wick::tanh, wick::tile, wick::trunc, wick::zeros_like;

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

#define WICK_IN_RANGE(name, result) WICK_BINARY_FUNCTION(name, detail::require_in_range(a, b, {#name, line}), result)
#define WICK_PROMOTED(name, op) WICK_IN_RANGE(name, detail::bind_promoted(detail::Op::op, line, a, b))
WICK_PROMOTED(add, add)
WICK_IN_RANGE(subtract, wick::sub(a, b))
WICK_PROMOTED(multiply, mul)
WICK_BINARY_FUNCTION(divide, wick::div(a, b))
WICK_PROMOTED(floor_divide, floor_divide)
WICK_PROMOTED(fmod, fmod)
WICK_IN_RANGE(mod, detail::modulo(line, a, b))
WICK_BINARY_FUNCTION(remainder, np::mod(a, b))
WICK_IN_RANGE(power, detail::raise_to(line, a, b))
WICK_PROMOTED(maximum, maximum)
WICK_PROMOTED(minimum, minimum)
WICK_PROMOTED(bitwise_and, bitwise_and)
WICK_PROMOTED(bitwise_or, bitwise_or)
WICK_PROMOTED(bitwise_xor, bitwise_xor)
WICK_BINARY_FUNCTION(equal, detail::compare_exactly(detail::Op::eq, line, a, b))
WICK_BINARY_FUNCTION(not_equal, detail::compare_exactly(detail::Op::ne, line, a, b))
WICK_BINARY_FUNCTION(less, detail::compare_exactly(detail::Op::lt, line, a, b))
WICK_BINARY_FUNCTION(less_equal, detail::compare_exactly(detail::Op::le, line, a, b))
WICK_BINARY_FUNCTION(greater, detail::compare_exactly(detail::Op::lt, line, b, a))
WICK_BINARY_FUNCTION(greater_equal, detail::compare_exactly(detail::Op::le, line, b, a))
#undef WICK_PROMOTED
#undef WICK_IN_RANGE

constexpr Size maximum(const Size& a, const Size& b) { return wick::maximum(a, b); }
constexpr Size minimum(const Size& a, const Size& b) { return wick::minimum(a, b); }

/// The sign of NaN is NaN.
constexpr Tensor sign(detail::Input x) {
  const detail::Composite composite{"sign", x};
  if (x->dtype() == DType::boolean) detail::reject(*x, {}, "is not defined on bool");
  if (!detail::is_floating(x->dtype())) return wick::sign(x);
  return wick::where(wick::isnan(x), x, wick::sign(x));
}
constexpr Tensor round(detail::Input x, detail::Integer decimals = 0) {
  if (!detail::is_integer(x->dtype())) return wick::round(x, decimals);
  if (decimals >= 0) return *x;
  const detail::Composite composite{"round", x};
  return wick::round(wick::to(x, float64), decimals).to(x->dtype());
}
/// Every element of `condition` but zero is true.
constexpr Tensor where(detail::Input condition, const detail::Operand& a, const detail::Operand& b) {
  detail::require_in_range(a, b, {"where", condition.where});
  return wick::where({wick::to(condition, bool_), condition.where}, a, b);
}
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
  detail::require_in_range(value, dtype.value_or(value.dtype()), {"full", line});
  return wick::full(shape, value, dtype.value_or(value.dtype()), line);
}
constexpr Tensor full_like(detail::Input x, const Scalar& value, std::optional<DType> dtype = {}) {
  return np::full(x->sizes(), value, dtype.value_or(x->dtype()), x.where);
}
constexpr Tensor eye(const Size& rows, const std::optional<Size>& columns = {}, DType dtype = float64,
                     detail::Location line = detail::here()) {
  return wick::eye(rows, columns.value_or(rows), dtype, line);
}
/// Integers are rounded down, from values that are all counted from the start.
constexpr Tensor linspace(const Scalar& start, const Scalar& stop, const Size& num = 50, DType dtype = float64,
                          detail::Location line = detail::here()) {
  const Tensor index = wick::to({detail::bind(detail::Op::arange, line, {}, {num}), line}, float64);
  const detail::Composite composite{"linspace", {index, line}};
  const Tensor first = detail::tensor_of(start, float64, line);
  const Tensor last = detail::tensor_of(stop, float64, line);
  const Size intervals = wick::maximum(num - 1, 1);
  const Tensor counted = index * ((last - first) / intervals) + first;
  const Tensor values = wick::where(index < intervals, counted, last);
  if (detail::is_integer(dtype)) return wick::floor(values).to(dtype);
  return values.to(dtype);
}
/// A step that leads away from `stop` gives no elements.
template <class Start, class Stop, class Step = int>
constexpr Tensor arange(const Start& start, const Stop& stop, const Step& step = 1,
                        detail::Location line = detail::here()) {
  if constexpr (std::is_floating_point_v<Start> || std::is_floating_point_v<Stop> || std::is_floating_point_v<Step>) {
    const auto first = static_cast<double>(start);
    const auto last = static_cast<double>(stop);
    const auto stride = static_cast<double>(step);
    return wick::arange(first, (stride > 0 ? last < first : last > first) ? first : last, stride, float64, line);
  } else {
    const detail::Integer stride = step;
    return wick::arange(start,
                        stride > 0 ? wick::maximum(Size{start}, Size{stop}) : wick::minimum(Size{start}, Size{stop}),
                        stride, int64, line);
  }
}
template <class Stop>
constexpr Tensor arange(const Stop& stop) {
  return np::arange(0, stop);
}

// `sum(x)`, `sum(x, 1)`, `sum(x, {0, 2})` or `sum(x, {.axis = 1, .keepdims = true})`. The form with options is a
// template, so that a plain list prefers to be the axes.
#define WICK_REDUCTION(name, ours, operand, Axis, Options)                                                       \
  constexpr Tensor name(detail::Input x, const Axis& axis = {}) { return wick::ours({operand, x.where}, axis); } \
  template <class = void>                                                                                        \
  constexpr Tensor name(detail::Input x, const detail::Options& options) {                                       \
    return wick::ours({operand, x.where}, options.axis, options.keepdims);                                       \
  }
WICK_REDUCTION(sum, sum, *x, detail::Dims, ReduceOptions)
WICK_REDUCTION(mean, mean, *x, detail::Dims, ReduceOptions)
WICK_REDUCTION(prod, prod, *x, detail::Dims, ReduceOptions)
WICK_REDUCTION(max, amax, *x, detail::Dims, ReduceOptions)
WICK_REDUCTION(min, amin, *x, detail::Dims, ReduceOptions)
WICK_REDUCTION(any, any, wick::to(x, bool_), detail::Dims, ReduceOptions)
WICK_REDUCTION(all, all, wick::to(x, bool_), detail::Dims, ReduceOptions)
WICK_REDUCTION(argmax, argmax, detail::searchable(x), std::optional<detail::Integer>, PositionOptions)
WICK_REDUCTION(argmin, argmin, detail::searchable(x), std::optional<detail::Integer>, PositionOptions)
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
constexpr Tensor argsort(detail::Input x, detail::Integer axis = -1) {
  return wick::argsort({detail::with_rank(x, 1), x.where}, axis);
}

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
constexpr Tensor broadcast_to(detail::Input x, const detail::Sizes& shape) {
  for (const Size& size : shape)
    if (word_of(size) == -1) detail::reject(*x, {"broadcast_to", x.where}, "a size cannot be -1");
  return wick::expand(x, shape);
}
/// One shift serves several axes, and several shifts of one axis add up.
constexpr Tensor roll(detail::Input x, const detail::Sizes& shift, const detail::Dims& axis = {}) {
  if (shift.size() > 1 && axis.size() <= 1) {
    Size total;
    for (const Size& part : shift) total += part;
    return wick::roll(x, total, axis);
  }
  detail::Sizes shifts = shift;
  while (shift.size() == 1 && shifts.size() < axis.size()) shifts.push(shift[0]);
  return wick::roll(x, shifts, axis);
}
// A vector stands for the square matrix that has it in each row.
#define WICK_TRIANGLE(name)                                             \
  constexpr Tensor name(detail::Input x, const Size& k = 0) {           \
    if (x->dim() != 1) return wick::name(x, k);                         \
    return wick::name({wick::expand(x, {x->size(0), -1}), x.where}, k); \
  }
WICK_TRIANGLE(tril)
WICK_TRIANGLE(triu)
#undef WICK_TRIANGLE
constexpr Tensor flip(detail::Input x) { return wick::flip(x, detail::reversed_dims(*x)); }
constexpr Tensor flip(detail::Input x, const detail::Dims& axis) { return wick::flip(x, axis); }
constexpr Tensor repeat(detail::Input x, const Size& repeats, std::optional<detail::Integer> axis = {}) {
  return wick::repeat_interleave(x, repeats, axis);
}

constexpr Tensor concatenate(const detail::TensorList& arrays, detail::Integer axis = 0) {
  // `cat` would pass over an empty vector.
  const detail::Input first = arrays.first("concatenate");
  for (const Tensor& array : arrays.tensors)
    if (array.dim() != first->dim())
      detail::reject(*first, {"concatenate", first.where}, "the arrays differ in rank: ", detail::raw_shape(*first),
                     " against ", detail::raw_shape(array));
  detail::wrap_dim(first, axis, "concatenate");
  return wick::cat(arrays, axis);
}
constexpr Tensor vstack(detail::TensorList arrays) {
  for (Tensor& array : arrays.tensors) array = detail::with_rank({array, arrays.where}, 2);
  return concatenate(arrays, 0);
}
constexpr Tensor hstack(detail::TensorList arrays) {
  for (Tensor& array : arrays.tensors) array = detail::with_rank({array, arrays.where}, 1);
  return concatenate(arrays, arrays.first("hstack")->dim() == 1 ? 0 : 1);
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
