// A linear layer on one row, with packed weights that are too many for the second-level cache.
//
// It goes as fast as one core can fetch. The hardware prefetcher runs only a little ahead on each stream of addresses,
// so several streams keep more fetches in flight than one does. The result is the same for any number of them.
#pragma once

#include <wick/kernels/product/gemm.hpp>
#include <wick/platform/cpu.hpp>

namespace wick::detail::kernels {

WICK_HIDDEN inline constexpr AddRoutines streaming_routines =
    WICK_MICROCONTROLLER ? add_no_routines : routine_list<&Simd::multiply_streams>;

constexpr bool is_worth_streaming(i64 rows, i64 depth, i64 columns) {
  return !WICK_MICROCONTROLLER && rows == 1 && depth * columns > i64{1} << 18;
}

/// Computes the columns of all whole panels, and returns how many those are.
inline i64 multiply_streaming(const Simd& simd, const Product& whole, const PackedSource& source, i64 streams) {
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
