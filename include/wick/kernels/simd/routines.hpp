// The routines that are built once for each instruction set, and what they are given. They work on f32, unless their
// name says f64. Kernels cut their work into these calls, but a few that take only nanoseconds are a whole `Run`.
#pragma once

#include <wick/core/weight_type.hpp>
#include <wick/kernels/kernel.hpp>
#include <wick/ops/selection.hpp>

// For helpers whose arguments must stay in registers, whatever the optimiser makes of their size. WICK_FLATTEN
// is for a function whose constant sizes should reach all that it calls.
#if WICK_MICROCONTROLLER
#define WICK_INLINE inline
#define WICK_FLATTEN [[gnu::noinline]]
#else
#define WICK_INLINE [[gnu::always_inline]] inline
#define WICK_FLATTEN [[gnu::noinline, gnu::flatten]]
#endif

// For a tile whose sums pass through inline assembly. With these passes, g++ copies each sum twice in every step.
#if defined(__clang__) || !defined(__OPTIMIZE__) || WICK_MICROCONTROLLER
#define WICK_TILE [[gnu::noinline]]
#else
#define WICK_TILE [[gnu::noinline, gnu::optimize("no-gcse", "no-cse-follow-jumps", "no-forward-propagate")]]
#endif

namespace wick::detail::kernels {

/// `y[i] = f(x[i])`
using UnaryRow = void (*)(const void* x, void* y, i64 count);

/// `y[i] = f(a[i * a_step], b[i * b_step])`. A step is 0 or 1, and they are not both 0. `y` may be an operand whose
/// step is 1. The result is false after an integer division by zero.
using BinaryRow = bool (*)(const void* a, const void* b, void* y, i64 count, i64 a_step, i64 b_step);

/// The real attributes of an activation function.
using Settings = double[3];

/// `y[i] = f(x[i], settings...)`
using TunedRow = void (*)(const void* x, void* y, i64 count, const Settings& settings);

/// The activation that ends a fused layer. It has at most one of the two routines.
struct Activation {
  UnaryRow plain = nullptr;
  TunedRow tuned = nullptr;
  Settings settings{};

  WICK_INLINE explicit operator bool() const { return plain || tuned; }

  /// Applies it, if there is one, to `count` adjacent results.
  WICK_INLINE void operator()(float* y, i64 count) const {
    if (plain) plain(y, y, count);
    else if (tuned) tuned(y, y, count, settings);
  }
};

WICK_HIDDEN inline constexpr Activation no_activation{};

/// Rows of adjacent elements, `stride` elements apart.
template <class T>
struct Rows {
  T* data = nullptr;
  i64 stride = 0;

