// Sharing a channels-first convolution between threads. Each is a batch of matrix products, one for each group of each
// image, whose right operands are built a panel at a time.
#pragma once

#include <wick/kernels/convolution/plan.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/product/gemm.hpp>

namespace wick::detail::kernels {

/// Up to this many positions would leave most lanes of a panel idle, so each gets a dot product with every filter.
inline i64 few_positions(const Simd& simd) { return simd.lanes / 2; }

/// A depthwise layer is a `Stencil` over a padded copy of each plane. Beyond these, the matrix products take over.
inline constexpr i64 most_stencil_floats = i64{1} << 18;
inline constexpr i64 most_stencil_taps = 128;

/// Some rows and columns of some of the products.
struct Share {
  Interval items;
  Interval columns;
  Interval rows;

  Product of(const Product& whole) const {
    return block_of(whole, rows.first, rows.size(), columns.first, columns.size());
  }

  /// Computes this share of one product, whose right operand comes from `source`.
  template <class Source>
  void multiply(const Simd& simd, const Product& whole, const Source& source, i64 width = 0) const {
    const auto shifted = [&](const Simd& /*same*/, Panel panel) {
      panel.first_column += columns.first;
      return source(simd, panel);
    };
    gemm(simd, of(whole), shifted, width);
  }
};

/// The size of the batch.
struct Products {
  i64 items = 1;
  i64 columns = 1;
  i64 rows = 1;
  i64 depth = 1;  ///< Multiply-adds for each element of a result.

  /// Cuts the first of items, columns and rows that divides evenly enough, or else the one with the most pieces. Rows
  /// come last, since threads that share columns each build the same panels.
  Share share(const Simd& simd, i64 threads, i64 thread) const {
    Share all{{0, items}, {0, columns}, {0, rows}};
    Interval* const axes[] = {&all.items, &all.columns, &all.rows};
    const i64 units[] = {1, simd.panel_width, tile_rows};
    const auto pieces = [&](int axis) { return ceil_divide(axes[axis]->last, units[axis]); };
    const auto is_even = [&](int axis) {
      return axes[axis]->last % (threads * units[axis]) == 0 || pieces(axis) >= 4 * threads;
    };
    int cut = 0;
    for (int axis = 1; axis < 3 && !is_even(cut); ++axis)
      if (is_even(axis) || pieces(axis) > pieces(cut)) cut = axis;
    *axes[cut] = part_of(axes[cut]->last, units[cut], threads, thread);
    return all;
  }
};

/// Calls `work(share, scratch)` for shares that are not empty, and together cover every product once.
template <class Work>
void for_each_share(const Task& task, const Products& products, const Work& work) {
  const i64 threads = threads_for(task, times(products.items * products.rows * products.columns, products.depth));
  for_each_part(task, threads, threads, [&](i64 thread, void* scratch) {
    const Share share = threads == 1 ? Share{{0, products.items}, {0, products.columns}, {0, products.rows}}
                                     : products.share(*task.simd, threads, thread);
    if (share.items.size() > 0 && share.columns.size() > 0 && share.rows.size() > 0) work(share, scratch);
  });
}

/// The rows of a panel of patches that belong to one tap of the kernel. There is one for each of some channels.
struct TapRows {
  i64 row = 0;  ///< Of the tap.
  i64 column = 0;
  i64 first_channel = 0;
  i64 channels = 0;
  Rows<float> patches{};
};

/// Calls `fill(TapRows)` for each tap in a panel, whose steps run through [channels, height, width] of the kernel.
template <class Fill>
WICK_INLINE Rows<const float> for_each_tap(const Panel& panel, i64 height, i64 width, Rows<float> patches, Fill fill) {
  const i64 taps = height * width;
  const i64 rounds = panel.depth / taps;
  TapRows tap{panel.first_step % taps / width, panel.first_step % width, panel.first_step / taps};
  for (i64 step = 0; step < lesser(taps, panel.depth); ++step) {
    tap.channels = rounds + (rounds * taps + step < panel.depth ? 1 : 0);
    tap.patches = {patches[step], taps * patches.stride};
    fill(tap);
    if (++tap.column < width) continue;
    tap.column = 0;
    if (++tap.row == height) tap = {.first_channel = tap.first_channel + 1};
  }
  return {patches.data, patches.stride};
}

}  // namespace wick::detail::kernels
