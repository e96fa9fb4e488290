// One-dimensional convolutions with packed weights, a side input and an epilogue.
//
// The lanes hold positions where there are enough of them side by side, and otherwise filters.
#pragma once

#include <cstring>

#include <wick/kernels/convolution/causal.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/product/epilogue.hpp>
#include <wick/ops/fused/conv1d.hpp>

namespace wick::detail::kernels {

inline ops::Conv1dOperands conv1d_operands(const Task& task) {
  const bool has_ring = task.attribute_count == std::ssize(ops::fused_causal_conv1d_attributes);
  return {has_ring ? 2 : 0, task.input_count};
}

/// The ring and its position come before a stream's block.
constexpr bool is_causal(ops::Conv1dOperands at) { return at.x > 0; }

inline i64 filtering_steps(const Task& task, ops::Conv1dOperands at) {
  return 1 + task.shape(at.weight()).numel(1, 3) + (at.has_side() ? task.shape(at.side_weight())[1] : 0);
}

inline i64 filtering_step_floats(const Simd& simd, i64 filters) {
  return lesser(simd.lanes, filters <= 4 ? 4 : filters <= 8 ? 8 : simd.lanes);
}

/// Writes `Filtering::weights`, with zeros in the lanes that have no filter.
inline void pack_fused_conv1d(const Task& task, void* packed) {
  const ops::Conv1dOperands at = conv1d_operands(task);
  const i64 lanes = task.simd->lanes;
  const i64 steps = filtering_steps(task, at);
  const i64 filters = task.shape(at.weight())[0];
  std::memset(packed, 0, bytes_of<float>(task.simd->padded(filters) * steps));
  for (i64 filter = 0; filter < filters; ++filter) {
    const Rows<float> column{static_cast<float*>(packed) + (filter & -lanes) * steps + (filter & (lanes - 1)),
                             filtering_step_floats(*task.simd, filters)};
    i64 step = 0;
    *column[step++] = task.input<float>(at.bias())[filter];
    const auto add = [&](int operand) {
      const Shape& shape = task.shape(operand);
      const Rows<const float> weights{task.input<float>(operand) + filter * shape[1] * shape[2], shape[2]};
      for (i64 tap = 0; tap < shape[2]; ++tap)
        for (i64 channel = 0; channel < shape[1]; ++channel) *column[step++] = weights[channel][tap];
    };
    add(at.weight());
    if (at.has_side()) add(at.side_weight());
  }
}

enum class Conv1dRoute : std::uint8_t { positions_in_lanes, filters_in_lanes };

struct FusedConv1dPlan {
  /// A part's results are still in the cache when they are activated.
  static constexpr i64 part_positions = 256;
  static constexpr i64 part_filters = 256;

