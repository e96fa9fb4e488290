// Convolution. One dimension is two with a height of 1.
//
// A group of an image is a product: weights [filters, channels * taps] times patches [channels * taps, positions].
// The weights already have that layout and are never packed. The patches exist only a panel at a time.
#pragma once

#include <cstring>

#include <wick/kernels/product/gemm.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

/// The numbers from `first` up to, but not including, `last`.
struct Interval {
  i64 first = 0;
  i64 last = 0;
};

/// Of `start + i * step` for `i` below `count`, the `i` for which it lies from 0 up to `size`.
inline Interval inside(i64 start, i64 step, i64 count, i64 size) {
  const auto steps_to = [&](i64 distance) {
    return distance <= 0 ? 0 : lesser(count, step == 1 ? distance : ceil_divide(distance, step));
  };
  return {steps_to(-start), start + (count - 1) * step < size ? count : steps_to(size - start)};
}

/// One spatial dimension of a convolution.
struct Slide {
  i64 input = 1;
  i64 taps = 1;
  i64 output = 1;
  ops::Window window{};

  /// Where a tap of an output position falls in the input. Padding lies outside it.
  i64 source(i64 position, i64 tap) const { return position * window.stride + tap * window.dilation - window.before; }
  Interval taps_inside(i64 position) const { return inside(source(position, 0), window.dilation, taps, input); }
  i64 padded() const { return input + window.before + window.after; }
  bool is_pointwise() const { return taps == 1 && window.stride == 1 && padded() == input; }
};

struct ConvolutionPlan {
  i64 images = 0;
  i64 groups = 0;
  i64 channels = 0;  ///< Of one group.
  i64 filters = 0;   ///< Of one group.
  Slide down{};
  Slide across{};

  i64 taps() const { return down.taps * across.taps; }
  i64 depth() const { return channels * taps(); }
  i64 plane() const { return down.input * across.input; }
  i64 positions() const { return down.output * across.output; }
  bool is_padded() const { return down.padded() != down.input || across.padded() != across.input; }
};

/// Everything but the sizes of the result, which `measure` cannot count on.
inline ConvolutionPlan describe_convolution(const Task& task) {
  const Shape& x = task.shape(0);
  const Shape& weight = task.shape(1);
  const auto slide = [&](int dim) {
    return Slide{x[dim], weight[dim], 1, ops::Window::read(task.attributes, 1, dim - 2)};
  };
  const i64 groups = task.attributes[0];
  return {x[0], groups, weight[1], weight[0] / groups, x.rank == 4 ? slide(2) : Slide{}, slide(x.rank - 1)};
}

/// Calls `visit(source, tap, count)` for each row of the kernel at an output position: `count` taps from `tap` on fall
/// inside the input, the first of them at `source` in its plane.
template <class Visit>
void visit_patch(const ConvolutionPlan& plan, i64 position, Visit visit) {
  const i64 row = position / plan.across.output;
  const i64 column = position % plan.across.output;
  const Interval down = plan.down.taps_inside(row);
  const Interval across = plan.across.taps_inside(column);
  if (across.first >= across.last) return;
  for (i64 tap = down.first; tap < down.last; ++tap) {
    const i64 source = plan.down.source(row, tap) * plan.across.input + plan.across.source(column, across.first);
    visit(source, tap * plan.across.taps + across.first, across.last - across.first);
  }
}

