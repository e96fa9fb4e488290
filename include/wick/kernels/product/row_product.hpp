// A linear layer on one row.
//
// With weights that fit in the second-level cache, a call may take only nanoseconds, so it is a single routine with all
// its choices made beforehand. With more packed weights, it goes as fast as one core can fetch. The hardware prefetcher
// runs only a little ahead on each stream of addresses, so several streams keep more fetches in flight than one does.
// The result is the same for any number of them.
#pragma once

#include <wick/kernels/product/epilogue.hpp>
#include <wick/kernels/product/gemm.hpp>
#include <wick/platform/cpu.hpp>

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
  static_cast<unsigned char*>(packed)[PackedSource::bytes(*task.simd, depth, columns)] =
      are_finite(task.input<float>(1), depth * columns) ? 1 : 0;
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

WICK_HIDDEN inline constexpr AddRoutines streaming_routines =
    WICK_MICROCONTROLLER ? add_no_routines : routine_list<&Simd::multiply_streams>;

constexpr bool is_worth_streaming(i64 rows, i64 depth, i64 columns) {
  return !WICK_MICROCONTROLLER && rows == 1 && depth * columns > most_row_weights;
}

/// Computes the columns of all whole panels, and returns how many those are.
WICK_SMALL inline i64 multiply_streaming(const Simd& simd, const Product& whole, const PackedSource& source,
                                         i64 streams) {
  const i64 width = simd.panel_width;
  const i64 panels = whole.columns / width;
  const i64 apart = ceil_divide(panels, streams);
  alignas(alignment) float sums[most_streams * widest_panel];
  for (i64 first = 0; first < apart; ++first) {
    const i64 count = ceil_divide(panels - first, apart);
    const i64 size = width * whole.depth;
    simd.multiply_streams(whole.a.data, whole.depth, {source.panels + first * size, apart * size}, count, sums);
    for (i64 stream = 0; stream < count; ++stream)
      finish_row(simd, whole, 0, (first + stream * apart) * width, width, sums + stream * width);
  }
  return panels * width;
}

}  // namespace wick::detail::kernels
