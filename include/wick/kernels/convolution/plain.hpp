// Convolution with the channels first (NCHW).
//
// A group of an image is a product: weights [filters, channels * taps] times patches [channels * taps, positions].
// The weights already have that layout and are never packed. The patches exist only a panel at a time.
#pragma once

#include <cstring>
#include <optional>

#include <wick/kernels/convolution/driver.hpp>

namespace wick::detail::kernels {

/// Serves f64, and f32 when there is nothing to multiply.
template <class T>
bool run_convolution_by_panels(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const Products products{plan.images * plan.groups, plan.positions(), plan.filters, plan.depth()};
  for_each_share(task, products, [&](const Share& share, void* /*scratch*/) {
    for (i64 item = share.items.first; item < share.items.last; ++item) {
      const i64 filter = item % plan.groups * plan.filters + share.rows.first;
      const Rows<T> y = corner(Rows<T>{task.output<T>(), plan.positions()}, item * plan.filters + share.rows.first,
                               share.columns.first);
      for (i64 row = 0; row < share.rows.size(); ++row) {
        const T bias = task.input_count > 2 ? task.input<T>(2)[filter + row] : 0;
        fill_words<T>(&bias, y[row], share.columns.size());
      }
      if constexpr (std::is_same_v<T, double>) {
        if (task.shape(0).numel() == 0) continue;
        const double* x = task.input<double>(0) + item * plan.channels * plan.plane();
        const Rows<const double> weights{task.input<double>(1) + filter * plan.depth(), plan.depth()};
        gemm_f64(*task.simd, {share.rows.size(), plan.depth(), share.columns.size(), weights, nullptr, y},
                 [&](const Panel& panel, Rows<double> to) {
                   const i64 first = share.columns.first + panel.first_column;
                   write_patches(plan, x, {panel.first_step, panel.first_step + panel.depth},
                                 {first, first + panel.columns}, to.data, to.stride, 1);
                 });
      }
    }
  });
  return true;
}

/// Builds panels of patches straight from the image.
struct PatchSource {
  const ConvolutionPlan* plan;
  const float* image;
  float* room;

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    const Slide& across = plan->across;
    const Rows<float> patches = blank_panel(simd, panel, room);
    if (patches.stride == panel.columns && plan->is_padded())
      std::memset(room, 0, bytes_of<float>(panel.depth * patches.stride));
    i64 row = panel.first_column / across.output;
    i64 column = panel.first_column % across.output;
    for (i64 done = 0; done < panel.columns; ++row, column = 0) {
      const i64 count = lesser(across.output - column, panel.columns - done);
      copy_stretch(simd, panel, row, column, count, {room + done, patches.stride});
      done += count;
    }
    return {room, patches.stride};
  }

  /// Fills in `count` positions of one output row. A tap is clipped once, and then copied for all channels.
  void copy_stretch(const Simd& simd, const Panel& panel, i64 row, i64 column, i64 count, Rows<float> patches) const {
    const Slide& across = plan->across;
    const i64 stride = across.window.stride;
    for_each_tap(panel, plan->down.taps, across.taps, patches, [&](const TapRows& tap) {
      const i64 y = plan->down.source(row, tap.row);
      const i64 x = across.source(column, tap.column);
      const auto [first, last] = inside(x, stride, count, across.input);
      if (y < 0 || y >= plan->down.input || first >= last) return;
      const float* from = image + tap.first_channel * plan->plane() + y * across.input + (x + first * stride);
      simd.gather_rows({from, plan->plane()}, stride, corner(tap.patches, 0, first), tap.channels, last - first);
    });
  }
};

/// Writes the patches as [positions, depth].
inline void gather_patches(const ConvolutionPlan& plan, const float* image, Rows<float> patches) {
  const i64 plane = plan.plane();
  const i64 taps = plan.taps();
  const i64 dilation = plan.across.window.dilation;
  std::memset(patches.data, 0, bytes_of<float>(plan.positions() * patches.stride));
  for (i64 position = 0; position < plan.positions(); ++position) {
    visit_patch(plan, position, [&](i64 source, i64 tap, i64 count) {
      const Rows<const float> from{image + source, plane};
      const Rows<float> to{patches[position] + tap, taps};
      if (dilation == 1 && count >= 16)
        for (i64 channel = 0; channel < plan.channels; ++channel)
          std::memcpy(to[channel], from[channel], bytes_of<float>(count));
      else
        for (i64 at = 0; at < count; ++at)
          for (i64 channel = 0; channel < plan.channels; ++channel) to[channel][at] = from[channel][at * dilation];
    });
  }
}

/// Where the result is as wide as the input and the strides are 1, a row of patches is a plane shifted by its tap, with
/// zeros wherever the tap falls outside. So panels are built in whole vectors, however short an image's rows are.
struct ShiftedSource {
  /// Beyond these, the general routine does as well.
  static constexpr i64 max_width = 32;
  static constexpr i64 max_floats = i64{1} << 17;

