// The sizes of a convolution, from which every route starts. One dimension is two with a height of 1.
#pragma once

#include <wick/kernels/parallel.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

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
inline ConvolutionPlan describe_convolution(const Shape& x, const Shape& weight, const i64* attributes) {
  const auto slide = [&](int dim) { return Slide{x[dim], weight[dim], 1, ops::Window::read(attributes, 1, dim - 2)}; };
  const i64 groups = attributes[0];
  return {x[0], groups, weight[1], weight[0] / groups, x.rank == 4 ? slide(2) : Slide{}, slide(x.rank - 1)};
}

/// Writes some `steps` of the patches at some `positions` of an image, for f64. An element goes to
/// `to[step * step_stride + position * position_stride]`, with both counted from the first.
inline void write_patches(const ConvolutionPlan& plan, const double* image, Interval steps, Interval positions,
                          double* to, i64 step_stride, i64 position_stride) {
  const Slide& across = plan.across;
  const i64 stride = across.window.stride;
  for (i64 done = 0; done < positions.size();) {
    const i64 row = (positions.first + done) / across.output;
    const i64 column = (positions.first + done) % across.output;
    const i64 count = lesser(across.output - column, positions.size() - done);
    // A tap is clipped once, and then copied for all channels.
    for (i64 first_step = steps.first; first_step < lesser(steps.last, steps.first + plan.taps()); ++first_step) {
      const i64 y = plan.down.source(row, first_step % plan.taps() / across.taps);
      const i64 x = across.source(column, first_step % across.taps);
      const auto [first, last] = y >= 0 && y < plan.down.input ? inside(x, stride, count, across.input) : Interval{};
      i64 source = first < last ? first_step / plan.taps() * plan.plane() + y * across.input + x : 0;
      for (i64 step = first_step; step < steps.last; step += plan.taps(), source += plan.plane()) {
        double* line = to + (step - steps.first) * step_stride + done * position_stride;
        for (i64 at = 0; at < count; ++at)
          line[at * position_stride] = at >= first && at < last ? image[source + at * stride] : 0;
      }
    }
    done += count;
  }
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

}  // namespace wick::detail::kernels
