// Winograd's convolution for 3 x 3 filters of stride 1: when it pays, its weights, and how its work is cut up.
#pragma once

#include <cstring>

#include <wick/kernels/convolution/channels_last_plan.hpp>
#include <wick/kernels/convolution/winograd_layer.hpp>

namespace wick::detail::kernels {

/// Few channels do not repay the transforms of the pixels, nor few pixels those of the weights.
inline bool suits_winograd(const ChannelsLastPlan& plan) {
  for (const Slide& slide : {plan.down, plan.across})
    if (slide.taps != 3 || slide.window.stride != 1 || slide.window.dilation != 1 ||
        slide.padded() < WinogradLayer::patch_side)
      return false;
  return plan.groups == 1 && lesser(plan.channels, plan.filters) >= 16 &&
         times(plan.images, times(plan.down.padded() - 2, plan.across.padded() - 2)) >= 48;
}

inline i64 winograd_panel_width(const Simd& simd) { return WinogradLayer::panel_vectors * simd.lanes; }

/// Where the gains follow the packed weights.
inline i64 winograd_gains_start(const Simd& simd, const ChannelsLastPlan& plan) {
  const i64 width = winograd_panel_width(simd);
  return ceil_divide(plan.filters, width) * width * plan.depth();
}

inline i64 winograd_weight_floats(const Simd& simd, const ChannelsLastPlan& plan) {
  return winograd_gains_start(simd, plan) + plan.channels;
}

/// Raises `gain` to the largest size among the nine taps of `width` filters, a multiple of four, once they are scaled.
inline void raise_gain(float& gain, Rows<const float> taps, const float* scale, i64 width) {
  using namespace portable;
  Vector best{};
  for (i64 at = 0; at < width; at += lanes) {
    Vector largest{};
#pragma GCC unroll 9
    for (int tap = 0; tap < 9; ++tap) largest = at_least(largest, portable::abs(load(taps[tap] + at)));
    best = at_least(best, largest * portable::abs(load(scale + at)));
  }
  for (int lane = 0; lane < lanes; ++lane) gain = gain > best[lane] ? gain : best[lane];
}

/// Rearranges PyTorch's [filters, channels, 3, 3] as `WinogradLayer::weights`, and puts the gains after them.
inline void pack_for_winograd(const Simd& simd, const ChannelsLastPlan& plan, const float* weight, const float* scale,
                              float* packed) {
  const i64 width = winograd_panel_width(simd);
  const i64 depth = plan.depth();
  const i64 channel_floats = plan.taps() * width;
  float* const gains = packed + winograd_gains_start(simd, plan);
  std::memset(gains, 0, bytes_of<float>(plan.channels));
  for (i64 first = 0; first < plan.filters; first += width) {
    const i64 count = lesser(width, plan.filters - first);
    if (count < width) std::memset(packed + first * depth, 0, bytes_of<float>(width * depth));
    transpose_in_bands<float>({weight + first * depth, depth}, {packed + first * depth, width}, count, depth);
    float scales[widest_panel]{};
    std::memcpy(scales, scale + first, bytes_of<float>(count));
    for (i64 channel = 0; channel < plan.channels; ++channel)
      raise_gain(gains[channel], {packed + first * depth + channel * channel_floats, width}, scales, width);
  }
}

inline i64 winograd_tiles(const ChannelsLastPlan& plan) {
  const auto tiles = [](const Slide& slide) { return ceil_divide(slide.padded() - 2, WinogradLayer::tile_side); };
  return times(plan.images, times(tiles(plan.down), tiles(plan.across)));
}

/// The most tiles in a block. Their patches should stay in the second-level cache, but each block transforms all the
/// weights again, which fewer than sixteen tiles do not repay.
inline i64 winograd_block_tiles(const ChannelsLastPlan& plan) {
  constexpr i64 cached_floats = i64{1} << 18;
  return clamp(cached_floats / WinogradLayer::points / plan.channels, 16, WinogradLayer::most_tiles);
}

/// For one thread, at these sizes and all smaller ones.
inline i64 winograd_scratch_floats(const Simd& simd, const ChannelsLastPlan& plan) {
  return WinogradLayer::scratch_floats(lesser(winograd_tiles(plan), winograd_block_tiles(plan)), plan.channels,
                                       simd.lanes);
}

/// Threads take blocks of tiles. If there are too few, they split the filters too, and each transforms the block's
/// patches for itself, so that none waits for another. If the filters are too few as well, the blocks get smaller.
inline void convolve_winograd(const Task& task, const ChannelsLastPlan& plan, const float* packed) {
  const WinogradLayer layer{.height = plan.down.input,
                            .width = plan.across.input,
                            .channels = plan.channels,
                            .top = plan.down.window.before,
                            .left = plan.across.window.before,
                            .output_height = plan.down.output,
                            .output_width = plan.across.output,
                            .filters = plan.filters,
                            .x = task.input<float>(0),
                            .weights = packed,
                            .gains = packed + winograd_gains_start(*task.simd, plan),
                            .scale = task.input<float>(3),
                            .bias = task.input<float>(2),
                            .residual = residual_of(task),
                            .y = task.output<float>(),
                            .bounds = plan.epilogue.bounds};
  const i64 tiles = winograd_tiles(plan);
  const i64 width = winograd_panel_width(*task.simd);
  const i64 threads = threads_for(task, times(tiles, WinogradLayer::points * plan.channels * plan.filters));
  const i64 panels = ceil_divide(plan.filters, width);
  const i64 blocks = clamp(ceil_divide(threads, panels), ceil_divide(tiles, winograd_block_tiles(plan)), tiles);
  const bool is_even = blocks % threads == 0 || blocks >= 4 * threads;
  const i64 shares = is_even ? 1 : lesser(threads, panels);
  for_each_part(task, threads, blocks * shares, [&](i64 part, void* scratch) {
    const Interval own = part_of(tiles, 1, blocks, part / shares);
    const Interval filters = part_of(plan.filters, width, shares, part % shares);
    const WinogradBlock block{own.first, own.size(), filters.first, filters.last, static_cast<float*>(scratch)};
    task.simd->convolve_winograd(layer, block);
    for (i64 index = 0; plan.epilogue.activation && index < block.tiles; ++index) {
      const WinogradLayer::Tile tile = layer.tile(own.first + index);
      for (i64 row = 0; row < tile.rows; ++row)
        for (i64 column = 0; column < tile.columns; ++column)
          plan.epilogue.activation(layer.y + layer.result_at(tile, row, column) + filters.first, filters.size());
    }
  });
}

}  // namespace wick::detail::kernels
