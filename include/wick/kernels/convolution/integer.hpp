// Convolutions and linear layers on words of 8-bit levels. A word takes the place of a float in the direct convolution.
#pragma once

#include <wick/kernels/convolution/direct.hpp>

namespace wick::detail::kernels {

/// A linear layer is a pointwise convolution of one image, whose pixels are the rows.
inline ChannelsLastPlan describe_integer_layer(const Task& task) {
  if (task.attribute_count > ops::epilogue_attribute_count) return describe_channels_last(task);
  const i64 rows = task.shape(0).numel(0, task.shape(0).rank - 1);
  return {{1, 1, task.shape(1)[1], task.shape(1)[0], {rows, 1, rows}}, epilogue_of(task)};
}

/// The packed weights are the panels of filters, and then their sums.
inline void pack_integer_layer(const Task& task, void* packed) {
  const ChannelsLastPlan plan = describe_integer_layer(task);
  auto* const panels = static_cast<float*>(packed);
  pack_filters(*task.simd, plan, task.input<float>(1), panels);
  sum_filters(*task.simd, plan, task.data[1], panels + FilterPanels{*task.simd, plan}.group_floats);
}

inline bool run_integer_layer(const Task& task) {
  convolve_directly(task, task.get_plan<ChannelsLastPlan>(), packed_weights<pack_integer_layer>(task));
  return true;
}

inline Run prepare_integer_layer(const Task& task, ChannelsLastPlan& plan) {
  plan = describe_integer_layer(task);
  plan.route = ChannelsLastRoute::whole_patches;
  if (task.attribute_count == ops::epilogue_attribute_count) return run_integer_layer;
  plan.down.output = task.output_shape()[1];
  plan.across.output = task.output_shape()[2];
  // Each image has a grid of its own.
  join_pointwise_pixels(plan, 1);
  return run_integer_layer;
}

inline Needs measure_integer_layer(const Task& task) {
  if (task.shape(1).numel() == 0) return {};
  const ChannelsLastPlan plan = describe_integer_layer(task);
  Needs needs{.thread_scratch = bytes_of<float>(padded_band_floats(plan))};
  (task.is_frozen(1) ? needs.packed : needs.scratch) =
      bytes_of<float>(task.simd->padded(plan.filters) * (plan.depth() + 1));
  return needs;
}

constexpr Kernel integer_conv2d() {
  return calling<&Simd::multiply_integer_patches>(
      planned<prepare_integer_layer, measure_integer_layer, pack_integer_layer>);
}
constexpr Kernel integer_linear() { return integer_conv2d(); }

}  // namespace wick::detail::kernels