  WICK_INLINE T* operator[](i64 row) const { return data + row * stride; }
};

/// What a result is clamped to. Neither is NaN.
struct Bounds {
  float low = -__builtin_inff();
  float high = __builtin_inff();
};

/// `c = clamp(a · b + addend + row_bias + residual)`, where `a` is [rows, depth] and `c` is [rows, columns].
struct Product {
  i64 rows = 0;
  i64 depth = 0;
  i64 columns = 0;
  Rows<const float> a{};
  Rows<const float> b{};
  Rows<float> c{};
  Rows<const float> addend{};       ///< Optional. With a stride of 0 it is a bias for each column. It may be `c`.
  const float* row_bias = nullptr;  ///< Optional.
  Rows<const float> residual{};     ///< Optional. It is not `c`.
  const Bounds* bounds = nullptr;   ///< Optional.
  Span<const float> upcoming{};     ///< What `multiply_panel` may bring into the cache meanwhile.
};

/// `y[row][column] = bias + Σ weights[tap] * x[row][column + offsets[tap]]`. Rows of `x` are read in whole vectors.
struct Stencil {
  i64 rows = 0;
  i64 columns = 0;
  i64 taps = 0;
  const i64* offsets = nullptr;
  const float* weights = nullptr;
  float bias = 0;
  Rows<const float> x{};
  float* y = nullptr;
};

/// A [rows, features] weight in one of `weight_formats`. The scales are null if that has none.
struct ReducedWeight {
  Rows<const std::uint8_t> elements{};
  const float* row_scales = nullptr;
  const float* feature_scales = nullptr;
};

template <class Routine>
struct ByWeightFormat {
  Routine formats[weight_format_count];
};

template <class Routine>
struct ByBlockFormat {
  Routine formats[block_format_count];
};

struct Half;
struct BlockWeight;
struct InputBlock;
struct Grid;

/// The part of a product's right operand that a panel holds.
struct Panel {
  i64 first_step = 0;
  i64 depth = 0;
  i64 first_column = 0;
  i64 columns = 0;
};

struct ReducedProducts {
  /// `to[feature][row] = weight[row][feature]`, with both counts rounded up to whole vectors.
  void (*widen_panel)(const ReducedWeight& weight, i64 rows, i64 features, Rows<float> to) = nullptr;
  /// A product of few rows whose `b` is the transpose of `weight`.
  void (*multiply)(const Product& product, const ReducedWeight& weight) = nullptr;
};

/// A panel of filters over some rows of a channels-last image. Steps are in floats.
struct Patches {
  const float* x = nullptr;  ///< Where the first pixel's patch starts.
  i64 pixels = 0;
  i64 width = 0;  ///< Pixels in a row.
  i64 pixel_step = 0;
  i64 row_step = 0;
  /// A patch is `tap_rows` times `stretches` runs of `stretch` adjacent floats.
  i64 tap_rows = 0;
  i64 tap_row_step = 0;
  i64 stretches = 0;
  i64 stretch_step = 0;
  i64 stretch = 0;
  i64 filters = 0;                  ///< At most `panel_width`.
  const float* weights = nullptr;   ///< [patch, filters rounded up to whole vectors]
  i64 upcoming = 0;                 ///< How many floats after the weights to bring into the cache meanwhile.
  const float* scale = nullptr;     ///< Of each filter's sum.
  const float* bias = nullptr;      ///< Optional.
  const float* residual = nullptr;  ///< Optional, and laid out like `y`, which it may be.
  Bounds bounds{};
  Rows<float> y{};
  float input_scale = 1;  ///< The rest is for words of levels, which then stand in for the floats of `x` and `weights`.
  int zero_point = 0;
  const float* filter_sums = nullptr;  ///< As integers, in whole vectors.
};

/// Windows of one size over a channels-last image, for adjacent pixels of the result. Channels do not mix.
struct PixelWindows {
  const float* x = nullptr;
  i64 pixels = 0;
  i64 channels = 0;
  i64 pixel_step = 0;
  i64 rows = 0;
  i64 row_step = 0;
  i64 columns = 0;
  i64 column_step = 0;
  float* y = nullptr;
  float divisor = 1;            ///< Of an average. The rest is for a convolution.
  Rows<const float> weights{};  ///< [rows, columns * channels]
  const float* bias = nullptr;
  const float* residual = nullptr;  ///< Optional.
  Bounds bounds{};
};

/// One row of a depthwise convolution with a square kernel of 3 or 5 taps, and at least one vector of channels.
struct Sliding {
  const float* rows[ops::most_sliding_taps]{};  ///< Of the input. Padding is null.
  i64 taps = 0;
  i64 stride = 0;  ///< 1 or 2.
  i64 before = 0;  ///< Padding.
  i64 width = 0;   ///< Of the input.
  i64 pixels = 0;  ///< Of the result.
  i64 channels = 0;
  Rows<const float> weights{};  ///< [taps * taps, channels]
  const float* bias = nullptr;
  Bounds bounds{};
  Rows<float> y{};
};

struct WinogradLayer;
struct WinogradBlock;
struct Filtering;

/// A linear layer on one row.
struct RowPlan {
  i64 depth = 0;
  i64 columns = 0;
  Activation activation{};
  Bounds bounds{};
  bool clamps = false;
  bool skips_zeros = false;  ///< The weights of an input that is zero need not be read.
};

/// The state of a recurrent cell is [rows, hidden].
struct CellPlan {
  i64 rows = 0;
  i64 hidden = 0;
  i64 input_depth = 0;  ///< Of the two products, if the operator does them.
  i64 state_depth = 0;
  bool is_projected = false;  ///< The input is its share of the gates already.
};

struct Moments {
  double mean = 0;
  double variance = 0;  ///< Without Bessel's correction.
};

/// The most rows of a product that are held in registers at once.
#ifdef __wasm__
// On x86, V8 keeps a register for itself and loads all of a step's operands first, so six rows would spill their sums.
inline constexpr i64 tile_rows = 4;
#else
inline constexpr i64 tile_rows = 6;
#endif
/// No instruction set has a larger `panel_width`.
inline constexpr i64 widest_panel = 64;

template <class Row>
struct ByFloatingType {
  Row f32 = nullptr;
  Row f64 = nullptr;
};

/// Under -ffast-math, no pragma stops clang from assuming that a choice between vectors meets no NaN or infinity. The
/// f32 links and activations test bits instead, and the other functions then go a lane at a time.
#if defined(__clang__) && __FINITE_MATH_ONLY__
inline constexpr bool compares_nan = false;
#else
inline constexpr bool compares_nan = true;
#endif

/// Whether the vector function of an operator may leave lanes to the scalar one, by giving NaN.
constexpr bool is_partial(Op op) {
#define WICK_MATCHES(name) op == Op::name ||
  return WICK_REAL_FUNCTIONS(WICK_MATCHES) op == Op::log || op == Op::atan2 || op == Op::pow || op == Op::fmod ||
         op == Op::remainder || op == Op::floor_divide;
#undef WICK_MATCHES
}

constexpr bool is_comparison(Op op) { return op == Op::eq || op == Op::ne || op == Op::lt || op == Op::le; }

/// The vector routines of some pointwise operators.
template <class Row, Op... Ops>
class RowTable {
 public:
  /// Where an operator is in the table, which the compiler works out.
  struct Position {
    std::size_t index = 0;