  const ConvolutionPlan* plan;
  float* room;
  Rows<float> masks;  ///< [taps, positions]
  float* image;       ///< A copy, with room around it to read what the masks then drop.

  ShiftedSource(const Simd& simd, const ConvolutionPlan& sizes, float* scratch)
      : plan{&sizes},
        room{scratch},
        masks{room + panel_floats(simd, plan->depth()), simd.padded(plan->positions())},
        image{masks[plan->taps()] - shift(0, 0)} {
    const Slide& across = plan->across;
    std::memset(masks.data, 0, bytes_of<float>(plan->taps() * masks.stride));
    for (i64 tap = 0; tap < plan->taps(); ++tap) {
      const auto [left, right] = inside(across.source(0, tap % across.taps), 1, across.output, across.input);
      const Interval rows = inside(plan->down.source(0, tap / across.taps), 1, plan->down.output, plan->down.input);
      for (i64 row = rows.first; row < rows.last && left < right; ++row)
        std::memset(masks[tap] + row * across.output + left, 0xff, bytes_of<float>(right - left));
    }
  }

  /// What the masks and the image take, or more than `max_floats`.
  static i64 floats(const Simd& simd, const ConvolutionPlan& plan) {
    const i64 frame = lesser(times(plan.down.padded(), plan.across.padded()), max_floats) + simd.lanes;
    return (lesser(plan.taps(), max_floats) + 1) * frame + plan.channels * plan.plane();
  }

  static bool suits(const Simd& simd, const ConvolutionPlan& plan) {
    return plan.down.window.stride == 1 && plan.across.window.stride == 1 && plan.taps() > 1 &&
           plan.across.output == plan.across.input && plan.across.input < max_width && plan.down.output > 1 &&
           plan.positions() > few_positions(simd) && floats(simd, plan) <= max_floats;
  }

  i64 shift(i64 tap_row, i64 tap_column) const {
    return plan->down.source(0, tap_row) * plan->across.input + plan->across.source(0, tap_column);
  }

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    const Rows<float> patches{room, simd.padded(panel.columns)};
    return for_each_tap(panel, plan->down.taps, plan->across.taps, patches, [&](const TapRows& tap) {
      const float* x = image + tap.first_channel * plan->plane() + panel.first_column + shift(tap.row, tap.column);
      const float* mask = masks[tap.row * plan->across.taps + tap.column] + panel.first_column;
      simd.mask_rows({x, plan->plane()}, mask, tap.patches, tap.channels, panel.columns);
    });
  }
};

/// The product of one group of one image, without its right operand.
inline Product product_of(const Task& task, const ConvolutionPlan& plan, i64 item) {
  const i64 filter = item % plan.groups * plan.filters;
  return {.rows = plan.filters,
          .depth = plan.depth(),
          .columns = plan.positions(),
          .a = {task.input<float>(1) + filter * plan.depth(), plan.depth()},
          .c = {task.output<float>() + item * plan.filters * plan.positions(), plan.positions()},
          .row_bias = task.input_count > 2 ? task.input<float>(2) + filter : nullptr};
}

inline void convolve_share(const Task& task, const Share& share, float* scratch) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const Simd& simd = *task.simd;
  const i64 floats = plan.channels * plan.plane();
  const bool pointwise = plan.down.is_pointwise() && plan.across.is_pointwise();
  const bool few = plan.positions() <= few_positions(simd) && plan.depth() >= simd.lanes;
  std::optional<ShiftedSource> narrow;
  if (ShiftedSource::suits(simd, plan)) narrow.emplace(simd, plan, scratch);
  for (i64 item = share.items.first; item < share.items.last; ++item) {
    const float* x = task.input<float>(0) + item * floats;
    Product product = product_of(task, plan, item);
    if (narrow) {
      std::memcpy(narrow->image, x, bytes_of<float>(floats));
      share.multiply(simd, product, *narrow);
    } else if (pointwise && (product.columns == 1 || !few)) {
      product.b = {x + share.columns.first, product.columns};
      gemm_plain(simd, share.of(product), scratch);
    } else if (few) {
      product.b = {scratch, simd.padded(product.depth)};
      gather_patches(plan, x, {scratch, product.b.stride});
      multiply_dots(simd, share.of(product));
    } else {
      share.multiply(simd, product, PatchSource{&plan, x, scratch});
    }
  }
}

inline bool run_convolution(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  for_each_share(task, {plan.images * plan.groups, plan.positions(), plan.filters, plan.depth()},
                 [&](const Share& share, void* scratch) { convolve_share(task, share, static_cast<float*>(scratch)); });
  return true;
}

