// What the vector routines of one-dimensional convolutions work on. They build no patches: a tap is read where it lies,
// in the block of samples, in the ring before it, or in a row of zeros.
#pragma once

#include <wick/kernels/simd/routines.hpp>

namespace wick::detail::kernels {

/// The most vectors of positions in a tile.
inline constexpr i64 most_position_vectors = 4;

/// As long as the widest tile.
WICK_HIDDEN inline constexpr float silence[most_position_vectors * 16]{};

/// A stretch of adjacent samples of every channel.
struct Samples {
  const float* data = nullptr;
  i64 stride = 0;
  i64 length = 0;

  WICK_INLINE Rows<const float> channels() const { return {data, stride}; }
  WICK_INLINE bool is_padding() const { return stride == 0; }
};

/// An input, and how the taps slide over it. Time 0 is the block's first sample.
struct Signal {
  i64 channels = 0;
  i64 taps = 0;
  i64 stride = 1;
  i64 dilation = 1;
  i64 start = 0;  ///< The time of the first position's first tap.
  i64 length = 0;
  Rows<const float> block{};
  Rows<const float> ring{};  ///< Optional. Its stride is its capacity, and earlier samples lie before `position`.
  i64 position = 0;

  /// The longest stretch that starts at `time`.
  WICK_INLINE Samples from(i64 time) const {
    if (time >= 0 && time < length) return {block.data + time, block.stride, length - time};
    if (time >= 0 || !ring.data) return {silence, 0, time < 0 && length > 0 ? -time : max_elements};
    const i64 place = position + time + (position + time < 0 ? ring.stride : 0);
    return {ring.data + place, ring.stride, lesser(-time, ring.stride - place)};
  }
};

/// `y = clamp(bias + Σ weights * signals + residual)`, where `y` is [filters, positions].
struct Filtering {
  Signal signals[2];  ///< One that has no taps adds nothing.
  i64 filters = 0;
  i64 positions = 0;
  i64 steps = 0;        ///< One for the bias, and then one for each signal, tap and channel, in this order.
  i64 step_floats = 0;  ///< The lanes, or fewer if there are few filters, whose weights then take less of the cache.
  Bounds bounds{};
  bool clamps = false;
  const float* weights = nullptr;   ///< [filters / lanes, steps, step_floats], filled up with zeros.
  const float* residual = nullptr;  ///< Optional.
  float* y = nullptr;
};

/// Where a tile finds the samples of one tap, for each of its positions, or in the first for all its vectors. A
/// routine's scratch memory starts with one for each tap.
struct Tap {
  Rows<const float> samples[4];
  i64 first_step = 0;
  i64 channels = 0;
};

/// After the taps, `convolve_positions` needs this many vectors for each channel and border, to join stretches in.
inline constexpr i64 joining_vectors = 2 * most_position_vectors + 1;
/// Where the ring wraps, where the block starts, and where it ends.
inline constexpr i64 most_borders = 3;

}  // namespace wick::detail::kernels
