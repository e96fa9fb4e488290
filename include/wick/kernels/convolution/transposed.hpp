// Transposed convolution: a convolution run backwards, so its plan is that of the one from the result to the input.
//
// The transposed weights times the input give patches [channels * taps, positions], a tile at a time, and each patch
// is added to the place that the convolution would have read it from.
#pragma once

#include <utility>

#include <wick/kernels/convolution/driver.hpp>
#include <wick/kernels/element.hpp>

namespace wick::detail::kernels {

/// The most rows and columns of the patches that exist at once.
inline constexpr i64 patch_rows = 8 * tile_rows;
inline constexpr i64 patch_columns = 256;

/// Adds the row of a tile that belongs to `tap` into the `part` of one plane of the result.
template <class T>
void spread_tap(const ConvolutionPlan& plan, i64 tap, Interval positions, const T* values, T* plane, Interval part) {
  const Slide& across = plan.across;
  const i64 stride = across.window.stride;
  const i64 tap_row = tap / across.taps;
  const i64 tap_column = tap % across.taps;
  i64 row = positions.first / across.output;
  i64 column = positions.first % across.output;
  // Most rows are whole, and all of those are cut alike.
  const Interval of_whole_row = inside(across.source(0, tap_column), stride, across.output, across.input);
  for (i64 left = positions.last - positions.first; left > 0; ++row, column = 0) {
    const i64 count = lesser(across.output - column, left);
    const i64 y = plan.down.source(row, tap_row);
    const i64 x = across.source(column, tap_column);
    if (y >= 0 && y < plan.down.input) {
      const i64 start = greater(part.first - y * across.input, 0);
      const i64 end = lesser(part.last - y * across.input, across.input);
      const bool is_whole = count == across.output && start == 0 && end == across.input;
      const auto [first, last] = is_whole ? of_whole_row : inside(x - start, stride, count, end - start);
#pragma GCC unroll 4
      for (i64 at = first; at < last; ++at) plane[y * across.input + x + at * stride] += values[at];
    }
    values += count;
    left -= count;
  }
}

/// The input positions whose patches may reach `part` of a plane of the result.
inline Interval positions_reaching(const ConvolutionPlan& plan, Interval part) {
  const auto along = [](const Slide& slide, i64 first, i64 last) {
    const i64 reach = (slide.taps - 1) * slide.window.dilation;
    return inside(slide.source(0, slide.taps - 1) - first, slide.window.stride, slide.output, last - first + reach);
  };
  if (plan.down.input == 1 && plan.down.output == 1) return along(plan.across, part.first, part.last);
  const Interval rows = along(plan.down, part.first / plan.across.input, ceil_divide(part.last, plan.across.input));
  return {rows.first * plan.across.output, rows.last * plan.across.output};
}

/// The rows of a share are channels of the result, and its columns are elements of their planes. So no two threads add
/// to one element, and only the patches on a border are computed twice.
template <class T>
void spread_share(const Task& task, const Share& share, T* patches) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  for (i64 item = share.items.first; item < share.items.last; ++item) {
    for (i64 map = item * plan.channels + share.rows.first; map < item * plan.channels + share.rows.last; ++map) {
      const T bias = task.input_count > 2 ? task.input<T>(2)[map % (plan.groups * plan.channels)] : 0;
      fill(&bias, sizeof(T), task.output<T>() + map * plan.plane() + share.columns.first, share.columns.size());
    }
  }
  if (task.shape(0).numel() == 0) return;
  const i64 positions = plan.positions();
  const Interval reaching = positions_reaching(plan, share.columns);
  T* room = patches + patch_rows * patch_columns;
  T* weights = room + panel_floats(*task.simd, plan.filters);
  for (i64 start = share.items.first; start < lesser(share.items.last, share.items.first + plan.groups); ++start) {
    for (i64 top = share.rows.first * plan.taps(), end = share.rows.last * plan.taps(); top < end; top += patch_rows) {
      const i64 rows = lesser(patch_rows, end - top);
      transpose<T>({task.input<T>(1) + start % plan.groups * plan.filters * plan.depth() + top, plan.depth()},
                   {weights, plan.filters}, plan.filters, rows);
      for (i64 item = start; item < share.items.last; item += plan.groups) {
        const T* x = task.input<T>(0) + item * plan.filters * positions;
        T* y = task.output<T>() + item * plan.channels * plan.plane();
        for (i64 first = reaching.first; first < reaching.last; first += patch_columns) {
          const Rows<T> tile{patches, lesser(patch_columns, reaching.last - first)};
          const Rows<const T> a{weights, plan.filters};
          const Rows<const T> b{x + first, positions};
          if constexpr (std::is_same_v<T, double>)
            gemm_f64(*task.simd, {rows, a.stride, tile.stride, a, nullptr, tile}, b, false, false);
          else gemm(*task.simd, {rows, a.stride, tile.stride, a, {}, tile}, PlainSource{b, room});
          for (i64 row = top; row < top + rows; ++row)
            spread_tap<T>(plan, row % plan.taps(), {first, first + tile.stride}, tile[row - top],
                          y + row / plan.taps() * plan.plane(), share.columns);
        }
      }
    }
  }
}