/// Serves f64, and f32 when there is nothing to multiply.
template <class T>
bool run_convolution_loops(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const i64 filters = plan.groups * plan.filters;
  T* y = task.output<T>();
  for (i64 map = 0; map < plan.images * filters; ++map) {
    const i64 filter = map % filters;
    const T* x = task.input<T>(0) + map / plan.filters * plan.channels * plan.plane();
    const T* weights = task.input<T>(1) + filter * plan.depth();
    for (i64 position = 0; position < plan.positions(); ++position) {
      T sum = task.input_count > 2 ? task.input<T>(2)[filter] : 0;
      const auto add_row = [&](i64 source, i64 tap, i64 count) {
        for (i64 channel = 0; channel < plan.channels; ++channel)
          for (i64 at = 0; at < count; ++at)
            sum += x[channel * plan.plane() + source + at * plan.across.window.dilation] *
                   weights[channel * plan.taps() + tap + at];
      };
      if (plan.channels > 0) visit_patch(plan, position, add_row);
      *y++ = sum;
    }
  }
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
    const Slide& down = plan->down;
    const Slide& across = plan->across;
    const i64 taps = plan->taps();
    const i64 stride = across.window.stride;
    const i64 rounds = panel.depth / taps;
    i64 channel = panel.first_step / taps;
    i64 tap_row = panel.first_step % taps / across.taps;
    i64 tap_column = panel.first_step % across.taps;
    for (i64 step = 0; step < lesser(taps, panel.depth); ++step) {
      const i64 y = down.source(row, tap_row);
      const i64 x = across.source(column, tap_column);
      const auto [first, last] = inside(x, stride, count, across.input);
      if (y >= 0 && y < down.input && first < last)
        simd.copy_rows({image + channel * plan->plane() + y * across.input + (x + first * stride), plan->plane()},
                       stride, {patches[step] + first, taps * patches.stride},
                       rounds + (rounds * taps + step < panel.depth ? 1 : 0), last - first);
      if (++tap_column < across.taps) continue;
      tap_column = 0;
      if (++tap_row < down.taps) continue;
      tap_row = 0;
      ++channel;
    }
  }
};

/// Up to this many positions would leave most lanes of a panel idle, so each gets a dot product with every filter.
inline i64 few_positions(const Simd& simd) { return simd.lanes / 2; }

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

inline bool run_convolution(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const Simd& simd = *task.simd;
  auto* scratch = static_cast<float*>(task.scratch);
  const i64 depth = plan.depth();
  const i64 positions = plan.positions();
  const bool pointwise = plan.down.is_pointwise() && plan.across.is_pointwise();
  const bool few = positions <= few_positions(simd) && depth >= simd.lanes;
  const float* x = task.input<float>(0);
  Product product{.rows = plan.filters, .depth = depth, .columns = positions, .c = {task.output<float>(), positions}};
  for (i64 image = 0; image < plan.images; ++image) {
    for (i64 group = 0; group < plan.groups; ++group) {
      product.a = {task.input<float>(1) + group * plan.filters * depth, depth};
      if (task.input_count > 2) product.row_bias = task.input<float>(2) + group * plan.filters;
      if (pointwise && (positions == 1 || !few)) {
        product.b = {x, positions};
        gemm_plain(simd, product, scratch);
      } else if (few) {
        product.b = {scratch, simd.padded(depth)};
        gather_patches(plan, x, {scratch, product.b.stride});
        multiply_dots(simd, product);
      } else {
        gemm(simd, product, PatchSource{&plan, x, scratch});
      }
      x += plan.channels * plan.plane();
      product.c.data += plan.filters * positions;
    }
  }
  return true;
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
    const i64 taps = plan->taps();
    const i64 rounds = panel.depth / taps;
    const float* x = image + panel.first_step / taps * plan->plane() + panel.first_column;
    i64 tap_row = panel.first_step % taps / plan->across.taps;
    i64 tap_column = panel.first_step % plan->across.taps;
    for (i64 step = 0; step < lesser(taps, panel.depth); ++step) {
      simd.mask_rows({x + shift(tap_row, tap_column), plan->plane()},
                     masks[tap_row * plan->across.taps + tap_column] + panel.first_column,
                     {patches[step], taps * patches.stride}, rounds + (rounds * taps + step < panel.depth ? 1 : 0),
                     panel.columns);
      if (++tap_column < plan->across.taps) continue;
      tap_column = 0;
      if (++tap_row < plan->down.taps) continue;
      tap_row = 0;
      x += plan->plane();
    }
    return {room, patches.stride};
  }
};

inline bool run_narrow_convolution(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const ShiftedSource source{*task.simd, plan, static_cast<float*>(task.scratch)};
  const i64 floats = plan.channels * plan.plane();
  Product product{.rows = plan.filters, .depth = plan.depth(), .columns = plan.positions()};
  for (i64 part = 0; part < plan.images * plan.groups; ++part) {
    const i64 filter = part % plan.groups * plan.filters;
    std::memcpy(source.image, task.input<float>(0) + part * floats, bytes_of<float>(floats));
    product.a = {task.input<float>(1) + filter * product.depth, product.depth};
    product.c = {task.output<float>() + part * plan.filters * product.columns, product.columns};
    if (task.input_count > 2) product.row_bias = task.input<float>(2) + filter;
    gemm(*task.simd, product, source);
  }
  return true;
}

