// The gradient of a convolution's weight.
//
// For a group of an image it is a product: the result's gradient [filters, positions] times patches
// [positions, taps * channels]. They are cut from a padded copy of the image with its channels last, where a row of the
// kernel is one run of memory however narrow the image is.
#pragma once

#include <cstring>

#include <wick/kernels/convolution/driver.hpp>

namespace wick::detail::kernels {

inline ConvolutionPlan describe_weight_gradient(const Task& task) {
  const Shape& x = task.shape(0);
  const Shape& gradient = task.shape(1);
  const auto slide = [&](int axis) {
    return Slide{x[2 + axis], task.attributes[task.attribute_count - 2 + axis], gradient[2 + axis],
                 ops::Window::read(task.attributes, 1, axis)};
  };
  const i64 groups = task.attributes[0];
  return {x[0], groups, x[1] / groups, gradient[1] / groups, slide(0), slide(1)};
}

inline bool run_weight_gradient_f64(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const i64 positions = plan.positions();
  run_zeros(task);
  for (i64 item = 0; item < plan.images * plan.groups; ++item) {
    const double* x = task.input<double>(0) + item * plan.channels * plan.plane();
    const Rows<const double> gradient{task.input<double>(1) + item * plan.filters * positions, positions};
    const Rows<double> sums{task.output<double>() + item % plan.groups * plan.filters * plan.depth(), plan.depth()};
    gemm_f64(*task.simd, {plan.filters, positions, plan.depth(), gradient, nullptr, sums},
             [&](const Panel& panel, Rows<double> to) {
               write_patches(plan, x, {panel.first_column, panel.first_column + panel.columns},
                             {panel.first_step, panel.first_step + panel.depth}, to.data, 1, to.stride);
             });
  }
  return true;
}

/// For when the padding dwarfs the image.
inline bool run_weight_gradient_loops(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const i64 filters = plan.groups * plan.filters;
  run_zeros(task);
  const float* gradient = task.input<float>(1);
  for (i64 map = 0; map < plan.images * filters; ++map) {
    const float* x = task.input<float>(0) + map / plan.filters * plan.channels * plan.plane();
    float* weights = task.output<float>() + map % filters * plan.depth();
    for (i64 position = 0; position < plan.positions(); ++position, ++gradient) {
      visit_patch(plan, position, [&](i64 source, i64 tap, i64 count) {
        for (i64 channel = 0; channel < plan.channels; ++channel)
          for (i64 at = 0; at < count; ++at)
            weights[channel * plan.taps() + tap + at] +=
                *gradient * x[channel * plan.plane() + source + at * plan.across.window.dilation];
      });
    }
  }
  return true;
}

/// Builds panels of patches from a padded image [height, width, channels].
struct ChannelsLastSource {
  const ConvolutionPlan* plan;
  Rows<float> image;
  float* room;

  /// The size of the image, which saturates, and the most that is worth having.
  static i64 floats(const ConvolutionPlan& plan) {
    return times(times(plan.down.padded(), plan.across.padded()), plan.channels);
  }
  static i64 max_floats(const ConvolutionPlan& plan) { return 8 * plan.channels * plan.plane() + (i64{1} << 20); }

  /// Takes in [channels, height, width], and leaves the padding as it is.
  void load(const Simd& simd, const float* x) const {
    const i64 width = plan->across.input;
    const Rows<float> inner{image[plan->down.window.before] + plan->across.window.before * plan->channels,
                            image.stride};
    if (plan->channels == 1) return simd.copy_rows({x, width}, inner, plan->down.input, width);
    for (i64 row = 0; row < plan->down.input; ++row)
      transpose<float>({x + row * width, plan->plane()}, {inner[row], plan->channels}, plan->channels, width);
  }

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    const Slide& down = plan->down;
    const Slide& across = plan->across;
    const i64 channels = plan->channels;
    const i64 run = across.window.dilation == 1 ? across.taps * channels : channels;
    const i64 step = lesser(across.window.stride, across.padded()) * channels;
    const Rows<float> patches = blank_panel(simd, panel, room);
    for (i64 left = 0; left < panel.columns;) {
      const i64 first = panel.first_column + left;
      const i64 tap = first / channels;
      const i64 width = lesser(run - first % run, panel.columns - left);
      const float* origin = image[tap / across.taps * down.window.dilation] +
                            tap % across.taps * across.window.dilation * channels + first % channels;
      i64 row = panel.first_step / across.output;
      i64 column = panel.first_step % across.output;
      for (i64 done = 0; done < panel.depth; ++row, column = 0) {
        const i64 count = lesser(across.output - column, panel.depth - done);
        simd.copy_rows({origin + row * down.window.stride * image.stride + column * step, step},
                       {patches[done] + left, patches.stride}, count, width);
        done += count;
      }
      left += width;
    }
    return {room, patches.stride};
  }
};