template <class T>
bool run_transposed_convolution(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const i64 depth = times(times(plan.positions(), plan.taps()), plan.filters) / plan.plane() + 1;
  for_each_share(task, {plan.images * plan.groups, plan.plane(), plan.channels, depth},
                 [&](const Share& share, void* scratch) { spread_share(task, share, static_cast<T*>(scratch)); });
  return true;
}

/// A depthwise layer has no product to speak of. The results that have one remainder after the strides are an ordinary
/// convolution with some of the taps, so each such phase is a stencil over a padded copy of the plane.
struct TransposedPhases {
  /// How far a tap reaches before the input.
  static i64 margin(const Slide& slide) {
    return ceil_divide(times(slide.taps - 1, slide.window.dilation), slide.window.stride);
  }

  /// Of the padded copy. No phase has more results than this.
  static i64 length(const Slide& slide) {
    const i64 around = lesser(margin(slide), most_stencil_floats);
    return 2 * around + slide.output + lesser(slide.window.dilation, most_stencil_floats) + 1;
  }

  /// For the copy, and for one phase. It saturates.
  static i64 floats(const Simd& simd, const ConvolutionPlan& plan) {
    return 2 * lesser(times(length(plan.down), length(plan.across)), most_stencil_floats) + simd.lanes;
  }

  static bool suits(const Simd& simd, const ConvolutionPlan& plan) {
    return plan.groups > 1 && plan.channels == 1 && plan.filters == 1 && plan.taps() <= most_stencil_taps &&
           floats(simd, plan) <= most_stencil_floats && plan.positions() >= 64 && plan.down.window.before >= 0 &&
           plan.across.window.before >= 0 && plan.down.window.stride <= plan.down.input &&
           plan.across.window.stride <= plan.across.input;
  }
};

