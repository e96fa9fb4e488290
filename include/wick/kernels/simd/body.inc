// Everything that is built for one instruction set. Each file in `targets` includes it inside its namespace.
//
// Code here uses no lambdas and hands no vector to a function defined elsewhere: neither is sure to get the target.

// clang-format off
#include <wick/kernels/simd/operations.inc>
#include <wick/kernels/simd/arithmetic.inc>
#include <wick/kernels/simd/math.inc>
#include <wick/kernels/simd/math_f64.inc>
#include <wick/kernels/simd/activation.inc>
#include <wick/kernels/simd/pointwise.inc>
#include <wick/kernels/simd/reduction.inc>
#include <wick/kernels/simd/attention.inc>
#include <wick/kernels/simd/product.inc>
#include <wick/kernels/simd/f64.inc>
#include <wick/kernels/simd/reduced.inc>
#include <wick/kernels/simd/streaming.inc>
#include <wick/kernels/simd/recurrent.inc>
#include <wick/kernels/simd/row_product.inc>
#include <wick/kernels/simd/signal.inc>
#include <wick/kernels/simd/spatial.inc>
#include <wick/kernels/simd/channels_last.inc>
#include <wick/kernels/simd/blocks.inc>
#include <wick/kernels/simd/quantize.inc>
#include <wick/kernels/simd/integer.inc>
#include <wick/kernels/simd/winograd.inc>
#include <wick/kernels/simd/fixed.inc>
// clang-format on

#define WICK_WIDEN_ROW(name, ...) widen_row<RowFormat::name>,
#define WICK_PRODUCTS(name, ...) {widen_panel<RowFormat::name>, multiply_widened<RowFormat::name>},
#define WICK_BLOCK_ROW(name, ...) widen_block_row<WeightType::name>,
#define WICK_BLOCK_PANEL(name, ...) widen_block_panel<WeightType::name>,
#define WICK_BLOCK_PRODUCT(name, ...) multiply_block_rows<WeightType::name>,
#ifndef WICK_BLOCK_DOT
#define WICK_BLOCK_DOT WideningDot
#endif
WICK_HIDDEN inline constexpr Simd routines = with_dot<WideningDot, WICK_BLOCK_DOT>({
    .instruction_set = 0,
    .has_slow_f64 = false,
    .lanes = lanes,
    .panel_width = tile_vectors * lanes,
    .unary = {},
    .binary = {},
    .tuned = {},
    .choose = choose,
    .update_lstm = update_lstm,
    .update_gru = update_gru,
    .lstm_cell = run_cell<4>,
    .gru_cell = run_cell<3>,
    .lstm_sequence = run_sequence<4>,
    .gru_sequence = run_sequence<3>,

    .sum = sum,
    .accumulate = accumulate,
    .largest = extreme<Op::maximum, float>,
    .smallest = extreme<Op::minimum, float>,
    .softmax = softmax<false>,
    .log_softmax = softmax<true>,
    .layer_norm = layer_norm,
    .product = product_of<float>,
    .product_f64 = product_of<double>,
    .sum_f64 = sum_f64<>,
    .accumulate_f64 = accumulate_f64<>,
    .largest_f64 = extreme<Op::maximum, double>,
    .smallest_f64 = extreme<Op::minimum, double>,
    .multiply_f64 = multiply_f64<>,
    .multiply_matrices_f64 = nullptr,
    .exp_f64 = map_unary<Op::exp, double>,
    .weigh_scores = weigh_scores,
    .widen_halves = widen_halves,
    .moments = moments,
    .rescale = rescale,
    .sum_windows = combine_windows<add>,
    .largest_of_windows = combine_windows<maximum>,
    .find_largest_rows = find_largest_rows,
    .widen_row = {{WICK_STORED_ROW_FORMATS(WICK_WIDEN_ROW)}},
    .reduced_products = {{WICK_STORED_ROW_FORMATS(WICK_PRODUCTS)}},
    .rotate_row = rotate_row,
    .quantize_blocks = quantize_blocks,
    .widen_block_row = {{WICK_BLOCK_FORMATS(WICK_BLOCK_ROW)}},
    .widen_block_panel = {{WICK_BLOCK_FORMATS(WICK_BLOCK_PANEL)}},
    .multiply_block_rows = {{WICK_BLOCK_FORMATS(WICK_BLOCK_PRODUCT)}},
    .multiply_quantized = {},
    .bounds_of = bounds_of,
    .quantize_rows = quantize_rows,
    .snap_row = snap_row,
    .slide_and_quantize = slide_and_quantize,
    .multiply_integer_patches = nullptr,
    .multiply_panel = multiply_panel,
    .multiply_transposed = multiply_transposed,
    .multiply_streams = multiply_streams,
    .multiply_packed_row = multiply_packed_row,
    .multiply_row_by_column = multiply_row_by_column,
    .convolve_positions = convolve_positions,
    .convolve_filters = convolve_filters,
    .apply_stencil = apply_stencil,
    .copy_rows = copy_rows,
    .gather_rows = gather_rows,
    .mask_rows = mask_rows,
    .multiply_patches = multiply_patches<FloatArithmetic>,
    .convolve_winograd = winograd::convolve,
    .slide_filters = slide_filters,
    .weigh_channels = combine_channels<Combination::weighted>,
    .average_channels = combine_channels<Combination::average>,
    .largest_of_channels = combine_channels<Combination::largest>,
});
#undef WICK_BLOCK_DOT
#undef WICK_BLOCK_PRODUCT
#undef WICK_BLOCK_PANEL
#undef WICK_BLOCK_ROW
#undef WICK_PRODUCTS
#undef WICK_WIDEN_ROW
