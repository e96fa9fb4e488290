// Channels-last operators that treat each channel alone: depthwise convolution and pooling.
#pragma once

#include <wick/kernels/convolution/channels_last_plan.hpp>
#include <wick/kernels/pooling.hpp>

namespace wick::detail::kernels {

/// The end of the run of positions from `position` on whose windows are cut alike. Only whole windows form longer runs.
inline i64 end_of_run(const Slide& slide, i64 position) {
  const Interval taps = slide.taps_inside(position);
  if (taps.last - taps.first < slide.taps) return position + 1;
  return inside(slide.source(0, slide.taps - 1), slide.window.stride, slide.output, slide.input).last;
}

/// Calls `visit(windows, column, first_tap)` for each run in one row of the result, with all that describes `x` filled
/// in.
template <class Visit>
void visit_runs(const Slide& down, const Slide& across, const float* image, i64 channels, i64 row, Visit visit) {
  const Interval rows = down.taps_inside(row);
  for (i64 column = 0; column < across.output;) {
    const Interval columns = across.taps_inside(column);
    PixelWindows windows{.x = image, .pixels = end_of_run(across, column) - column, .channels = channels};
    i64 first_tap = 0;
    if (rows.first < rows.last && columns.first < columns.last) {
      windows.x += (down.source(row, rows.first) * across.input + across.source(column, columns.first)) * channels;
      windows.pixel_step = lesser(across.window.stride, across.input) * channels;
      windows.rows = rows.last - rows.first;
      windows.row_step = lesser(down.window.dilation, down.input) * across.input * channels;
      windows.columns = columns.last - columns.first;
      windows.column_step = lesser(across.window.dilation, across.input) * channels;
      first_tap = rows.first * across.taps + columns.first;
    }
    visit(windows, column, first_tap);
    column += windows.pixels;
  }
}

/// Calls `work(image, row)` for each row of the result, so the plan must have the result's own sizes. A window costs
/// about twice as much as copying an element.
template <class Work>
void for_each_row(const Task& task, const Work& work) {
  const Shape& result = task.output_shape();
  for_each_interval(task, result[0] * result[1], 2 * result[2] * result[3], [&](Interval rows) {
    for (i64 at = rows.first; at < rows.last; ++at) work(at / result[1], at % result[1]);
  });
}

/// Writes the weights as [kh, kw, channels].
inline void pack_depthwise(const ConvolutionPlan& plan, const float* weight, const float* scale, float* packed) {
  transpose<float>({weight, plan.taps()}, {packed, plan.groups}, plan.groups, plan.taps());
  scale_filters({packed, plan.groups}, plan.taps(), scale, plan.groups);
}

/// All but the addresses of the input and the result, for `channels` of the channels.
inline Sliding sliding_of(const ChannelsLastPlan& plan, i64 channels, const float* weights, const float* bias) {
  return {.taps = plan.across.taps,
          .stride = plan.across.window.stride,
          .before = plan.across.window.before,
          .width = plan.across.input,
          .pixels = plan.across.output,
          .channels = channels,
          .weights = {weights, plan.groups},
          .bias = bias,
          .bounds = plan.epilogue.bounds,
          .y = {nullptr, plan.groups}};
}

inline void convolve_depthwise(const Task& task, const ChannelsLastPlan& plan, const float* weights) {
  const Simd& simd = *task.simd;
  const i64 channels = plan.groups;
  const float* residual = residual_of(task);
  for_each_row(task, [&](i64 image, i64 row) {
    const float* x = task.input<float>(0) + image * plan.plane() * channels;
    const i64 start = (image * plan.down.output + row) * plan.across.output * channels;
    float* y = task.output<float>() + start;
    if (plan.route == ChannelsLastRoute::sliding_filters) {
      Sliding sliding = sliding_of(plan, channels, weights, task.input<float>(2));
      sliding.y.data = y;
      const auto [first, last] = plan.down.taps_inside(row);
      for (i64 tap = first; tap < last; ++tap)
        sliding.rows[tap] = x + plan.down.source(row, tap) * plan.across.input * channels;
      simd.slide_filters(sliding);
    } else {
      visit_runs(plan.down, plan.across, x, channels, row, [&](PixelWindows& windows, i64 column, i64 first_tap) {
        windows.weights = {weights + first_tap * channels, plan.across.taps * channels};
        windows.bias = task.input<float>(2);
        windows.residual = residual ? residual + start + column * channels : nullptr;
        windows.bounds = plan.epilogue.bounds;
        windows.y = y + column * channels;
        simd.weigh_channels(windows);
      });
    }
    plan.epilogue.activation(y, plan.across.output * channels);
  });
}

template <bool IsAverage>
bool run_channels_last_pool(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  const i64 channels = task.shape(0)[3];
  for_each_row(task, [&](i64 image, i64 row) {
    const float* x = task.input<float>(0) + image * plan.plane() * channels;
    visit_runs(plan.down, plan.across, x, channels, row, [&](PixelWindows& windows, i64 column, i64 /*first_tap*/) {
      windows.y = task.output<float>() + ((image * plan.down.output + row) * plan.across.output + column) * channels;
      if (IsAverage)
        windows.divisor =
            static_cast<float>(plan.divisor(plan.stretch(plan.down, row), plan.stretch(plan.across, column)));
      (IsAverage ? task.simd->average_channels : task.simd->largest_of_channels)(windows);
    });
  });
  return true;
}

template <bool IsAverage>
Run prepare_channels_last_pool(const Task& task, PoolPlan& plan) {
  plan = describe_pool(task, IsAverage, false);
  plan.down.input = task.shape(0)[1];
  plan.across.input = task.shape(0)[2];
  plan.down.output = task.output_shape()[1];
  plan.across.output = task.output_shape()[2];
  return run_channels_last_pool<IsAverage>;
}

constexpr Kernel max_pool2d_channels_last() {
  return calling<&Simd::largest_of_channels>(planned<prepare_channels_last_pool<false>>);
}
constexpr Kernel avg_pool2d_channels_last() {
  return calling<&Simd::average_channels>(planned<prepare_channels_last_pool<true>>);
}

}  // namespace wick::detail::kernels
