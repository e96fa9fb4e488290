// The kernels that make and use reduced weights that are kept row by row. They pack nothing, so a program holds such a
// weight once, as its file does, for a linear layer and an embedding alike.
#pragma once

#include <wick/kernels/indexing.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/product/epilogue.hpp>
#include <wick/kernels/product/gemm.hpp>

namespace wick::detail::kernels {

inline bool run_reduce_weight(const Task& task) {
  const FullWeight weight{task, task.attributes[1] != 0};
  if (!are_finite(weight.data, weight.rows * weight.features)) return task.fail("an element is not finite");
  // The portable versions, so that a file is the same wherever it was made.
#define WICK_PACK(name, ...) portable::pack_weight<RowFormat::name>,
  constexpr bool (*packers[])(const Task&, const FullWeight&) = {WICK_STORED_ROW_FORMATS(WICK_PACK)};
#undef WICK_PACK
  return packers[find_weight_format(task.output_type().dtype)](task, weight);
}

inline Needs measure_reduce_weight(const Task& task) { return {.scratch = bytes_of<double>(task.output_shape()[0])}; }

constexpr Kernel reduce_weight() { return unplanned<run_reduce_weight>(measure_reduce_weight); }

/// The weight whose elements are operand `first`, with its scales after it.
struct ReducedOperand {
  int format;  ///< Its row of `weight_formats`.
  i64 rows;
  i64 features;
  ReducedWeight whole;

  ReducedOperand(const Task& task, int first)
      : format{find_weight_format(task.type(first).dtype)},
        rows{task.shape(first)[0]},
        features{task.shape(first)[1] * weight_formats[format].weights_per_element()},
        whole{{task.input<std::uint8_t>(first), features * weight_formats[format].bits / 8}} {
    if (!weight_formats[format].has_scales) return;
    whole.row_scales = task.input<float>(first + 1);
    whole.feature_scales = whole.row_scales + rows;
  }

  ReducedWeight from(i64 row, i64 feature) const {
    const Rows<const std::uint8_t> elements{whole.elements[row] + feature * weight_formats[format].bits / 8,
                                            whole.elements.stride};
    if (!whole.row_scales) return {elements};
    return {elements, whole.row_scales + row, whole.feature_scales + feature};
  }
};

/// Widens the panels of a linear layer's weight, from one of its rows on.
struct ReducedSource {
  const ReducedOperand& weight;
  i64 first_row;
  float* room;

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    const i64 width = simd.padded(panel.columns);
    simd.reduced_products.formats[weight.format].widen_panel(
        weight.from(first_row + panel.first_column, panel.first_step), panel.columns, panel.depth, {room, width});
    return {room, width};
  }
};

enum class ReducedRoute : std::uint8_t { dot_products, widened_panels };

constexpr ReducedRoute reduced_route(i64 rows, i64 depth, i64 columns) {
  // Up to this many rows, dot products cost less than transposing the weight.
  constexpr i64 few = 16;
  if (depth > longest_run) return ReducedRoute::widened_panels;
  return rows <= few || columns <= 4 || depth == 0 ? ReducedRoute::dot_products : ReducedRoute::widened_panels;
}

/// The product of a linear layer without its weight. Its optional operands are `bias` and the residual after that.
inline Product layer_product(const Task& task, int bias, const Epilogue& epilogue) {
  const Shape& x = task.shape(0);
  const i64 depth = x[x.rank - 1];
  const i64 columns = task.output_shape()[x.rank - 1];
  return {.rows = x.numel(0, x.rank - 1),
          .depth = depth,
          .columns = columns,
          .a = {task.input<float>(0), depth},
          .c = {task.output<float>(), columns},
          .addend = {task.input_count > bias ? task.input<float>(bias) : nullptr, 0},
          .residual = {task.input_count > bias + 1 ? task.input<float>(bias + 1) : nullptr, columns},
          .bounds = epilogue.clamping()};
}

/// Calls `work(part, first_column, scratch)` with a band of columns for each thread, in multiples of `unit`.
template <class Work>
void share_columns(const Task& task, const Product& whole, i64 unit, const Work& work) {
  // Fetching a weight takes as long as several multiply-adds.
  const i64 threads = threads_for(task, times(greater(whole.rows, 4), whole.columns * whole.depth));
  const i64 parts = lesser(threads, ceil_divide(whole.columns, unit));
  for_each_part(task, threads, parts, [&](i64 part, void* scratch) {
    const Interval own = part_of(whole.columns, unit, parts, part);
    work(block_of(whole, 0, whole.rows, own.first, own.size()), own.first, scratch);
  });
}

template <Run Routine>
Run prepare_epilogue(const Task& task, Epilogue& epilogue) {
  epilogue = epilogue_of(task);
  return Routine;
}

inline bool run_reduced_linear(const Task& task) {
  const Simd& simd = *task.simd;
  const auto& epilogue = task.get_plan<Epilogue>();
  const ReducedOperand weight{task, 1};
  share_columns(
      task, layer_product(task, 3, epilogue), simd.panel_width, [&](const Product& part, i64 first, void* scratch) {
        if (reduced_route(part.rows, part.depth, part.columns) == ReducedRoute::widened_panels)
          return gemm(simd, part, ReducedSource{weight, first, static_cast<float*>(scratch)}, 0, epilogue.activation);
        simd.reduced_products.formats[weight.format].multiply(part, weight.from(first, 0));
        activate(part, epilogue.activation);
      });
  return true;
}

inline Needs measure_reduced_linear(const Task& task) {
  // A panel is written in whole squares.
  const Simd& simd = *task.simd;
  return {.thread_scratch = bytes_of<float>(panel_floats(simd, task.shape(0)[task.shape(0).rank - 1]) +
                                            simd.lanes * simd.panel_width)};
}

constexpr Kernel reduced_linear() {
  return calling<&Simd::reduced_products, &Simd::multiply_panel, &Simd::multiply_transposed>(
      planned<prepare_epilogue<run_reduced_linear>, measure_reduced_linear>);
}

inline bool run_reduced_embedding(const Task& task) {
  const Indices indices{task, 2};
  if (!indices.check(task, 0)) return false;
  const ReducedOperand weight{task, 0};
  const auto widen_row = task.simd->widen_row.formats[weight.format];
  for (i64 at = 0; at < indices.count(); ++at)
    widen_row(weight.whole, indices[at], task.output<float>() + at * weight.features, weight.features);
  return true;
}

constexpr Kernel reduced_embedding() { return calling<&Simd::widen_row>(unplanned<run_reduced_embedding>()); }

}  // namespace wick::detail::kernels
