// What every way to compute a channels-last convolution starts from.
#pragma once

#include <wick/kernels/convolution/plan.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/product/epilogue.hpp>

namespace wick::detail::kernels {

enum class ChannelsLastRoute : std::uint8_t {
  winograd,
  sliding_filters,  ///< Depthwise, with the filters in registers.
  channel_windows,  ///< Any other depthwise one.
  whole_patches,
  patch_blocks,  ///< Patches that are too deep for the cache.
};

struct ChannelsLastPlan : ConvolutionPlan {
  Epilogue epilogue{};
  ChannelsLastRoute route{};

  i64 all_channels() const { return groups * channels; }
  i64 all_filters() const { return groups * filters; }
  bool is_depthwise() const { return groups > 1 && channels == 1 && filters == 1; }
};

/// Everything but the sizes of the result, which `measure` and `pack` cannot count on.
inline ChannelsLastPlan describe_channels_last(const Task& task) {
  const Shape& x = task.shape(0);
  const i64* plain = task.attributes + ops::epilogue_attribute_count;
  return {describe_convolution({x[0], x[3], x[1], x[2]}, task.shape(1), plain), epilogue_of(task)};
}

inline bool has_frozen_weight(const Task& task) {
  constexpr int weight = 1;
  constexpr int scale = 3;
  return task.is_frozen(weight) && task.is_frozen(scale);
}

/// Multiplies each of `filters` columns of packed weights by its scale.
inline void scale_filters(Rows<float> packed, i64 rows, const float* scale, i64 filters) {
  for (i64 row = 0; row < rows; ++row)
    fill_in_blocks(packed[row], filters, [weights = packed[row], scale](i64 at) { return weights[at] * scale[at]; });
}

/// Whether the image is words of levels. The layer then has their grids as a further operand.
inline bool is_on_words(const Task& task) { return task.type(0).dtype == DType::i32; }

inline bool has_residual(const Task& task) { return task.input_count > (is_on_words(task) ? 5 : 4); }

/// Null if there is none.
inline const float* residual_of(const Task& task) {
  return has_residual(task) ? task.input<float>(task.input_count - 1) : nullptr;
}

}  // namespace wick::detail::kernels
