// A linear layer on one row, with weights that fit in the second-level cache. Such a call may take only nanoseconds, so
// it is a single routine with all its choices made beforehand.
#pragma once

#include <wick/kernels/product/epilogue.hpp>
#include <wick/kernels/product/gemm.hpp>

namespace wick::detail::kernels {

inline constexpr i64 most_row_weights = i64{1} << 18;

/// Weights that crowd the first-level cache take longer to read than to multiply. It then pays to pass over those of
/// zero inputs, which are about half after a `relu`.
constexpr bool may_skip_zeros(i64 depth, i64 columns) {
  return depth >= 16 && depth * columns > i64{1} << 13 && depth * columns <= most_row_weights;
}

/// Packed weights that may be skipped are followed by a flag, which says that they are all finite: zero times infinity
/// is not zero.
inline std::size_t bytes_with_flag(const Simd& simd, i64 depth, i64 columns) {
  return PackedSource::bytes(simd, depth, columns) + (may_skip_zeros(depth, columns) ? sizeof(bool) : 0);
}

inline void flag_finite_weights(const Task& task, i64 depth, i64 columns, void* packed) {
  if (!may_skip_zeros(depth, columns)) return;
  // Only an exponent of all ones carries into the sign.
  std::uint32_t carries = 0;
  for (i64 at = 0; at < depth * columns; ++at)
    carries |= (read<std::uint32_t>(task.data[1], at) & 0x7f800000) + 0x800000;
  static_cast<unsigned char*>(packed)[PackedSource::bytes(*task.simd, depth, columns)] = carries >> 31 == 0 ? 1 : 0;
}

/// The routine for an f32 product of some depth, whose plan then replaces the task's, or null if there is none.
inline Run plan_row_product(const Task& task, i64 rows, i64 depth, i64 columns, Epilogue epilogue) {
  // One sum would be slow and inexact for a longer dot product.
  constexpr i64 longest_dot = 256;
  if (rows != 1 || depth > (task.packed ? longest_run : longest_dot)) return nullptr;
  if (task.packed ? depth * columns > most_row_weights : columns > 1) return nullptr;
  const bool skips_zeros =
      task.packed && may_skip_zeros(depth, columns) &&
      static_cast<const unsigned char*>(task.packed)[PackedSource::bytes(*task.simd, depth, columns)] != 0;
  task.make_plan<RowPlan>() = {
      depth, columns, epilogue.activation, epilogue.bounds, epilogue.clamping() != nullptr, skips_zeros};
  return task.packed ? task.simd->multiply_packed_row : task.simd->multiply_row_by_column;
}

}  // namespace wick::detail::kernels
