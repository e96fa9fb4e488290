// Channels-last convolution as a product of pixels with panels of filters. A pixel's patch is a few stretches of the
// image, which are read where they lie. Only padding needs a copy, of one band of rows at a time.
#pragma once

#include <cstring>

#include <wick/kernels/convolution/channels_last_plan.hpp>

namespace wick::detail::kernels {

/// Cuts a group's filters into panels of nearly equal width. A packed panel is [kh, kw, channels, padded width].
struct FilterPanels {
  i64 filters;
  i64 depth;
  i64 lanes;
  i64 count;
  i64 group_floats;

  FilterPanels(const Simd& simd, const ConvolutionPlan& plan)
      : filters{plan.filters},
        depth{plan.depth()},
        lanes{simd.lanes},
        count{ceil_divide(filters, simd.panel_width)},
        group_floats{simd.padded(filters) * depth} {}

  /// Of panel number `panel` of all groups: its filters within its group, and where it starts in the packed weights.
  Interval filters_of(i64 panel) const { return part_of(filters, lanes, count, panel % count); }
  i64 start(i64 panel) const { return panel / count * group_floats + filters_of(panel).first * depth; }
  /// The floats of the next panel, if that comes before `end`.
  i64 after(i64 panel, i64 end) const { return panel + 1 < end ? start(panel + 2) - start(panel + 1) : 0; }
};

inline void pack_filters(const Simd& simd, const ConvolutionPlan& plan, const float* weight, float* packed) {
  const FilterPanels panels{simd, plan};
  const i64 taps = plan.taps();
  for (i64 panel = 0; panel < plan.groups * panels.count; ++panel) {
    const auto [first, last] = panels.filters_of(panel);
    const i64 width = simd.padded(last - first);
    const float* from = weight + (panel / panels.count * plan.filters + first) * panels.depth;
    float* to = packed + panels.start(panel);
    if (width != last - first) std::memset(to, 0, bytes_of<float>(width * panels.depth));
    if (taps == 1) transpose<float>({from, panels.depth}, {to, width}, last - first, panels.depth);
    for (i64 channel = 0; taps > 1 && channel < plan.channels; ++channel)
      transpose<float>({from + channel * taps, panels.depth}, {to + channel * width, plan.channels * width},
                       last - first, taps);
  }
}

/// Writes the sum of the signed levels of each filter, and zeros up to a whole vector.
inline void sum_filters(const Simd& simd, const ConvolutionPlan& plan, const void* words, void* sums) {
  const Rows<const std::int8_t> levels{static_cast<const std::int8_t*>(words), 4 * plan.depth()};
  for (i64 filter = 0; filter < simd.padded(plan.filters); ++filter) {
    std::int32_t sum = 0;
    for (i64 at = 0; filter < plan.filters && at < levels.stride; ++at) sum += levels[filter][at];
    write(sums, filter, sum);
  }
}

/// Tells the patches of one image its grid, which is in operand `grids`.
inline void take_grid(const Task& task, int grids, i64 image, Patches& patches) {
  const Grid grid = read<Grid>(task.data[grids], image).checked();
  patches.input_scale = grid.scale;
  patches.zero_point = static_cast<int>(grid.zero);
}

/// The rows of the input that a number of rows of the result depend on.
inline i64 rows_under(const Slide& down, i64 rows) {
  return (rows - 1) * down.window.stride + lesser(times(down.taps - 1, down.window.dilation), max_elements) + 1;
}

/// The input that one part works on should stay in the second-level cache.
inline constexpr i64 band_floats = i64{1} << 17;

/// The most floats of input under a band. Every band reads all the weights, and repeats rows of the one before, so many
/// weights or a tall kernel call for more. It saturates, and grows with every size.
inline i64 band_limit(const ChannelsLastPlan& plan) {
  const i64 for_weights = clamp(plan.all_filters() * plan.depth() / 4, band_floats, 4 * band_floats);
  const i64 row = times(plan.across.padded(), plan.all_channels());
  return greater(for_weights, times(row, 2 * rows_under(plan.down, 1) - 1));
}

/// Room for a padded band, for these sizes and all smaller ones.
inline i64 padded_band_floats(const ChannelsLastPlan& plan) {
  if (!plan.is_padded()) return 0;
  const i64 image = times(times(plan.across.padded(), plan.all_channels()), plan.down.padded());
  return lesser(lesser(image, band_limit(plan)), max_elements);
}

/// Copies `rows` rows of the padded image, from row `top` on. Each byte of the padding is `zero`.
inline void copy_padded_band(const ChannelsLastPlan& plan, const float* image, i64 top, i64 rows, int zero,
                             float* band) {
  const i64 pixel = plan.all_channels();
  const i64 before = plan.across.window.before * pixel;
  const i64 inner = plan.across.input * pixel;
  const i64 whole = plan.across.padded() * pixel;
  for (i64 row = top - plan.down.window.before; rows-- > 0; ++row, band += whole) {
    const i64 copied = row >= 0 && row < plan.down.input ? inner : 0;
    std::memset(band, zero, bytes_of<float>(before));
    if (copied > 0) std::memcpy(band + before, image + row * inner, bytes_of<float>(inner));
    std::memset(band + before + copied, zero, bytes_of<float>(whole - before - copied));
  }
}

/// How many rows of the result make a band.
inline i64 rows_of_band(const ChannelsLastPlan& plan) {
  const i64 row_floats = plan.across.padded() * plan.all_channels();
  const i64 fitting = (band_limit(plan) / row_floats - rows_under(plan.down, 1)) / plan.down.window.stride + 1;
  const bool has_few_weights = plan.all_filters() * plan.depth() <= band_floats / 2;
  const i64 pixels = (plan.is_padded() ? 64 : 16) * tile_rows;
  return has_few_weights ? lesser(fitting, ceil_divide(pixels, plan.across.output)) : fitting;
}

/// The patches of some rows of the result, in an image that needs no padding.
inline Patches patches_of(const ChannelsLastPlan& plan, i64 rows) {
  const i64 pixel = plan.all_channels();
  const i64 row = plan.across.padded() * pixel;
  // A step that is never taken may be large enough to overflow.
  const auto step = [](i64 count, i64 distance, i64 floats) { return count > 1 ? distance * floats : 0; };
  const bool taps_adjoin = plan.groups == 1 && plan.across.window.dilation == 1;
  return {.pixels = rows * plan.across.output,
          .width = plan.across.output,
          .pixel_step = step(plan.across.output, plan.across.window.stride, pixel),
          .row_step = step(rows, plan.down.window.stride, row),
          .tap_rows = plan.down.taps,
          .tap_row_step = step(plan.down.taps, plan.down.window.dilation, row),
          .stretches = taps_adjoin ? 1 : plan.across.taps,
          .stretch_step = step(plan.across.taps, plan.across.window.dilation, pixel),
          .stretch = taps_adjoin ? plan.across.taps * plan.channels : plan.channels,
          .bounds = plan.epilogue.bounds};
}

/// A deeper panel would not stay in the cache from one tile to the next.
inline constexpr i64 most_patch_steps = 1280;

inline bool suits_blocks(const ConvolutionPlan& plan) { return plan.depth() > most_patch_steps && plan.channels >= 64; }

/// Pixels that have no neighbours to respect are taken as one column, across some `images`, which fills every tile.
inline void join_pointwise_pixels(ConvolutionPlan& plan, i64 images) {
  if (!plan.down.is_pointwise() || !plan.across.is_pointwise()) return;
  plan.down.input = plan.down.output = images * plan.plane();
  plan.across.input = plan.across.output = 1;
  plan.images /= images;
}

/// Takes a deep panel a tap, or part of one, at a time. The result holds the sums in between.
inline void multiply_in_blocks(const Simd& simd, const ConvolutionPlan& plan, const Patches& whole) {
  const i64 cuts = ceil_divide(plan.channels, most_patch_steps);
  const i64 blocks = plan.taps() * cuts;
  Patches part = whole;
  part.tap_rows = part.stretches = 1;
  for (i64 block = 0; block < blocks; ++block) {
    const i64 tap = block / cuts;
    const auto [channel, end] = part_of(plan.channels, 1, cuts, block % cuts);
    part.x =
        whole.x + tap / plan.across.taps * whole.tap_row_step + tap % plan.across.taps * whole.stretch_step + channel;
    part.stretch = end - channel;
    const i64 floats = part.stretch * simd.padded(part.filters);
    const i64 left = (plan.depth() - tap * plan.channels - channel) * simd.padded(part.filters) - floats;
    part.upcoming = lesser(floats, left + whole.upcoming);
    part.bounds = block + 1 < blocks ? Bounds{} : whole.bounds;
    simd.multiply_patches(part);
    part.weights += floats;
    part.bias = nullptr;
    part.residual = part.y.data;
  }
}

inline void convolve_directly(const Task& task, const ChannelsLastPlan& plan, const float* packed) {
  const Simd& simd = *task.simd;
  const FilterPanels panels{simd, plan};
  const i64 all_panels = plan.groups * panels.count;
  const i64 filters = plan.all_filters();
  const i64 row_floats = plan.across.input * plan.all_channels();
  const i64 threads = threads_for(task, times(plan.images * plan.positions() * filters, panels.depth));
  const i64 bands = ceil_divide(plan.down.output, rows_of_band(plan));
  // Where bands are too few to share, each thread takes some of the filters.
  const i64 shares = threads > 1 && plan.images * bands < 4 * threads ? lesser(all_panels, threads) : 1;
  for_each_part(task, threads, plan.images * bands * shares, [&](i64 part, void* scratch) {
    const i64 image = part / shares / bands;
    const auto [top, bottom] = part_of(plan.down.output, 1, bands, part / shares % bands);
    const float* x = task.input<float>(0) + image * plan.down.input * row_floats;
    Patches patches = patches_of(plan, bottom - top);
    if (is_on_words(task)) take_grid(task, 4, image, patches);
    if (plan.is_padded()) {
      copy_padded_band(plan, x, top * plan.down.window.stride, rows_under(plan.down, bottom - top), patches.zero_point,
                       static_cast<float*>(scratch));
      x = static_cast<float*>(scratch);
    } else {
      x += top * plan.down.window.stride * row_floats;
    }
    const i64 corner = (image * plan.down.output + top) * plan.across.output * filters;
    for (auto [panel, end] = part_of(all_panels, 1, shares, part % shares); panel < end; ++panel) {
      const auto [first, last] = panels.filters_of(panel);
      const i64 group = panel / panels.count;
      const i64 filter = group * plan.filters + first;
      patches.x = x + group * plan.channels;
      patches.filters = last - first;
      patches.weights = packed + panels.start(panel);
      patches.upcoming = panels.after(panel, end);
      patches.scale = task.input<float>(3) + filter;
      patches.bias = task.input<float>(2) + filter;
      patches.residual = residual_of(task) ? residual_of(task) + corner + filter : nullptr;
      patches.y = {task.output<float>() + corner + filter, filters};
      if (is_on_words(task)) {
        patches.filter_sums = packed + panels.group_floats + first;
        simd.multiply_integer_patches(patches);
      } else if (plan.route == ChannelsLastRoute::patch_blocks) {
        multiply_in_blocks(simd, plan, patches);
      } else {
        simd.multiply_patches(patches);
      }
      for (i64 pixel = 0; shares > 1 && plan.epilogue.activation && pixel < patches.pixels; ++pixel)
        plan.epilogue.activation(patches.y[pixel], patches.filters);
    }
    if (shares == 1) plan.epilogue.activation(task.output<float>() + corner, patches.pixels * filters);
  });
}

}  // namespace wick::detail::kernels
