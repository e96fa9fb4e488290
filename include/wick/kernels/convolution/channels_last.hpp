// Chooses how a channels-last convolution is computed, and packs its weights for that.
#pragma once

#include <wick/kernels/convolution/channel_windows.hpp>
#include <wick/kernels/convolution/direct.hpp>
#include <wick/kernels/convolution/winograd.hpp>

namespace wick::detail::kernels {

/// Packed weights start with this. Their layout suits the upper bounds of the sizes, which a run does not see.
struct alignas(alignment) PackedFilters {
  bool is_for_winograd = false;
};

/// Weights that are not frozen may change their shape, and `measure` would have to allow for every method.
inline bool packs_for_winograd(const Task& task, const ChannelsLastPlan& plan) {
  return has_frozen_weight(task) && suits_winograd(plan);
}

inline void pack_channels_last(const Task& task, void* packed) {
  const ChannelsLastPlan plan = describe_channels_last(task);
  const float* weight = task.input<float>(1);
  const float* scale = task.input<float>(3);
  auto* header = ::new (packed) PackedFilters;
  std::memset(static_cast<void*>(header), 0, sizeof *header);  // Packed weights are compared by their bytes.
  header->is_for_winograd = packs_for_winograd(task, plan);
  auto* to = reinterpret_cast<float*>(header + 1);
  if (header->is_for_winograd) return pack_for_winograd(*task.simd, plan, weight, scale, to);
  if (plan.is_depthwise()) return pack_depthwise(plan, weight, scale, to);
  pack_filters(*task.simd, plan, weight, to);
}

inline bool run_channels_last(const Task& task) {
  const auto& plan = task.get_plan<ChannelsLastPlan>();
  const PackedFilters* header = packed_weights<pack_channels_last, PackedFilters>(task);
  const auto* weights = reinterpret_cast<const float*>(header + 1);
  switch (plan.route) {
    case ChannelsLastRoute::winograd: convolve_winograd(task, plan, weights); break;
    case ChannelsLastRoute::sliding_filters:
    case ChannelsLastRoute::channel_windows: convolve_depthwise(task, plan, weights); break;
    case ChannelsLastRoute::whole_patches:
    case ChannelsLastRoute::patch_blocks: convolve_directly(task, plan, weights); break;
  }
  return true;
}

inline ChannelsLastRoute channels_last_route(const Task& task, const ChannelsLastPlan& plan) {
  if (task.packed ? static_cast<const PackedFilters*>(task.packed)->is_for_winograd : packs_for_winograd(task, plan))
    return ChannelsLastRoute::winograd;
  if (!plan.is_depthwise())
    return suits_blocks(plan) ? ChannelsLastRoute::patch_blocks : ChannelsLastRoute::whole_patches;
  const bool slides = !has_residual(task) && ops::is_sliding(task.shape(1), task.attributes);
  return slides ? ChannelsLastRoute::sliding_filters : ChannelsLastRoute::channel_windows;
}

inline Run prepare_channels_last(const Task& task, ChannelsLastPlan& plan) {
  plan = describe_channels_last(task);
  plan.down.output = task.output_shape()[1];
  plan.across.output = task.output_shape()[2];
  plan.route = channels_last_route(task, plan);
  if (!plan.is_depthwise()) join_pointwise_pixels(plan, plan.images);
  return run_channels_last;
}

inline Needs measure_channels_last(const Task& task) {
  if (task.shape(1).numel() == 0) return {};
  const ChannelsLastPlan plan = describe_channels_last(task);
  if (packs_for_winograd(task, plan))
    return {.packed = sizeof(PackedFilters) + bytes_of<float>(winograd_weight_floats(*task.simd, plan)),
            .thread_scratch = bytes_of<float>(winograd_scratch_floats(*task.simd, plan)),
            .held = 1U << 1};
  const i64 group_floats = plan.is_depthwise() ? plan.taps() : FilterPanels{*task.simd, plan}.group_floats;
  Needs needs{.thread_scratch = plan.is_depthwise() ? 0 : bytes_of<float>(padded_band_floats(plan)),
              .held = plan.is_depthwise() ? 0 : 1U << 1};
  // Weights of a dynamic shape may turn out to be depthwise, which needs less.
  (has_frozen_weight(task) ? needs.packed : needs.scratch) =
      sizeof(PackedFilters) + bytes_of<float>(plan.groups * group_floats);
  return needs;
}

constexpr Kernel conv2d_channels_last() {
  return calling<&Simd::multiply_patches, &Simd::convolve_winograd, &Simd::slide_filters, &Simd::weigh_channels>(
      planned<prepare_channels_last, measure_channels_last, pack_channels_last>);
}

}  // namespace wick::detail::kernels