/// A depthwise convolution has no channels to share its patches, so it slides over a padded copy of each plane. A row
/// of the copy holds its columns sorted by their remainder after the stride, which makes each tap's inputs adjacent.
struct PaddedPlane {
  /// Beyond these, the general routine takes over.
  static constexpr i64 max_floats = i64{1} << 18;
  static constexpr i64 max_taps = 128;

  i64 phase = 0;   ///< The columns that have one remainder.
  i64 width = 0;   ///< Of a whole row.
  i64 floats = 0;  ///< With room to read a whole vector at the end. It saturates.

  PaddedPlane(const Simd& simd, const ConvolutionPlan& plan)
      : phase{ceil_divide(plan.across.padded(), plan.across.window.stride)},
        width{phase * plan.across.window.stride},
        floats{times(width, plan.down.padded()) + simd.lanes} {}
};

inline bool run_depthwise(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const Simd& simd = *task.simd;
  const PaddedPlane layout{simd, plan};
  const Rows<float> copy{static_cast<float*>(task.scratch), layout.width};
  const ops::Window& across = plan.across.window;
  const auto place = [&](i64 column) { return column % across.stride * layout.phase + column / across.stride; };
  i64 offsets[PaddedPlane::max_taps];
  for (i64 tap = 0; tap < plan.taps(); ++tap)
    offsets[tap] = tap / plan.across.taps * plan.down.window.dilation * layout.width +
                   place(tap % plan.across.taps * across.dilation);
  Stencil stencil{.rows = plan.down.output,
                  .columns = plan.across.output,
                  .taps = plan.taps(),
                  .offsets = offsets,
                  .x = {copy.data, plan.down.window.stride * layout.width},
                  .y = task.output<float>()};
  std::memset(copy.data, 0, bytes_of<float>(layout.floats));
  for (i64 map = 0; map < plan.images * plan.groups; ++map) {
    const float* x = task.input<float>(0) + map * plan.plane();
    for (i64 column = 0; column < lesser(across.stride, plan.across.input); ++column)
      simd.copy_rows({x + column, plan.across.input}, across.stride,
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
  return true;
}

inline Run prepare_convolution(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  const Shape& result = task.output_shape();
  auto& plan = task.make_plan<ConvolutionPlan>() = describe_convolution(task);
  plan.down.output = result.rank == 4 ? result[2] : 1;
  plan.across.output = result[result.rank - 1];
  if (task.type(0).dtype == DType::f64) return run_convolution_loops<double>;
  if (task.shape(0).numel() == 0) return run_convolution_loops<float>;
  const bool depthwise = plan.groups > 1 && plan.channels == 1 && plan.taps() <= PaddedPlane::max_taps &&
                         PaddedPlane{*task.simd, plan}.floats <= PaddedPlane::max_floats;
  if (depthwise) return run_depthwise;
  return ShiftedSource::suits(*task.simd, plan) ? run_narrow_convolution : run_convolution;
}

/// Smaller sizes may take another route, so this is the most that any route needs.
inline Needs measure_convolution(const Task& task) {
  if (task.type(0).dtype != DType::f32 || task.shape(0).numel() == 0 || task.shape(1).numel() == 0) return {};
  const Simd& simd = *task.simd;
  const ConvolutionPlan plan = describe_convolution(task);
  const i64 patches = few_positions(simd) * simd.padded(plan.depth());
  const i64 plane = plan.groups > 1 ? lesser(PaddedPlane{simd, plan}.floats, PaddedPlane::max_floats) : 0;
  const bool may_shift = plan.down.padded() > 1 && plan.taps() > 1;
  const i64 shifted = may_shift ? lesser(ShiftedSource::floats(simd, plan), ShiftedSource::max_floats) : 0;
  return {.scratch = bytes_of<float>(greater(panel_floats(simd, plan.depth()) + shifted, greater(patches, plane)))};
}

constexpr Kernel conv1d() { return {prepare_convolution, sizeof(ConvolutionPlan), measure_convolution}; }
constexpr Kernel conv2d() { return conv1d(); }

}  // namespace wick::detail::kernels
