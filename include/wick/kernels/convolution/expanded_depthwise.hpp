// A pointwise convolution and the depthwise one after it, as in an inverted residual block. The wide image between them
// exists only as a ring of a few rows of one panel of channels, which stays in L1.
#pragma once

#include <wick/kernels/convolution/channel_windows.hpp>
#include <wick/kernels/convolution/direct.hpp>
#include <wick/kernels/quantized/grids.hpp>

namespace wick::detail::kernels {

struct ExpandedDepthwisePlan {
  /// Short rows are expanded several at a time, to make at least this many pixels.
  static constexpr i64 least_pixels = 7 * tile_rows;

  ChannelsLastPlan depthwise{};
  ConvolutionPlan pointwise{};
  Epilogue between{};
  bool quantizes = false;  ///< The result is words of levels, on `grid`.
  Grid grid{};

  /// The packed weights are the pointwise ones and then the depthwise ones, as [kh, kw, channels]. Words end with their
  /// sums.
  i64 depthwise_start(const Simd& simd) const { return simd.padded(pointwise.filters) * pointwise.channels; }
  i64 sums_start(const Simd& simd) const { return depthwise_start(simd) + depthwise.groups * depthwise.taps(); }
};

inline ExpandedDepthwisePlan describe_expanded_depthwise(const Task& task) {
  Task inner = task;
  inner.attributes += std::ssize(ops::conv2d_channels_last_attributes);
  return {describe_channels_last(task),
          {.groups = 1, .channels = task.shape(4)[1], .filters = task.shape(4)[0]},
          epilogue_of(inner)};
}

inline void pack_expanded_depthwise(const Task& task, void* packed) {
  const ExpandedDepthwisePlan plan = describe_expanded_depthwise(task);
  auto* to = static_cast<float*>(packed);
  pack_filters(*task.simd, plan.pointwise, task.input<float>(4), to);
  pack_depthwise(plan.depthwise, task.input<float>(1), task.input<float>(3), to + plan.depthwise_start(*task.simd));
  if (is_on_words(task)) sum_filters(*task.simd, plan.pointwise, task.data[4], to + plan.sums_start(*task.simd));
}

/// Computes some rows of one image, for one panel of channels.
inline void expand_and_slide(const Task& task, const float* packed, i64 image, Interval rows, i64 panel, float* room) {
  const auto& plan = task.get_plan<ExpandedDepthwisePlan>();
  const Simd& simd = *task.simd;
  const Slide& down = plan.depthwise.down;
  const Slide& across = plan.depthwise.across;
  const i64 in = plan.pointwise.channels;
  const i64 out = plan.pointwise.filters;
  const FilterPanels panels{simd, plan.pointwise};
  const auto [first, last] = panels.filters_of(panel);
  const i64 at_once = ceil_divide(ExpandedDepthwisePlan::least_pixels, greater(across.input, 1));
  const i64 ring_rows = ceil_divide(at_once + down.taps - 1, at_once) * at_once;
  const Rows<float> ring{room, across.input * (last - first)};
  const i64 top = clamp(down.source(rows.first, 0), 0, down.input);
  const i64 bottom = clamp(down.source(rows.last - 1, down.taps), top, down.input);

  Patches patches{.pixel_step = in,
                  .tap_rows = 1,
                  .stretches = 1,
                  .stretch = in,
                  .filters = last - first,
                  .weights = packed + panels.start(panel),
                  .upcoming = panels.after(panel, panels.count),
                  .scale = task.input<float>(6) + first,
                  .bias = task.input<float>(5) + first,
                  .bounds = plan.between.bounds};
  if (is_on_words(task)) {
    take_grid(task, 7, image, patches);
    patches.filter_sums = packed + plan.sums_start(simd) + first;
  }
  Sliding sliding = sliding_of(plan.depthwise, last - first, packed + plan.depthwise_start(simd) + first,
                               task.input<float>(2) + first);
  i64 expanded = top;
  for (i64 row = rows.first; row < rows.last; ++row) {
    for (; expanded < lesser(down.source(row, down.taps), bottom) && across.input > 0; expanded += at_once) {
      patches.x = task.input<float>(0) + (image * down.input + expanded) * across.input * in;
      patches.pixels = patches.width = lesser(at_once, bottom - expanded) * across.input;
      patches.y = {ring[(expanded - top) % ring_rows], patches.filters};
      (is_on_words(task) ? simd.multiply_integer_patches : simd.multiply_patches)(patches);
      plan.between.activation(patches.y.data, patches.pixels * patches.filters);
      patches.upcoming = 0;
    }
    for (i64 tap = 0; tap < down.taps; ++tap) {
      const i64 source = down.source(row, tap);
      sliding.rows[tap] = source >= top && source < bottom ? ring[(source - top) % ring_rows] : nullptr;
    }
    const i64 start = (image * down.output + row) * across.output * out + first;
    if (plan.quantizes) {
      if (!simd.slide_and_quantize(sliding, task.output<std::uint8_t>() + start, plan.grid))
        spoil(task.output<float>(1) + 2 * image);
      continue;
    }
    sliding.y.data = task.output<float>() + start;
    simd.slide_filters(sliding);
    for (i64 pixel = 0; plan.depthwise.epilogue.activation && pixel < across.output; ++pixel)
      plan.depthwise.epilogue.activation(sliding.y[pixel], sliding.channels);
  }
}

inline bool run_expanded_depthwise(const Task& task) {
  const auto& plan = task.get_plan<ExpandedDepthwisePlan>();
  const float* packed = packed_weights<pack_expanded_depthwise>(task);
  for (i64 image = 0; plan.quantizes && image < plan.depthwise.images; ++image)
    write(task.output<Grid>(1), image, plan.grid);
  const i64 panels = FilterPanels{*task.simd, plan.pointwise}.count;
  const i64 rows = plan.depthwise.down.output;
  const i64 threads = threads_for(task, times(task.shape(0).numel(), plan.pointwise.filters));
  // Neighbouring bands expand a row or two twice, so there are only as many as it takes for a band's input and result
  // to stay in the cache from one panel to the next, or to give each thread rows of its own.
  const i64 floats = task.shape(0).numel(1, 4) + task.output_shape().numel(1, 4);
  const i64 for_threads = plan.depthwise.images < threads ? threads : 1;
  const i64 wanted = ceil_divide(greater(floats / band_floats, 1), for_threads) * for_threads;
  const i64 bands = lesser(wanted, greater(rows / 7, 1));
  for_each_part(task, threads, plan.depthwise.images * bands * panels, [&](i64 part, void* scratch) {
    const Interval band = part_of(rows, 1, bands, part / panels % bands);
    expand_and_slide(task, packed, part / panels / bands, band, part % panels, static_cast<float*>(scratch));
  });
  return true;
}

inline Run prepare_expanded_depthwise(const Task& task, ExpandedDepthwisePlan& plan) {
  plan = describe_expanded_depthwise(task);
  plan.depthwise.down.output = task.output_shape()[1];
  plan.depthwise.across.output = task.output_shape()[2];
  plan.quantizes = task.output_type().dtype == DType::i32;
  if (plan.quantizes) plan.grid = Grid::covering(plan.depthwise.epilogue.bounds);
  return run_expanded_depthwise;
}

inline Needs measure_expanded_depthwise(const Task& task) {
  const ExpandedDepthwisePlan plan = describe_expanded_depthwise(task);
  // The ring has fewer rows than twice those that are expanded at once, and a window.
  const i64 pixels = 2 * ExpandedDepthwisePlan::least_pixels + (2 + ops::most_sliding_taps) * task.shape(0)[2];
  Needs needs{.thread_scratch = bytes_of<float>(pixels * task.simd->panel_width),
              .held = is_on_words(task) ? 0 : 1U << 4};
  constexpr int pointwise_weight = 4;
  constexpr int pointwise_scale = 6;
  const bool are_frozen =
      has_frozen_weight(task) && task.is_frozen(pointwise_weight) && task.is_frozen(pointwise_scale);
  (are_frozen ? needs.packed : needs.scratch) =
      bytes_of<float>(plan.depthwise_start(*task.simd) + task.shape(1).numel() +
                      (is_on_words(task) ? task.simd->padded(plan.pointwise.filters) : 0));
  return needs;
}

constexpr Kernel expanded_depthwise() {
  return calling<&Simd::multiply_patches, &Simd::slide_filters>(
      planned<prepare_expanded_depthwise, measure_expanded_depthwise, pack_expanded_depthwise>);
}

/// An image without pixels still has a grid.
inline bool run_grids_alone(const Task& task) {
  for (i64 image = 0; image < task.output_shape(1)[0]; ++image) write(task.output<Grid>(1), image, Grid{});
  return true;
}

constexpr Kernel integer_expanded_depthwise() {
  Kernel kernel = planned<prepare_expanded_depthwise, measure_expanded_depthwise, pack_expanded_depthwise>;
  kernel.prepare = [](const Task& task) -> Run {
    return has_empty_result(task) ? run_grids_alone : prepare_unless_empty<prepare_expanded_depthwise>(task);
  };
  return calling<&Simd::multiply_integer_patches, &Simd::slide_filters, &Simd::slide_and_quantize>(kernel);
}

}  // namespace wick::detail::kernels
