// Factories whose elements are computed from their positions.
#pragma once

#include <wick/tensor/functions/pointwise.hpp>
#include <wick/tensor/functions/shape.hpp>
#include <wick/tensor/scalar_math.hpp>

namespace wick {

/// [rows, columns], with ones on the diagonal.
constexpr Tensor eye(const Size& rows, const Size& columns, DType dtype = DType::f32,
                     detail::Location where = detail::here()) {
  const auto positions = [where](const Size& count) { return detail::bind(detail::Op::arange, where, {}, {count}); };
  const Tensor row = reshape({positions(rows), where}, {rows, 1});
  return detail::cast(eq({row, where}, positions(columns)), dtype, where);
}
constexpr Tensor eye(const Size& size, DType dtype = DType::f32, detail::Location where = detail::here()) {
  return eye(size, size, dtype, where);
}

/// `steps` evenly spaced values from `start` to `end`, both included.
constexpr Tensor linspace(const Scalar& start, const Scalar& end, const Size& steps, DType dtype = DType::f32,
                          detail::Location where = detail::here()) {
  using detail::cast;
  if (dtype == DType::boolean) detail::reject(symbol_of(steps), {"linspace", where}, "is not defined on bool");
  for (const Scalar* bound : {&start, &end}) detail::require_fits(*bound, dtype, {"linspace", where});
  const Tensor first = cast(detail::tensor_of(start, dtype, where), DType::f64, where);
  const Tensor last = cast(detail::tensor_of(end, dtype, where), DType::f64, where);
  const Tensor index = cast(detail::bind(detail::Op::arange, where, {}, {steps}), DType::f64, where);
  const Tensor step = div({sub({last, where}, first), where}, maximum(steps - 1, 1));
  // Each half is counted from its own end, so that both ends are exact.
  const Tensor from_start = add({first, where}, mul({index, where}, step));
  const Tensor from_end = sub({last, where}, mul({sub(steps - 1, {index, where}), where}, step));
  Tensor result = wick::where({lt({index, where}, steps / 2), where}, from_start, from_end);
  // A single value is the start, even where the step is infinite.
  if (detail::bounds_of(steps).low <= 1)
    result = wick::where({detail::tensor_of(Scalar{steps} == 1, DType::boolean, where), where}, first, result);
  return cast(result, dtype, where);
}

}  // namespace wick
