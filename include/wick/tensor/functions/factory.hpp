// Making tensors, and making a size from one.
#pragma once

#include <wick/tensor/conversion.hpp>

namespace wick {
namespace detail {

template <Element T, class Range>
constexpr Tensor copy_elements(const Range& elements, const Shape& shape, Location where) {
  const Type type{dtype_of<T>, shape};
  if (!is_valid(shape) || static_cast<i64>(std::ranges::size(elements)) != shape.numel())
    reject(Symbol{}, {"tensor", where}, std::ranges::size(elements), " elements do not make ", shape);
  const Ref<Storage> storage = allocate(type);
  unsigned char* to = storage->data();
  for (const T element : elements) {
    const auto bytes = std::bit_cast<std::array<unsigned char, sizeof(T)>>(element);
    to = std::copy(bytes.begin(), bytes.end(), to);
  }
  const Tensor result = make_tensor(type, storage);
  // Work on it is recorded from here on, as it must be in constant evaluation.
  if (!std::is_constant_evaluated() && context.tracer) return context.tracer->lift(result);
  return result;
}

}  // namespace detail

/// A tensor with a copy of `elements` in row-major order. Its element type is theirs.
template <std::ranges::sized_range Range>
  requires Element<std::ranges::range_value_t<Range>>
constexpr Tensor tensor(const Range& elements, const detail::Sizes& shape, detail::Location where = detail::here()) {
  return detail::copy_elements<std::ranges::range_value_t<Range>>(elements, shape.shape(), where);
}
template <Element T>
constexpr Tensor tensor(std::initializer_list<T> elements, const detail::Sizes& shape,
                        detail::Location where = detail::here()) {
  return detail::copy_elements<T>(elements, shape.shape(), where);
}
/// Without a shape, the result has one dimension.
template <std::ranges::sized_range Range>
  requires Element<std::ranges::range_value_t<Range>>
constexpr Tensor tensor(const Range& elements) {
  return tensor(elements, {std::ranges::size(elements)});
}
template <Element T>
constexpr Tensor tensor(std::initializer_list<T> elements) {
  return tensor(elements, {elements.size()});
}
/// A copy of what a view shows.
inline Tensor tensor(const View& view) { return detail::make_tensor(view); }

/// A tensor whose elements are all `value`. Without a dtype, a real gives `f32` and an integer `i64`.
constexpr Tensor full(const detail::Sizes& shape, const Scalar& value, std::optional<DType> dtype = {},
                      detail::Location where = detail::here()) {
  const DType result = dtype.value_or(detail::default_dtype(value));
  detail::require_fits(value, result, {"full", where});
  if (!value.is_symbolic())
    return detail::bind(detail::Op::full, where, {}, {result, number_of(value).element(result)}, shape);
  const Tensor element = detail::tensor_of(value, result, where);
  if (shape.size() == 0) return element;
  return detail::bind(detail::Op::expand, where, {element}, {}, shape);
}
constexpr Tensor zeros(const detail::Sizes& shape, DType dtype = DType::f32, detail::Location where = detail::here()) {
  return full(shape, 0, dtype, where);
}
constexpr Tensor ones(const detail::Sizes& shape, DType dtype = DType::f32, detail::Location where = detail::here()) {
  return full(shape, 1, dtype, where);
}
/// With the sizes one by one: `zeros(2, 3)`.
template <detail::SizeItem Second, detail::SizeItem... Others>
constexpr Tensor zeros(const detail::FirstSize& first, const Second& second, const Others&... others) {
  return zeros({first.size, second, others...}, DType::f32, first.where);
}
template <detail::SizeItem Second, detail::SizeItem... Others>
constexpr Tensor ones(const detail::FirstSize& first, const Second& second, const Others&... others) {
  return ones({first.size, second, others...}, DType::f32, first.where);
}
constexpr Tensor full_like(detail::Input x, const Scalar& value, std::optional<DType> dtype = {}) {
  return full(x->sizes(), value, dtype.value_or(x->dtype()), x.where);
}
constexpr Tensor zeros_like(detail::Input x, std::optional<DType> dtype = {}) { return full_like(x, 0, dtype); }
constexpr Tensor ones_like(detail::Input x, std::optional<DType> dtype = {}) { return full_like(x, 1, dtype); }

/// `start`, `start + step`, ... up to but not including `end`.
constexpr Tensor arange(const Size& start, const Size& end, detail::Integer step = 1, DType dtype = DType::i64,
                        detail::Location where = detail::here()) {
  using detail::Op;
  const detail::i64 stride = step;
  const Size span = stride > 0 ? end - start : start - end;
  const detail::Origin origin{"arange", where};
  if (dtype == DType::boolean) detail::reject(symbol_of(span), origin, "is not defined on bool");
  for (const Size* bound : {&start, &end})
    if (const detail::i64 word = word_of(*bound);
        word == detail::lowest_plain_size || word == -detail::lowest_plain_size)
      detail::reject(symbol_of(span), origin, "counts only between -2^62 and 2^62; add an offset to the result");
  if (stride == 0 || (!span.is_symbolic() && span < 0))
    detail::reject(symbol_of(span), origin, "a step of ", stride, " never reaches the end");
  else if (detail::bounds_of(span).low < 0)
    detail::record_at_most(0, span, "the step of arange reaches the end", origin);
  const detail::i64 pace = stride < 0 ? -stride : stride;
  Tensor result = detail::bind(Op::arange, where, {}, {(span + (pace - 1)) / pace});
  if (stride != 1) result = detail::bind(Op::mul, where, {result, detail::tensor_of(stride, DType::i64, where)});
  if (word_of(start) != 0) result = detail::bind(Op::add, where, {result, detail::tensor_of(start, DType::i64, where)});
  return detail::cast(result, dtype, where);
}
constexpr Tensor arange(const Size& start, const Size& end, DType dtype, detail::Location where = detail::here()) {
  return arange(start, end, 1, dtype, where);
}
constexpr Tensor arange(const Size& end, DType dtype = DType::i64, detail::Location where = detail::here()) {
  return arange(0, end, 1, dtype, where);
}

/// With a real among its arguments, `arange` counts in `f64` and gives `f32`. For an integer `dtype`, the start and the
/// step lose their fractions once the elements are counted.
template <detail::Arithmetic Start, detail::Arithmetic End, detail::Arithmetic Step = int>
  requires(std::floating_point<Start> || std::floating_point<End> || std::floating_point<Step>)
constexpr Tensor arange(Start start, End end, Step step = 1, DType dtype = DType::f32,
                        detail::Location where = detail::here()) {
  using detail::Op;
  const double count = detail::in_float_mode([&] {
    const double span = static_cast<double>(end) - static_cast<double>(start);
    const auto stride = static_cast<double>(step);
    return stride == 0 || span * stride < 0 ? -1 : detail::math::ceil(span / stride);
  });
  if (!(count >= 0 && count <= detail::max_elements))
    detail::reject(detail::Symbol{}, {"arange", where}, "a step of ", static_cast<double>(step),
                   " never reaches the end");
  if (dtype == DType::boolean) detail::reject(detail::Symbol{}, {"arange", where}, "is not defined on bool");
  const DType counted = detail::scalar_dtype(dtype);
  detail::require_fits(start, counted, {"arange", where});
  const Tensor steps = arange(static_cast<detail::i64>(count), counted, where);
  const Tensor scaled = detail::bind(Op::mul, where, {steps, detail::tensor_of(step, counted, where)});
  return detail::cast(detail::bind(Op::add, where, {scaled, detail::tensor_of(start, counted, where)}), dtype, where);
}
template <detail::Arithmetic Start, detail::Arithmetic End>
  requires(std::floating_point<Start> || std::floating_point<End>)
constexpr Tensor arange(Start start, End end, DType dtype, detail::Location where = detail::here()) {
  return arange(start, end, 1, dtype, where);
}
constexpr Tensor arange(std::floating_point auto end, DType dtype = DType::f32,
                        detail::Location where = detail::here()) {
  return arange(0, end, 1, dtype, where);
}

/// The size that an integer tensor of one element holds. It is an error, when the program runs, for it to lie outside
/// 0 to `bound`; memory is planned for the bound.
constexpr Size to_size(detail::Input x, detail::Integer bound) {
  const Tensor integer = detail::cast(*x, detail::is_integer(x->dtype()) ? DType::i64 : x->dtype(), x.where);
  const Tensor checked = detail::bind(detail::Op::to_size, x.where, {integer}, {bound});
  detail::Handler* tracer = detail::tracer_of(checked);
  if (!tracer || detail::is_plain(checked)) return checked.item<detail::i64>(x.where);
  return tracer->bounded_size(checked, bound);
}
constexpr Size to_size(const Scalar& x, detail::Integer bound, detail::Location where = detail::here()) {
  if (!x.is_symbolic() && x.dtype() == DType::i64 && number_of(x).bits >= 0 && number_of(x).bits <= bound)
    return number_of(x).bits;
  return to_size({detail::tensor_of(x, x.dtype(), where), where}, bound);
}

}  // namespace wick
