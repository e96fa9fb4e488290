// The kernels that make and use weights of 8 or 16 bits. They pack nothing, so a program holds such a weight once, as
// its file does, for a linear layer and an embedding alike.
#pragma once

#include <wick/kernels/indexing.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/product/gemm.hpp>

namespace wick::detail::kernels {

/// The operand of `reduce_weight`, by the rows and features of its result.
struct FullWeight {
  const float* data;
  i64 rows;
  i64 features;
  bool transposed;

  /// Calls `visit(row, feature, value)` for every element, in blocks that suit the cache whichever way it is stored.
  template <class Visit>
  void for_each(Visit visit) const {
    const i64 band = transposed ? 16 : features;
    const i64 row_stride = transposed ? 1 : features;
    const i64 feature_stride = transposed ? rows : 1;
    for (i64 first = 0; first < features && rows > 0; first += band)
      for (i64 row = 0; row < rows; ++row)
        for (i64 feature = first, end = lesser(features, first + band); feature < end; ++feature)
          visit(row, feature, data[row * row_stride + feature * feature_stride]);
  }
};

template <class Stored>
bool round_weight(const Task& task, const FullWeight& weight) {
  bool fits = true;
  weight.for_each([&](i64 row, i64 feature, float value) {
    const auto rounded = convert<Stored>(value);
    fits &= math::is_finite(widen(rounded));
    write(task.output<Stored>(), row * weight.features + feature, rounded);
  });
  return fits || task.fail("an element is too large for ", task.output_type().dtype);
}

/// Trained networks have input features that are huge where their weights are small. One scale a row would round those
/// weights coarsely, so each feature has a scale too: its largest weight, as a multiple of the mean size in that
/// weight's row. Rows then count alike, however their sizes differ.
inline void quantize_weight(const Task& task, const FullWeight& weight) {
  constexpr double levels = 127;
  constexpr float least_feature_scale = 0x1p-16F;
  auto* row_scales = task.output<float>(1);
  float* feature_scales = row_scales + weight.rows;
  auto* sizes = static_cast<double*>(task.scratch);
  zero_bytes(sizes, static_cast<i64>(bytes_of<double>(weight.rows)));
  zero_bytes(row_scales, static_cast<i64>(task.output_type(1).bytes()));
  const auto raise_to = [](float& largest, float x) { largest = x > largest ? x : largest; };
  const auto size_of = [](float x) { return static_cast<double>(__builtin_fabsf(x)); };

  weight.for_each([&](i64 row, i64, float value) { sizes[row] += size_of(value); });
  for (i64 row = 0; row < weight.rows; ++row) sizes[row] = sizes[row] > 0 ? 1 / sizes[row] : 0;
  weight.for_each([&](i64 row, i64 feature, float value) {
    raise_to(feature_scales[feature], static_cast<float>(size_of(value) * sizes[row]));
  });
  float largest = 0x1p-64F;
  for (i64 feature = 0; feature < weight.features; ++feature) raise_to(largest, feature_scales[feature]);
  for (i64 feature = 0; feature < weight.features; ++feature)
    raise_to(feature_scales[feature] /= largest, least_feature_scale);

  weight.for_each([&](i64 row, i64 feature, float value) {
    raise_to(row_scales[row], static_cast<float>(size_of(value) / (levels * double{feature_scales[feature]})));
  });
  weight.for_each([&](i64 row, i64 feature, float value) {
    const double step = double{row_scales[row]} * double{feature_scales[feature]};
    const double steps = step > 0 ? size_of(value) / step : 0;
    const int level = (static_cast<int>(2 * (steps < levels ? steps : levels)) + 1) / 2;
    task.output<std::uint8_t>()[row * weight.features + feature] =
        static_cast<std::uint8_t>(value < 0 ? -level : level);
  });
}

inline bool run_reduce_weight(const Task& task) {
  const Type& elements = task.output_type();
  const FullWeight weight{task.input<float>(0), elements.shape[0], elements.shape[1], task.attributes[1] != 0};
  for (i64 at = 0, count = elements.shape.numel(); at < count; ++at)
    if (!math::is_finite(weight.data[at])) return task.fail("an element is not finite");
  if (elements.dtype == DType::f16) return round_weight<Half>(task, weight);
  if (elements.dtype == DType::bf16) return round_weight<BrainFloat>(task, weight);
  quantize_weight(task, weight);
  for (i64 row = 0; row < weight.rows; ++row)
    if (!math::is_finite(task.output<float>(1)[row])) return task.fail("an element is too large to scale");
  return true;
}

inline Needs measure_reduce_weight(const Task& task) {
  return {.scratch = task.output_type().dtype == DType::u8 ? bytes_of<double>(task.output_shape()[0]) : 0};
}

constexpr Kernel reduce_weight() { return {unplanned<run_reduce_weight>().prepare, 0, measure_reduce_weight}; }

/// The weight whose elements are operand `first`, from a row and a feature on.
inline ReducedWeight reduced_weight(const Task& task, int first, i64 row = 0, i64 feature = 0) {
  const Shape& shape = task.shape(first);
  const i64 size = element_size(task.type(first));
  const Rows<const std::uint8_t> elements{task.input<std::uint8_t>(first) + (row * shape[1] + feature) * size,
                                          shape[1] * size};
  if (task.type(first).dtype != DType::u8) return {elements};
  const auto* scales = task.input<float>(first + 1);
  return {elements, scales + row, scales + shape[0] + feature};
}

inline const ReducedRoutines& reduced_routines(const Task& task, int first) {
  const DType dtype = task.type(first).dtype;
  return task.simd->reduced[dtype == DType::u8 ? 0 : dtype == DType::f16 ? 1 : 2];
}

/// Widens the panels of a linear layer's weight, from one of its rows on.
struct ReducedSource {
  const Task& task;
  i64 first_row;
  float* room;

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    const i64 width = simd.padded(panel.columns);
    const ReducedWeight weight = reduced_weight(task, 1, first_row + panel.first_column, panel.first_step);
    reduced_routines(task, 1).widen_panel(weight, panel.columns, panel.depth, {room, width});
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

inline bool run_reduced_linear(const Task& task) {
  if (has_empty_result(task)) return true;
  const Simd& simd = *task.simd;
  const i64 rows = task.shape(0).numel(0, task.shape(0).rank - 1);
  const i64 columns = task.shape(1)[0];
  const i64 depth = task.shape(1)[1];
  // Fetching a weight takes as long as several multiply-adds.
  const i64 threads = threads_for(task, times(greater(rows, 2), columns * depth));
  const i64 parts = lesser(threads, ceil_divide(columns, simd.panel_width));
  for_each_part(task, threads, parts, [&](i64 part, void* scratch) {
    const i64 first = start_of_part(columns, simd.panel_width, parts, part);
    const Product product{.rows = rows,
                          .depth = depth,
                          .columns = start_of_part(columns, simd.panel_width, parts, part + 1) - first,
                          .a = {task.input<float>(0), depth},
                          .c = {task.output<float>() + first, columns},
                          .addend = {task.input_count > 3 ? task.input<float>(3) + first : nullptr, 0}};
    if (reduced_route(rows, depth, product.columns) == ReducedRoute::dot_products)
      reduced_routines(task, 1).multiply(product, reduced_weight(task, 1, first));
    else gemm(simd, product, ReducedSource{task, first, static_cast<float*>(scratch)});
  });
  return true;
}

inline Needs measure_reduced_linear(const Task& task) {
  // A panel is written in whole squares.
  const Simd& simd = *task.simd;
  return {.thread_scratch = bytes_of<float>(panel_floats(simd, task.shape(1)[1]) + simd.lanes * simd.panel_width)};
}

constexpr Kernel reduced_linear() { return {unplanned<run_reduced_linear>().prepare, 0, measure_reduced_linear}; }

inline bool run_reduced_embedding(const Task& task) {
  const Indices indices{task, 2};
  if (!indices.check(task, 0)) return false;
  const ReducedWeight weight = reduced_weight(task, 0);
  const i64 features = task.shape(0)[1];
  for (i64 at = 0; at < indices.count(); ++at)
    reduced_routines(task, 0).widen_row(weight, indices[at], task.output<float>() + at * features, features);
  return true;
}

constexpr Kernel reduced_embedding() { return unplanned<run_reduced_embedding>(); }

}  // namespace wick::detail::kernels