    consteval Position(Op op) : index{index_of(op)} {}
  };

  static constexpr bool has(Op op) { return index_of(op) < sizeof...(Ops); }

  /// Null if the operator has no routine for the type, or none was added.
  constexpr Row operator()(Position at, DType dtype = DType::f32) const {
    return dtype == DType::f32 ? rows_[at.index].f32 : rows_[at.index].f64;
  }

  constexpr ByFloatingType<Row>& at(Position place) { return rows_[place.index]; }

  constexpr void take_f64_from(const RowTable& other) {
    for (std::size_t index = 0; index < sizeof...(Ops); ++index) rows_[index].f64 = other.rows_[index].f64;
  }

 private:
  static constexpr std::size_t index_of(Op op) {
    std::size_t index = 0;
    static_cast<void>(((Ops != op && (++index, true)) && ...));
    return index;
  }

  ByFloatingType<Row> rows_[sizeof...(Ops)]{};
};

#define WICK_OP(name) , Op::name
using UnaryRows =
    RowTable<UnaryRow WICK_UNARY_LINKS(WICK_OP) WICK_ROUNDING_FUNCTIONS(WICK_OP) WICK_REAL_FUNCTIONS(WICK_OP),
             Op::sign>;
using BinaryRows = RowTable<BinaryRow WICK_BINARY_LINKS(WICK_OP), Op::eq, Op::ne, Op::lt, Op::le, Op::atan2, Op::pow,
                            Op::fmod, Op::remainder, Op::floor_divide>;
using TunedRows = RowTable<TunedRow WICK_TUNED_ACTIVATIONS(WICK_OP)>;
#undef WICK_OP

template <Op Name>
using RowOf =
    std::conditional_t<UnaryRows::has(Name), UnaryRow, std::conditional_t<TunedRows::has(Name), TunedRow, BinaryRow>>;

/// A sum of doubles, and the sum of the errors that rounding made on the way.
struct CompensatedSum {
  double sum;
  double error;
};

/// `c += a · b` in f64, where `b` is a panel of `f64_panel_width` columns that are zero from `columns` on.
struct ProductF64 {
  i64 rows = 0;
  i64 depth = 0;
  i64 columns = 0;
  Rows<const double> a{};
  const double* b = nullptr;
  Rows<double> c{};
};

inline constexpr i64 f64_panel_width = widest_panel / 2;

/// The routines of one instruction set. A kernel may count only on those that it names in `calling`.
struct Simd {
  int instruction_set;  ///< Its row of `instruction_sets`.
  bool has_slow_f64;    ///< A selective build wants little code for it.
  i64 lanes;            ///< Floats in a vector: a power of two.
  i64 panel_width;      ///< The most columns that `multiply_panel` takes: a multiple of `lanes`.