inline void spread_phases(const Task& task, Interval maps, float* scratch) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const Slide& down = plan.down;
  const Slide& across = plan.across;
  const Rows<float> copy{scratch, TransposedPhases::length(across)};
  const i64 padded = TransposedPhases::length(down) * copy.stride + task.simd->lanes;
  float* const origin = copy[TransposedPhases::margin(down)] + TransposedPhases::margin(across);
  std::memset(scratch, 0, bytes_of<float>(padded));
  for (i64 phase = 0; phase < down.window.stride * across.window.stride; ++phase) {
    const i64 row = phase / across.window.stride;
    const i64 column = phase % across.window.stride;
    i64 offsets[most_stencil_taps];
    i64 taps[most_stencil_taps];
    float weights[most_stencil_taps];
    Stencil stencil{.rows = ceil_divide(down.input - row, down.window.stride),
                    .columns = ceil_divide(across.input - column, across.window.stride),
                    .offsets = offsets,
                    .weights = weights,
                    .x = {origin, copy.stride},
                    .y = scratch + padded};
    for (i64 tap = 0; tap < plan.taps(); ++tap) {
      const i64 y = row - down.source(0, tap / across.taps);
      const i64 x = column - across.source(0, tap % across.taps);
      if (y % down.window.stride != 0 || x % across.window.stride != 0) continue;
      taps[stencil.taps] = tap;
      offsets[stencil.taps++] = y / down.window.stride * copy.stride + x / across.window.stride;
    }
    for (i64 map = maps.first; map < maps.last; ++map) {
      task.simd->copy_rows({task.input<float>(0) + map * plan.positions(), across.output}, {origin, copy.stride},
                           down.output, across.output);
      for (i64 at = 0; at < stencil.taps; ++at)
        weights[at] = task.input<float>(1)[map % plan.groups * plan.taps() + taps[at]];
      stencil.bias = task.input_count > 2 ? task.input<float>(2)[map % plan.groups] : 0;
      task.simd->apply_stencil(stencil);
      for (i64 line = 0; line < stencil.rows; ++line)
        copy_short_rows<float>(
            stencil.y + line * stencil.columns, 1, 0,
            task.output<float>() + map * plan.plane() + (row + line * down.window.stride) * across.input + column,
            across.window.stride, stencil.columns, 1);
    }
  }
}

inline bool run_transposed_depthwise(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  // A weight that is not finite must not meet the zeros of the padding.
  if (!are_finite(task.input<float>(1), plan.groups * plan.taps())) return run_transposed_convolution<float>(task);
  const Products planes{.items = plan.images * plan.groups, .depth = times(plan.plane(), 32)};
  for_each_share(task, planes, [&](const Share& share, void* scratch) {
    for (i64 first = share.items.first; first < share.items.last; first += 4)
      spread_phases(task, {first, lesser(first + 4, share.items.last)}, static_cast<float*>(scratch));
  });
  return true;
}

inline Run prepare_transposed_convolution(const Task& task, ConvolutionPlan& plan) {
  const Shape& result = task.output_shape();
  plan = describe_convolution(task.shape(0), task.shape(1), task.attributes);
  if (result.rank == 4) plan.down.output = std::exchange(plan.down.input, result[2]);
  plan.across.output = std::exchange(plan.across.input, result[result.rank - 1]);
  if (task.type(0).dtype == DType::f64) return run_transposed_convolution<double>;
  return TransposedPhases::suits(*task.simd, plan) ? run_transposed_depthwise : run_transposed_convolution<float>;
}

inline Needs measure_transposed_convolution(const Task& task) {
  if (task.shape(0).numel() == 0 || task.shape(1).numel() == 0) return {};
  const i64 inputs = task.shape(1)[0] / task.attributes[0];
  i64 elements = patch_rows * (patch_columns + inputs) + panel_floats(*task.simd, inputs);
  // Weights of a dynamic shape may turn out to be depthwise.
  ConvolutionPlan plan = describe_convolution(task.shape(0), task.shape(1), task.attributes);
  plan.down.output = plan.down.input;
  plan.across.output = plan.across.input;
  if (plan.groups > 1)
    elements = greater(elements, lesser(TransposedPhases::floats(*task.simd, plan), most_stencil_floats));
  return {.thread_scratch = bytes_of<char>(elements * element_size(task.type(0)))};
}

constexpr Kernel conv_transpose1d() {
  return calling<gemm_routines, &Simd::apply_stencil>(
      planned<prepare_transposed_convolution, measure_transposed_convolution>);
}
constexpr Kernel conv_transpose2d() { return conv_transpose1d(); }

}  // namespace wick::detail::kernels
