// A convolution of a stream, whose earlier samples lie in a ring for each channel.
//
// Taps are read from the ring where they lie, and only the new samples are written to it, so the work follows the
// block's length however far back the dilation reaches.
#pragma once

#include <wick/kernels/convolution/driver.hpp>
#include <wick/kernels/convolution/signal.hpp>

namespace wick::detail::kernels {

/// Builds panels of patches from some channels of a stream.
struct StreamSource {
  const Signal* stream;
  i64 first_channel;
  i64 taps;
  i64 dilation;
  float* room;

  Rows<const float> operator()(const Simd& simd, const Panel& panel) const {
    return for_each_tap(panel, 1, taps, blank_panel(simd, panel, room), [&](const TapRows& tap) {
      const i64 time = panel.first_column - (taps - 1 - tap.column) * dilation;
      for (i64 done = 0, count = 0; done < panel.columns; done += count) {
        const Samples stretch = stream->from(time + done);
        count = lesser(stretch.length, panel.columns - done);
        const Rows<const float> from = corner(stretch.channels(), first_channel + tap.first_channel, 0);
        simd.copy_rows(from, corner(tap.patches, 0, done), tap.channels, count);
      }
    });
  }
};

/// Writes the block into `ring`, which holds what the stream's does, and returns the position after it.
WICK_INLINE i64 remember_block(const Simd& simd, const Signal& stream, i64 channels, Rows<float> ring) {
  const i64 length = stream.block.stride;
  i64 position = stream.position;
  for (i64 time = greater(0, length - ring.stride); time < length;) {
    const i64 some = lesser(length - time, ring.stride - position);
    simd.copy_rows({stream.block.data + time, length}, {ring.data + position, ring.stride}, channels, some);
    time += some;
    position = position + some == ring.stride ? 0 : position + some;
  }
  return position;
}

/// The stream that the first three operands of a causal convolution stand for.
WICK_INLINE Signal stream_of(const Task& task) {
  const Rows<const float> block{task.input<float>(2), task.shape(2)[2]};
  const Rows<const float> ring{task.input<float>(0), task.shape(0)[2]};
  return {.length = block.stride, .block = block, .ring = ring, .position = *task.input<i64>(1)};
}

inline bool check_position(const Task& task, const Signal& stream) {
  return (stream.position >= 0 && stream.position < greater(stream.ring.stride, 1)) ||
         task.fail("position ", stream.position, " is out of range for a history of ", stream.ring.stride);
}

/// Writes the first two results of a causal convolution.
WICK_INLINE void advance_stream(const Task& task, const Signal& stream) {
  const Shape& history = task.shape(0);
  auto* ring = task.output<float>(0);
  if (ring != stream.ring.data) copy_bytes(stream.ring.data, ring, history.numel() * i64{sizeof(float)});
  *task.output<i64>(1) =
      history[0] == 0 ? 0 : remember_block(*task.simd, stream, history[0] * history[1], {ring, history[2]});
}

inline bool run_causal_convolution(const Task& task) {
  const Simd& simd = *task.simd;
  const Shape& history = task.shape(0);
  const Shape& weight = task.shape(3);
  const i64 length = task.shape(2)[2];
  const i64 groups = task.attributes[0];
  const i64 depth = weight[1] * weight[2];
  const i64 filters = weight[0] / groups;
  const Signal stream = stream_of(task);
  if (!check_position(task, stream)) return false;

  for_each_share(task, {history[0] * groups, length, filters, depth}, [&](const Share& share, void* scratch) {
    for (i64 item = share.items.first; item < share.items.last; ++item) {
      const i64 filter = item % groups * filters;
      const Product product{.rows = filters,
                            .depth = depth,
                            .columns = length,
                            .a = {task.input<float>(3) + filter * depth, depth},
                            .c = {task.output<float>(2) + item * filters * length, length},
                            .row_bias = task.input_count > 4 ? task.input<float>(4) + filter : nullptr};
      share.multiply(
          simd, product,
          StreamSource{&stream, item * weight[1], weight[2], task.attributes[1], static_cast<float*>(scratch)});
    }
  });
  advance_stream(task, stream);
  return true;
}

inline Needs measure_causal_convolution(const Task& task) {
  return {.thread_scratch = bytes_of<float>(panel_floats(*task.simd, task.shape(3).numel(1, 3)))};
}

constexpr Kernel causal_conv1d() {
  return calling<gemm_routines>(unplanned<run_causal_convolution>(measure_causal_convolution));
}

}  // namespace wick::detail::kernels
