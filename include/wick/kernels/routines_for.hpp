// Which vector routines the kernels of some operators call. The conformance suite runs on no more than this keeps.
#pragma once

#include <wick/kernels/simd/routines.hpp>

namespace wick::detail::kernels {

/// The operators that call no vector routine but their own.
constexpr Selection self_contained_operators() {
  Selection result{"softmax", "log_softmax", "layer_norm"};
#define WICK_ADD(name) result.add(Op::name);
  WICK_POINTWISE_OPERATORS(WICK_ADD)
  WICK_ACTIVATION_OPERATORS(WICK_ADD)
  WICK_MATH_OPERATORS(WICK_ADD)
  WICK_CHAIN_OPERATORS(WICK_ADD)
  WICK_FACTORY_OPERATORS(WICK_ADD)
  WICK_INDEXING_OPERATORS(WICK_ADD)
  WICK_LAYOUT_OPERATORS(WICK_ADD)
  WICK_RECURRENT_OPERATORS(WICK_ADD)
#undef WICK_ADD
  return result;
}

/// `simd` without the routines that the selection never calls. An operator that is not named here or above keeps all
/// those that kernels share.
constexpr Simd routines_for(Selection selection, Simd simd) {
  const auto has_more_than = [&selection](const Selection& some) { return (selection | some).size() > some.size(); };
  const Selection simple = self_contained_operators();
  if (!has_more_than(simple)) {
    simd.multiply_panel = simd.multiply_transposed = nullptr;
    simd.multiply_packed_row = simd.multiply_row_by_column = nullptr;
    simd.copy_rows = nullptr;
  }
  if (has_more_than(simple | Selection{"linear", "matmul", "fused_linear"})) {
    selection = selection | Selection{"add", "sub", "mul", "div", "maximum", "minimum", "exp"};
  } else {
    simd.sum = nullptr;
    simd.accumulate = nullptr;
    simd.largest = simd.smallest = nullptr;
    simd.moments = nullptr;
    simd.rescale = nullptr;
    simd.sum_windows = simd.largest_of_windows = nullptr;
    simd.find_largest_rows = nullptr;
    simd.apply_stencil = nullptr;
    simd.mask_rows = nullptr;
  }
  if (WICK_MICROCONTROLLER ||
      (!selection.contains(Op::linear) && !selection.contains(Op::matmul) && !selection.contains(Op::fused_linear)))
    simd.multiply_streams = nullptr;
  for (ReducedRoutines& routines : simd.reduced) {
    if (!selection.contains(Op::reduced_linear)) routines = {.widen_row = routines.widen_row};
    if (!selection.contains(Op::reduced_embedding)) routines.widen_row = nullptr;
  }
  if (!selection.contains(Op::conv2d_channels_last)) {
    simd.convolve_winograd = nullptr;
    simd.weigh_channels = nullptr;
    if (!selection.contains(Op::expanded_depthwise)) {
      simd.multiply_patches = nullptr;
      simd.slide_filters = nullptr;
    }
  }
  if (!selection.contains(Op::avg_pool2d_channels_last)) simd.average_channels = nullptr;
  if (!selection.contains(Op::max_pool2d_channels_last)) simd.largest_of_channels = nullptr;
  if (!selection.contains(Op::fused_conv1d) && !selection.contains(Op::fused_causal_conv1d))
    simd.convolve_positions = simd.convolve_filters = nullptr;
  if (!selection.contains(Op::where)) simd.choose = nullptr;
  if (!selection.contains(Op::lstm_update)) simd.update_lstm = nullptr;
  if (!selection.contains(Op::gru_update)) simd.update_gru = nullptr;
  if (!selection.contains(Op::lstm_cell)) simd.lstm_cell = nullptr;
  if (!selection.contains(Op::gru_cell)) simd.gru_cell = nullptr;
  if (!selection.contains(Op::softmax)) simd.softmax = nullptr;
  if (!selection.contains(Op::log_softmax)) simd.log_softmax = nullptr;
  if (!selection.contains(Op::layer_norm)) simd.layer_norm = nullptr;
  if (!selection.contains(Op::scaled_dot_product_attention) && !selection.contains(Op::fused_attention))
    simd.weigh_scores = nullptr;
  simd.unary.keep(selection);
  simd.binary.keep(selection);
  simd.tuned.keep(selection);
  return simd;
}

}  // namespace wick::detail::kernels