  Filtering filtering;  ///< `prepare` leaves out the addresses.
  Epilogue epilogue;
  ops::Conv1dOperands at;
  Conv1dRoute route{};
  decltype(Simd::convolve_positions) convolve = nullptr;  ///< The route's routine,
  i64 extent = 0;                                         ///< and how many filters or positions it has to compute.
  i64 items = 0;
  i64 item_floats = 0;  ///< Of the input.
  i64 parts = 0;        ///< Of one item.
  i64 threads = 1;
};

/// Gives `filtering` the addresses of one item of the batch.
WICK_INLINE void point_at_item(const Task& task, const float* weights, i64 item, Filtering& filtering) {
  const auto& plan = task.get_plan<FusedConv1dPlan>();
  const ops::Conv1dOperands at = plan.at;
  auto& [input, side] = filtering.signals;
  const i64 results = item * filtering.filters * filtering.positions;
  input.block.data = task.input<float>(at.x) + item * plan.item_floats;
  if (is_causal(at)) {
    input.ring.data = task.input<float>(0) + item * input.channels * input.ring.stride;
    input.position = *task.input<i64>(1);
  }
  if (at.has_side()) side.block.data = task.input<float>(at.side()) + item * side.channels * filtering.positions;
  if (at.has_residual()) filtering.residual = task.input<float>(at.residual()) + results;
  filtering.weights = weights;
  filtering.y = task.output<float>(at.x) + results;
}

inline void run_conv1d_part(const Task& task, const float* weights, i64 item, i64 part, void* scratch) {
  const auto& plan = task.get_plan<FusedConv1dPlan>();
  Filtering filtering = plan.filtering;
  point_at_item(task, weights, item, filtering);
  const Rows<float> y{filtering.y, filtering.positions};
  if (plan.route == Conv1dRoute::filters_in_lanes) {
    const auto [first, last] = part_of(plan.extent, task.simd->panel_width, plan.parts, part);
    plan.convolve(filtering, first, last, scratch);
    return plan.epilogue.activation(y[first], (last - first) * y.stride);
  }
  const i64 first = part * plan.part_positions;
  const i64 last = lesser(plan.extent, first + plan.part_positions);
  plan.convolve(filtering, first, last, scratch);
  if (plan.parts == 1) return plan.epilogue.activation(y.data, filtering.filters * y.stride);
  for (i64 filter = 0; filter < filtering.filters; ++filter) plan.epilogue.activation(y[filter] + first, last - first);
}

inline bool run_conv1d_in_parts(const Task& task) {
  const auto& plan = task.get_plan<FusedConv1dPlan>();
  const float* weights = packed_weights<pack_fused_conv1d>(task);
  for_each_part(task, plan.threads, plan.items * plan.parts, [&](i64 part, void* scratch) {
    run_conv1d_part(task, weights, part / plan.parts, part % plan.parts, scratch);
  });
  return true;
}

/// For one part with packed weights, such as a short block of audio. No other thread reads the plan, so the addresses
/// go straight into it, which saves copying `Filtering`.
WICK_INLINE bool run_conv1d_at_once(const Task& task) {
  auto& plan = *static_cast<FusedConv1dPlan*>(task.plan);
  Filtering& filtering = plan.filtering;
  point_at_item(task, static_cast<const float*>(task.packed), 0, filtering);
  plan.convolve(filtering, 0, plan.extent, task.thread_scratch);
  plan.epilogue.activation(filtering.y, filtering.filters * filtering.positions);
  return true;
}

template <Run Convolve>
bool run_on_stream(const Task& task) {
  const Signal stream = stream_of(task);
  if (!check_position(task, stream)) return false;
  Convolve(task);
  advance_stream(task, stream);
  return true;
}

inline Signal signal_of(const Task& task, ops::Conv1dOperands at) {
  const Shape& weight = task.shape(at.weight());
  const i64 length = task.shape(at.x)[2];
  Signal signal{.channels = weight[1], .taps = weight[2], .length = length, .block = {nullptr, length}};
  if (is_causal(at)) {
    signal.dilation = task.attributes[ops::epilogue_attribute_count];
    signal.start = (1 - signal.taps) * signal.dilation;
    signal.ring.stride = task.shape(0)[2];
    return signal;
  }
  const ops::Window window = ops::Window::read(task.attributes, ops::epilogue_attribute_count, 0);
  signal.stride = window.stride;
  signal.dilation = window.dilation;
  signal.start = -window.before;
  // The taps of a lone channel can pass for overlapping channels of one tap, and are then found all at once.
  if (signal.channels == 1 && window.before + window.after == 0) {
    signal.length -= (signal.taps - 1) * signal.dilation;
    signal.block.stride = signal.dilation;
    std::swap(signal.channels, signal.taps);
  }
  return signal;
}

inline Run prepare_fused_conv1d(const Task& task) {
  auto& plan = task.make_plan<FusedConv1dPlan>();
  const ops::Conv1dOperands at = plan.at = conv1d_operands(task);
  const Shape& y = task.output_shape(at.x);
  plan.epilogue = epilogue_of(task);
  Filtering& filtering = plan.filtering;
  filtering.signals[0] = signal_of(task, at);
  if (at.has_side())
    filtering.signals[1] = {.channels = task.shape(at.side())[1], .taps = 1, .length = y[2], .block = {nullptr, y[2]}};
  filtering.filters = y[1];
  filtering.positions = y[2];
  filtering.steps = filtering_steps(task, at);
  filtering.step_floats = filtering_step_floats(*task.simd, y[1]);
  filtering.bounds = plan.epilogue.bounds;
  filtering.clamps = plan.epilogue.clamping() != nullptr;

  // With many filters, reading their weights in whole vectors pays even where the positions would fill one.
  const i64 few = y[1] >= 4 * task.simd->lanes ? greater(8, few_positions(*task.simd)) : few_positions(*task.simd);
  const bool has_filters_in_lanes = filtering.signals[0].stride != 1 || y[2] <= few;
  plan.route = has_filters_in_lanes ? Conv1dRoute::filters_in_lanes : Conv1dRoute::positions_in_lanes;
  plan.convolve = has_filters_in_lanes ? task.simd->convolve_filters : task.simd->convolve_positions;
  plan.extent = y[has_filters_in_lanes ? 1 : 2];
  plan.items = y[2] == 0 ? 0 : y[0];
  plan.item_floats = task.shape(at.x).numel(1, 3);
  plan.threads = threads_for(task, times(y.numel(), filtering.steps));
  const i64 panels = ceil_divide(y[1], task.simd->panel_width);
  plan.parts = has_filters_in_lanes ? greater(lesser(plan.threads, panels), y[1] / plan.part_filters)
                                    : ceil_divide(y[2], plan.part_positions);
  if (task.packed && plan.items * plan.parts == 1)
    return is_causal(at) ? run_on_stream<run_conv1d_at_once> : run_conv1d_at_once;
  return is_causal(at) ? run_on_stream<run_conv1d_in_parts> : run_conv1d_in_parts;
}

inline Needs measure_fused_conv1d(const Task& task) {
  const Simd& simd = *task.simd;
  const ops::Conv1dOperands at = conv1d_operands(task);
  const Shape& weight = task.shape(at.weight());
  const i64 steps = filtering_steps(task, at);
  const std::size_t weights = bytes_of<float>(lesser(times(simd.padded(weight[0]), steps), max_elements));
  const std::uint32_t packs = 1U << at.weight() | 1U << at.bias() | (at.has_side() ? 1U << at.side_weight() : 0);
  const bool is_frozen = (task.frozen & packs) == packs;

  const ops::Window window =
      is_causal(at) ? ops::Window{} : ops::Window::read(task.attributes, ops::epilogue_attribute_count, 0);
  const bool may_join = window.stride == 1 && task.shape(at.x)[2] + window.before + window.after > few_positions(simd);
  const std::uint64_t taps = align_up(bytes_of<Tap>(weight[2] + 1));
  const i64 side_channels = at.has_side() ? task.shape(at.side_weight())[1] : 0;
  const i64 joined =
      !may_join ? 0 : side_channels + (weight[1] == 1 ? weight[2] : lesser(most_borders, weight[2]) * weight[1]);
  return {.scratch = is_frozen ? 0 : weights,
          .packed = is_frozen ? weights : 0,
          .thread_scratch = capped_bytes(taps + bytes_of<float>(joined * joining_vectors * simd.lanes)),
          .held = 1U << at.weight()};
}

constexpr Kernel fused_conv1d() {
  return calling<&Simd::convolve_positions, &Simd::convolve_filters, &Simd::copy_rows>(
      {prepare_fused_conv1d, sizeof(FusedConv1dPlan), measure_fused_conv1d, pack_fused_conv1d});
}
constexpr Kernel fused_causal_conv1d() { return fused_conv1d(); }

}  // namespace wick::detail::kernels
