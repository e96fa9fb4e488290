// Sharing a channels-first convolution between threads. Each is a batch of matrix products, one for each group of each
// image, whose right operands are built a panel at a time.
#pragma once

#include <wick/kernels/convolution/plan.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/product/gemm.hpp>

namespace wick::detail::kernels {

/// Up to this many positions would leave most lanes of a panel idle, so each gets a dot product with every filter.
inline i64 few_positions(const Simd& simd) { return simd.lanes / 2; }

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
    const i64 count = axes[cut]->last;
    *axes[cut] = {start_of_part(count, units[cut], threads, thread),
                  start_of_part(count, units[cut], threads, thread + 1)};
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

}  // namespace wick::detail::kernels
