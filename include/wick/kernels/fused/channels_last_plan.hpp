// What every way to compute a channels-last convolution starts from.
#pragma once

#include <wick/kernels/convolution.hpp>
#include <wick/kernels/fused/epilogue.hpp>
#include <wick/kernels/parallel.hpp>

namespace wick::detail::kernels {

struct ChannelsLastPlan : ConvolutionPlan {
  Epilogue epilogue{};

  i64 all_channels() const { return groups * channels; }
  i64 all_filters() const { return groups * filters; }
  bool is_depthwise() const { return groups > 1 && channels == 1 && filters == 1; }
};

/// Everything but the sizes of the result, which `measure` and `pack` cannot count on.
inline ChannelsLastPlan describe_channels_last(const Task& task) {
  const Shape& x = task.shape(0);
  const Shape& weight = task.shape(1);
  const i64* attributes = task.attributes + ops::epilogue_attribute_count;
  const auto slide = [&](int axis) {
    return Slide{x[1 + axis], weight[2 + axis], 1, ops::Window::read(attributes, 1, axis)};
  };
  return {{x[0], attributes[0], weight[1], weight[0] / attributes[0], slide(0), slide(1)}, epilogue_of(task)};
}

inline bool has_frozen_weight(const Task& task) { return (task.frozen >> 1 & 1) != 0; }

/// Null if there is none.
inline const float* residual_of(const Task& task) { return task.input_count > 3 ? task.input<float>(3) : nullptr; }

}  // namespace wick::detail::kernels