/// The items of a share are groups. It adds up all the images.
inline void add_images(const Task& task, const Share& share, float* room) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const Simd& simd = *task.simd;
  const i64 columns = plan.depth();
  const i64 positions = plan.positions();
  float* image = room + panel_floats(simd, positions);
  const ChannelsLastSource source{&plan, {image, plan.across.padded() * plan.channels}, room};
  // Panels of equal width, since a narrow last one would keep too few sums in flight.
  const i64 width = simd.padded(ceil_divide(share.columns.size(), ceil_divide(share.columns.size(), simd.panel_width)));
  std::memset(image, 0, bytes_of<float>(ChannelsLastSource::floats(plan)));
  for (i64 first = 0; first < plan.images * plan.groups; first += plan.groups) {
    for (i64 group = share.items.first; group < share.items.last; ++group) {
      float* sums = task.output<float>() + group * plan.filters * columns;
      source.load(simd, task.input<float>(0) + (first + group) * plan.channels * plan.plane());
      const Product product{.rows = plan.filters,
                            .depth = positions,
                            .columns = columns,
                            .a = {task.input<float>(1) + (first + group) * plan.filters * positions, positions},
                            .c = {sums, columns},
                            .addend = {first == 0 ? nullptr : sums, columns}};
      share.multiply(simd, product, source, width);
    }
  }
}

inline bool run_weight_gradient(const Task& task) {
  const auto& plan = task.get_plan<ConvolutionPlan>();
  const i64 columns = plan.depth();
  for_each_share(task, {plan.groups, columns, plan.filters, plan.images * plan.positions()},
                 [&](const Share& share, void* scratch) { add_images(task, share, static_cast<float*>(scratch)); });
  // Each filter is now [taps, channels]. It is no larger than the image, so the scratch memory can hold a copy.
  auto* image = static_cast<float*>(task.thread_scratch);
  for (i64 filter = 0; plan.channels > 1 && plan.taps() > 1 && filter < plan.groups * plan.filters; ++filter) {
    float* weights = task.output<float>() + filter * columns;
    std::memcpy(image, weights, bytes_of<float>(columns));
    transpose<float>({image, plan.channels}, {weights, plan.taps()}, plan.taps(), plan.channels);
  }
  return true;
}

inline Run prepare_weight_gradient(const Task& task) {
  if (task.shape(0).numel() == 0 || task.shape(1).numel() == 0) return run_zeros;
  const auto& plan = task.make_plan<ConvolutionPlan>() = describe_weight_gradient(task);
  if (task.type(0).dtype == DType::f64) return run_weight_gradient_f64;
  const bool fits = ChannelsLastSource::floats(plan) <= ChannelsLastSource::max_floats(plan);
  return fits ? run_weight_gradient : run_weight_gradient_loops;
}

inline Needs measure_weight_gradient(const Task& task) {
  if (task.type(0).dtype != DType::f32 || task.shape(0).numel() == 0 || task.shape(1).numel() == 0) return {};
  const ConvolutionPlan plan = describe_weight_gradient(task);
  const i64 image = lesser(ChannelsLastSource::floats(plan), ChannelsLastSource::max_floats(plan));
  return {.thread_scratch = bytes_of<float>(panel_floats(*task.simd, plan.positions()) + image)};
}

constexpr Kernel conv2d_weight_gradient() {
  return calling<gemm_routines>({prepare_weight_gradient, sizeof(ConvolutionPlan), measure_weight_gradient});
}

}  // namespace wick::detail::kernels