  UnaryRows unary;
  BinaryRows binary;
  TunedRows tuned;
  /// `y[i] = condition[i] ? a[i * a_step] : b[i * b_step]`, for steps of 0 or 1.
  void (*choose)(const std::uint8_t* condition, const float* a, const float* b, float* y, i64 count, i64 a_step,
                 i64 b_step);
  /// The whole runs of the recurrent operators, on a `CellPlan`. A cell finds its weights in scratch unless they are
  /// packed.
  Run update_lstm;
  Run update_gru;
  Run lstm_cell;
  Run gru_cell;
  /// These keep three rows of states in the thread's scratch memory, in whole pairs of vectors.
  Run lstm_sequence;
  Run gru_sequence;

  double (*sum)(const float* x, i64 count);
  /// `sums[i] += x[i]`
  void (*accumulate)(const float* x, double* sums, i64 count);
  /// These five need at least one element.
  float (*largest)(const float* x, i64 count);
  float (*smallest)(const float* x, i64 count);
  void (*softmax)(const void* x, void* y, i64 count);
  void (*log_softmax)(const void* x, void* y, i64 count);
  void (*layer_norm)(const float* x, const float* weight, const float* bias, float* y, i64 count, double epsilon);
  /// The product of the elements, in f64.
  double (*product)(const float* x, i64 count);
  double (*product_f64)(const double* x, i64 count);
  /// Of `x[i]`, or with a `centre` of `(x[i] - *centre)²`.
  CompensatedSum (*sum_f64)(const double* x, i64 count, const double* centre);
  void (*accumulate_f64)(const double* x, CompensatedSum* sums, i64 count);
  double (*largest_f64)(const double* x, i64 count);
  double (*smallest_f64)(const double* x, i64 count);
  void (*multiply_f64)(const ProductF64& product);
  Run multiply_matrices_f64;  ///< Optional: a whole run on a `MatrixPlan`.
  UnaryRow exp_f64;           ///< For a kernel that has no use for the f32 row.
  /// Raises `top` to the largest of `scores * scale + bias`, puts the `exp` of their distances below it in `scores`,
  /// and returns the sum of those. Only that shows a NaN. `bias` may be null, and `scores` is written in whole vectors.
  float (*weigh_scores)(float* scores, const float* bias, i64 count, float scale, float& top);

  /// Fills whole rows of `to`.
  void (*widen_halves)(Rows<const Half> from, Rows<float> to, i64 rows);
  /// It needs at least one element.
  Moments (*moments)(const float* x, i64 count);
  /// `y[i] = (x[i] - centre) * scale + shift`
  void (*rescale)(const float* x, float* y, i64 count, float centre, float scale, float shift);
  /// `y[i]` combines `x[tap][i * step]` over one or more taps.
  void (*sum_windows)(Rows<const float> x, i64 taps, i64 step, float* y, i64 count);
  void (*largest_of_windows)(Rows<const float> x, i64 taps, i64 step, float* y, i64 count);
  /// `found[i]` is the one of one or more `rows` where `x[row][i]` is last NaN, or else first largest.
  void (*find_largest_rows)(Rows<const float> x, const std::int32_t* rows, i64 taps, std::int32_t* found, i64 count);

  /// `to[feature] = weight[row][feature]`
  ByWeightFormat<void (*)(const ReducedWeight& weight, i64 row, float* to, i64 features)> widen_row;
  ByWeightFormat<ReducedProducts> reduced_products;

  /// `y = hadamard(x * scales)`, in whole blocks.
  void (*rotate_row)(const float* x, const float* scales, i64 features, float* y);
  /// The same, rounded. One block follows another after `InputBlock::group`.
  void (*quantize_blocks)(const float* x, const float* scales, i64 features, InputBlock* to);
  ByBlockFormat<void (*)(const BlockWeight& weight, i64 row, float* to)> widen_block_row;
  /// These three leave the weight rotated, for inputs that are too. The first writes `to[step][column]`.
  ByBlockFormat<void (*)(const BlockWeight& weight, const Panel& panel, Rows<float> to)> widen_block_panel;
  ByBlockFormat<void (*)(const Product& product, const BlockWeight& weight)> multiply_block_rows;
  ByBlockFormat<void (*)(const Product& product, const BlockWeight& weight, const InputBlock* inputs)>
      multiply_quantized;

