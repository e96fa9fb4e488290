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
#include <wick/kernels/simd/winograd.inc>
#include <wick/kernels/simd/fixed.inc>
// clang-format on

#define WICK_WIDEN_ROW(name, ...) widen_row<WeightType::name>,
#define WICK_PRODUCTS(name, ...) {widen_panel<WeightType::name>, multiply_widened<WeightType::name>},
WICK_HIDDEN inline constexpr Simd routines = {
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
    .moments = moments,
    .rescale = rescale,
    .sum_windows = combine_windows<add>,
    .largest_of_windows = combine_windows<maximum>,
    .find_largest_rows = find_largest_rows,
    .widen_row = {{WICK_WEIGHT_FORMATS(WICK_WIDEN_ROW)}},
    .reduced_products = {{WICK_WEIGHT_FORMATS(WICK_PRODUCTS)}},
    .multiply_panel = multiply_panel,
    .multiply_transposed = multiply_transposed,
    .multiply_streams = multiply_streams,
    .multiply_packed_row = multiply_packed_row,
    .multiply_row_by_column = multiply_row_by_column,
    .convolve_positions = convolve_positions,
    .convolve_filters = convolve_filters,
    .apply_stencil = apply_stencil,
    .copy_rows = copy_rows,
    .mask_rows = mask_rows,
    .multiply_patches = multiply_patches,
    .convolve_winograd = winograd::convolve,
    .slide_filters = slide_filters,
    .weigh_channels = combine_channels<Combination::weighted>,
    .average_channels = combine_channels<Combination::average>,
    .largest_of_channels = combine_channels<Combination::largest>,
};
#undef WICK_PRODUCTS
#undef WICK_WIDEN_ROW