/// A depthwise convolution has no channels to share its patches, so it slides over a padded copy of each plane. A row
/// of the copy holds its columns sorted by their remainder after the stride, which makes each tap's inputs adjacent.
struct PaddedPlane {
  i64 phase = 0;   ///< The columns that have one remainder.
  i64 width = 0;   ///< Of a whole row.
  i64 floats = 0;  ///< With room to read a whole vector at the end. It saturates.

  PaddedPlane(const Simd& simd, const ConvolutionPlan& plan)
      : phase{ceil_divide(plan.across.padded(), plan.across.window.stride)},
        width{phase * plan.across.window.stride},
        floats{times(width, plan.down.padded()) + simd.lanes} {}
};

inline void convolve_planes(const Task& task, Interval maps, float* scratch) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const Simd& simd = *task.simd;
  const PaddedPlane layout{simd, plan};
  const Rows<float> copy{scratch, layout.width};
  const ops::Window& across = plan.across.window;
  const auto place = [&](i64 column) { return column % across.stride * layout.phase + column / across.stride; };
  i64 offsets[most_stencil_taps];
  for (i64 tap = 0; tap < plan.taps(); ++tap)
    offsets[tap] = tap / plan.across.taps * plan.down.window.dilation * layout.width +
                   place(tap % plan.across.taps * across.dilation);
  Stencil stencil{.rows = plan.down.output,
                  .columns = plan.across.output,
                  .taps = plan.taps(),
                  .offsets = offsets,
                  .x = {copy.data, plan.down.window.stride * layout.width},
                  .y = task.output<float>() + maps.first * plan.filters * plan.positions()};
  std::memset(copy.data, 0, bytes_of<float>(layout.floats));
  for (i64 map = maps.first; map < maps.last; ++map) {
    const float* x = task.input<float>(0) + map * plan.plane();
    for (i64 column = 0; column < lesser(across.stride, plan.across.input); ++column)
      simd.gather_rows({x + column, plan.across.input}, across.stride,
                       {copy[plan.down.window.before] + place(column + across.before), copy.stride}, plan.down.input,
                       ceil_divide(plan.across.input - column, across.stride));
    const i64 first = map % plan.groups * plan.filters;
    for (i64 filter = first; filter < first + plan.filters; ++filter) {
      stencil.weights = task.input<float>(1) + filter * stencil.taps;
      stencil.bias = task.input_count > 2 ? task.input<float>(2)[filter] : 0;
      simd.apply_stencil(stencil);
      stencil.y += plan.positions();
    }
  }
}

inline bool run_depthwise(const Task& task) {
  // Copying a plane costs about as much as this many taps.
  constexpr i64 copying = 16;
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const Products planes{.items = plan.images * plan.groups,
                        .depth = times(plan.positions(), plan.filters * plan.taps() + copying)};
  for_each_share(task, planes, [&](const Share& share, void* scratch) {
    convolve_planes(task, share.items, static_cast<float*>(scratch));
  });
  return true;
}

inline Run prepare_convolution(const Task& task, ConvolutionPlan& plan) {
  const Shape& result = task.output_shape();
  plan = describe_convolution(task.shape(0), task.shape(1), task.attributes);
  plan.down.output = result.rank == 4 ? result[2] : 1;
  plan.across.output = result[result.rank - 1];
  if (task.type(0).dtype == DType::f64) return run_convolution_by_panels<double>;
  if (task.shape(0).numel() == 0) return run_convolution_by_panels<float>;
  const bool depthwise = plan.groups > 1 && plan.channels == 1 && plan.taps() <= most_stencil_taps &&
                         PaddedPlane{*task.simd, plan}.floats <= most_stencil_floats;
  return depthwise ? run_depthwise : run_convolution;
}

/// Smaller sizes may take another route, so this is the most that any route needs.
inline Needs measure_convolution(const Task& task) {
  if (task.type(0).dtype != DType::f32 || task.shape(0).numel() == 0 || task.shape(1).numel() == 0) return {};
  const Simd& simd = *task.simd;
  const ConvolutionPlan plan = describe_convolution(task.shape(0), task.shape(1), task.attributes);
  const i64 patches = few_positions(simd) * simd.padded(plan.depth());
  const i64 plane = plan.groups > 1 ? lesser(PaddedPlane{simd, plan}.floats, most_stencil_floats) : 0;
  const bool may_shift = plan.down.padded() > 1 && plan.taps() > 1;
  const i64 shifted = may_shift ? lesser(ShiftedSource::floats(simd, plan), ShiftedSource::max_floats) : 0;
  return {.thread_scratch =
              bytes_of<float>(greater(panel_floats(simd, plan.depth()) + shifted, greater(patches, plane)))};
}

constexpr Kernel conv1d() {
  return calling<gemm_routines, &Simd::gather_rows, &Simd::mask_rows, &Simd::apply_stencil>(
      planned<prepare_convolution, measure_convolution>);
}
constexpr Kernel conv2d() { return conv1d(); }

}  // namespace wick::detail::kernels