  Bounds (*bounds_of)(const float* x, i64 count);
  /// Writes whole words of levels, and says whether `x` was finite.
  bool (*quantize_rows)(Rows<const float> x, Rows<std::uint8_t> y, i64 rows, i64 columns, Grid grid);
  /// Writes the nearest numbers on the grid, or NaN for those that are not finite.
  void (*snap_row)(const float* x, float* y, i64 count, Grid grid);
  /// `slide_filters`, with levels in place of `y.data`. It says whether the sums were finite.
  bool (*slide_and_quantize)(const Sliding& sliding, std::uint8_t* levels, Grid grid);
  void (*multiply_integer_patches)(const Patches& patches);

  /// `b` is [depth, columns], and its rows are read in whole vectors.
  void (*multiply_panel)(const Product& product);
  /// `b` is [columns, depth]. Vectors run along the depth, so this suits products with few rows or few columns.
  void (*multiply_transposed)(const Product& product);
  /// `sums[panel][column] = Σ x[step] * panels[panel][step][column]`, for `count` panels of the full width. It may
  /// write to all of `sums`, which has room for `most_streams` panels.
  void (*multiply_streams)(const float* x, i64 depth, Rows<const float> panels, i64 count, float* sums);
  /// Whole runs of a linear layer, on a `RowPlan`: with packed weights, and with the plain weights of one output.
  Run multiply_packed_row;
  Run multiply_row_by_column;
  /// The positions from `first` up to `last`, with positions in the lanes. The stride is 1.
  void (*convolve_positions)(const Filtering& filtering, i64 first, i64 last, void* scratch);
  /// The filters from `first`, a multiple of `lanes`, up to `last`, with filters in the lanes.
  void (*convolve_filters)(const Filtering& filtering, i64 first, i64 last, void* scratch);
  void (*apply_stencil)(const Stencil& stencil);
  void (*copy_rows)(Rows<const float> from, Rows<float> to, i64 rows, i64 columns);
  /// `to[row][column] = from[row][column * step]`
  void (*gather_rows)(Rows<const float> from, i64 step, Rows<float> to, i64 rows, i64 columns);
  /// `to[row][column]` is the bits of `from[row][column]` that `mask[column]` has too, in whole vectors.
  void (*mask_rows)(Rows<const float> from, const float* mask, Rows<float> to, i64 rows, i64 columns);

  void (*multiply_patches)(const Patches& patches);
  void (*convolve_winograd)(const WinogradLayer& layer, const WinogradBlock& block);
  void (*slide_filters)(const Sliding& sliding);
  void (*weigh_channels)(const PixelWindows& windows);
  void (*average_channels)(const PixelWindows& windows);
  void (*largest_of_channels)(const PixelWindows& windows);

  constexpr const char* name() const { return instruction_sets[instruction_set].name; }
  /// `count`, rounded up to whole vectors.
  constexpr i64 padded(i64 count) const { return (count + lanes - 1) & -lanes; }

  constexpr void take_f64_from(const Simd& portable) {
    unary.take_f64_from(portable.unary);
    binary.take_f64_from(portable.binary);
    tuned.take_f64_from(portable.tuned);
    [&](auto... routine) { ((this->*routine = portable.*routine), ...); }(
        &Simd::product_f64, &Simd::sum_f64, &Simd::accumulate_f64, &Simd::largest_f64, &Simd::smallest_f64,
        &Simd::multiply_f64, &Simd::exp_f64);
  }
};

// <algorithm> would add a quarter of a second to every file that includes the kernels.
WICK_INLINE constexpr i64 lesser(i64 a, i64 b) { return a < b ? a : b; }
WICK_INLINE constexpr i64 greater(i64 a, i64 b) { return a < b ? b : a; }
WICK_INLINE constexpr i64 clamp(i64 value, i64 low, i64 high) { return lesser(greater(value, low), high); }
/// A product that saturates.
constexpr i64 times(i64 a, i64 b) { return combine_plain(SizeOperation::multiply, a, b); }
constexpr i64 ceil_divide(i64 a, i64 b) { return (a + b - 1) / b; }

template <class T>
constexpr std::size_t bytes_of(i64 count) {
  return capped_bytes(static_cast<std::uint64_t>(count) * sizeof(T));
}

}  // namespace wick::detail::kernels
