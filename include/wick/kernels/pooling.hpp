// Pooling. One dimension is two with a height of 1, and padding is never an element of a window.
#pragma once

#include <wick/kernels/convolution/plan.hpp>
#include <wick/kernels/scalar.hpp>
#include <wick/kernels/simd/instruction_sets.hpp>

namespace wick::detail::kernels {

/// The elements of one window along one dimension.
struct Stretch {
  i64 first = 0;
  i64 count = 0;
  i64 share = 0;  ///< What this dimension gives to an average's divisor.
};

struct PoolPlan {
  /// Planes too small to fill vectors with their rows are transposed, so many at a time, and pooled side by side.
  static constexpr i64 abreast = 64;
  static constexpr i64 min_abreast = 8;
  static constexpr i64 max_small_plane = 256;

  i64 planes = 0;
  Slide down{};
  Slide across{};
  bool is_adaptive = false;
  bool counts_padding = false;
  i64 divisor_override = 0;

  i64 plane() const { return down.input * across.input; }
  i64 positions() const { return down.output * across.output; }

  bool goes_abreast() const { return planes >= min_abreast && plane() <= max_small_plane; }
  static i64 abreast_floats(i64 plane) { return abreast * lesser(plane, max_small_plane); }

  Stretch stretch(const Slide& slide, i64 position) const {
    if (is_adaptive) {
      const i64 first = position * slide.input / slide.output;
      const i64 count = ceil_divide((position + 1) * slide.input, slide.output) - first;
      return {first, count, count};
    }
    const auto [first, last] = slide.taps_inside(position);
    if (first >= last) return {};
    // A window that overhangs even the padding never counts that part.
    const i64 padded = lesser(slide.taps, slide.padded() - position * slide.window.stride);
    return {slide.source(position, first), last - first, counts_padding ? padded : last - first};
  }

  /// Calls `visit` with the place in its plane of each element of a window.
  template <class Visit>
  WICK_INLINE void visit_window(const Stretch& rows, const Stretch& columns, Visit visit) const {
    for (i64 row = 0; row < rows.count; ++row) {
      const i64 first = (rows.first + row * down.window.dilation) * across.input + columns.first;
      for (i64 at = 0; at < columns.count; ++at) visit(first + at * across.window.dilation);
    }
  }

  i64 divisor(const Stretch& rows, const Stretch& columns) const {
    return divisor_override != 0 ? divisor_override : rows.share * columns.share;
  }

  /// The floats of an input row with room for every window, or 0 if padding and stride make that wasteful.
  i64 padded_row() const {
    const i64 slack = across.window.before + across.window.after + across.window.stride;
    return slack <= 4096 ? across.input + slack : 0;
  }
};

/// Calls `visit(position, rows, columns)` for each window of a plane.
template <class Visit>
void visit_windows(const PoolPlan& plan, Visit visit) {
  for (i64 row = 0; row < plan.down.output; ++row) {
    const Stretch rows = plan.stretch(plan.down, row);
    for (i64 column = 0; column < plan.across.output; ++column)
      visit(row * plan.across.output + column, rows, plan.stretch(plan.across, column));
  }
}

/// What a window without elements gives as its largest.
template <class T>
inline constexpr T least =
    std::is_floating_point_v<T> ? static_cast<T>(-math::infinity) : std::numeric_limits<T>::min();

template <class T, bool IsAverage>
T pool_window(const PoolPlan& plan, const T* plane, const Stretch& rows, const Stretch& columns) {
  using Sum = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
  Sum sum = 0;
  T largest = least<T>;
  // Each row starts afresh, so that it need not wait for the one before.
  for (i64 row = 0; row < rows.count; ++row) {
    Sum of_row = 0;
    T largest_of_row = least<T>;
    plan.visit_window({rows.first + row * plan.down.window.dilation, 1}, columns, [&](i64 at) {
      if constexpr (IsAverage) of_row += static_cast<Sum>(plane[at]);
      else largest_of_row = scalar::maximum(largest_of_row, plane[at]);
    });
    sum += of_row;
    largest = scalar::maximum(largest, largest_of_row);
  }
  if constexpr (!IsAverage) return largest;
  const i64 divisor = plan.divisor(rows, columns);
  if constexpr (std::is_floating_point_v<T>) return static_cast<T>(sum / static_cast<double>(divisor));
  else return divisor == -1 ? static_cast<T>(0 - sum) : static_cast<T>(static_cast<i64>(sum) / divisor);
}

template <class T, bool IsAverage>
bool run_pool_loops(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  // Finding a window costs more than reading it, so each serves a few planes.
  constexpr i64 block = 16;
  for (i64 first = 0; first < plan.planes; first += block) {
    visit_windows(plan, [&](i64 position, const Stretch& rows, const Stretch& columns) {
      for (i64 plane = first; plane < lesser(first + block, plan.planes); ++plane)
        task.output<T>()[plane * plan.positions() + position] =
            pool_window<T, IsAverage>(plan, task.input<T>(0) + plane * plan.plane(), rows, columns);
    });
  }
  return true;
}

/// The largest in f64: each tap in turn goes along a whole row of the result.
inline bool run_max_pool_taps(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  const Slide& across = plan.across;
  const i64 stride = across.window.stride;
  fill_words<double>(&least<double>, task.output<double>(), plan.planes * plan.positions());
  for (i64 line = 0; line < plan.planes * plan.down.output; ++line) {
    const Stretch rows = plan.stretch(plan.down, line % plan.down.output);
    double* y = task.output<double>() + line * across.output;
    for (i64 tap = 0; tap < across.taps; ++tap) {
      const i64 start = across.source(0, tap);
      const auto [first, last] = inside(start, stride, across.output, across.input);
      for (i64 row = 0; row < rows.count; ++row) {
        const double* x = task.input<double>(0) + line / plan.down.output * plan.plane() +
                          (rows.first + row * plan.down.window.dilation) * across.input;
#pragma GCC unroll 4
        for (i64 at = first; at < last; ++at) y[at] = scalar::maximum(y[at], x[start + at * stride]);
      }
    }
  }
  return true;
}

/// Pools the rows of a window into one padded row, and then along that.
template <bool IsAverage>
bool run_pool_rows(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  const Slide& across = plan.across;
  const auto pool = IsAverage ? task.simd->sum_windows : task.simd->largest_of_windows;
  const BinaryRow divide = task.simd->binary(Op::div);
  const float blank = IsAverage ? 0 : least<float>;
  auto* line = static_cast<float*>(task.scratch);
  float* divisors = line + plan.padded_row();
  fill_words<float>(&blank, line, plan.padded_row());
  i64 divisors_share = 0;
  float* y = task.output<float>();
  for (i64 plane = 0; plane < plan.planes; ++plane) {
    for (i64 row = 0; row < plan.down.output; ++row, y += across.output) {
      const Stretch rows = plan.stretch(plan.down, row);
      if (rows.count == 0) {
        fill_words<float>(&blank, y, across.output);
        continue;
      }
      const float* x = task.input<float>(0) + plane * plan.plane() + rows.first * across.input;
      pool({x, rows.count > 1 ? plan.down.window.dilation * across.input : 0}, rows.count, 1,
           line + across.window.before, across.input);
      pool({line, across.window.dilation}, across.taps, across.window.stride, y, across.output);
      if (!IsAverage) continue;
      for (i64 column = 0; rows.share != divisors_share && column < across.output; ++column)
        divisors[column] = static_cast<float>(plan.divisor(rows, plan.stretch(across, column)));
      divisors_share = rows.share;
      divide(y, divisors, y, across.output, 1, 1);
    }
  }
  return true;
}

template <bool IsAverage>
bool run_pool_abreast(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  constexpr i64 block = PoolPlan::abreast;
  const BinaryRow combine = IsAverage ? task.simd->binary(Op::add) : task.simd->binary(Op::maximum);
  const float blank = IsAverage ? 0 : least<float>;
  const Rows<float> x{static_cast<float*>(task.scratch), block};
  const Rows<float> y{x[plan.plane()], block};
  for (i64 first = 0; first < plan.planes; first += block) {
    const i64 count = lesser(block, plan.planes - first);
    transpose<float>({task.input<float>(0) + first * plan.plane(), plan.plane()}, x, count, plan.plane());
    visit_windows(plan, [&](i64 position, const Stretch& rows, const Stretch& columns) {
      i64 step = 0;
      plan.visit_window(rows, columns, [&](i64 at) {
        combine(step == 0 ? &blank : y[position], x[at], y[position], count, step, 1);
        step = 1;
      });
      if (step == 0) fill_words<float>(&blank, y[position], count);
      const auto divisor = static_cast<float>(plan.divisor(rows, columns));
      if (IsAverage) task.simd->binary(Op::div)(y[position], &divisor, y[position], count, 1, 0);
    });
    transpose<float>({y.data, block}, {task.output<float>() + first * plan.positions(), plan.positions()},
                     plan.positions(), count);
  }
  return true;
}

/// Each plane is one window.
template <bool IsAverage>
bool run_global_pool(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  const i64 count = plan.plane();
  for (i64 plane = 0; plane < plan.planes; ++plane) {
    const float* x = task.input<float>(0) + plane * count;
    task.output<float>()[plane] = IsAverage ? static_cast<float>(task.simd->sum(x, count) / static_cast<double>(count))
                                            : task.simd->largest(x, count);
  }
  return true;
}

/// Everything but the sizes of the result, which `measure` cannot count on.
inline PoolPlan describe_pool(const Task& task, bool is_average, bool is_adaptive) {
  using At = ops::PoolAttributes;
  const Shape& x = task.shape(0);
  const int axes = is_adaptive ? task.attribute_count : task.attribute_count / At::per_axis;
  const auto slide = [&](int axis) {
    const i64 input = x[x.rank - axes + axis];
    if (is_adaptive) return Slide{input};
    const int at = At::kernel(is_average, axis);
    return Slide{input, task.attributes[at], 1, ops::Window::read(task.attributes, at + 1, 0)};
  };
  PoolPlan plan{x.numel(0, x.rank - axes), axes == 2 ? slide(0) : Slide{}, slide(axes - 1), is_adaptive};
  if (is_average && !is_adaptive) {
    plan.counts_padding = task.attributes[At::count_include_pad] != 0;
    plan.divisor_override = task.attributes[At::divisor_override];
  }
  return plan;
}

/// For a result that is not empty.
inline PoolPlan plan_pool(const Task& task, bool is_average, bool is_adaptive) {
  const Shape& result = task.output_shape();
  PoolPlan plan = describe_pool(task, is_average, is_adaptive);
  plan.across.output = result[result.rank - 1];
  plan.down.output = result.numel() / plan.planes / plan.across.output;
  return plan;
}

template <bool IsAverage, bool IsAdaptive>
Run prepare_pool(const Task& task, PoolPlan& plan) {
  plan = plan_pool(task, IsAverage, IsAdaptive);
  const DType dtype = task.type(0).dtype;
  if constexpr (!IsAverage && !IsAdaptive)
    if (dtype == DType::f64 && plan.across.output >= plan.across.taps) return run_max_pool_taps;
  if (dtype == DType::f64) return run_pool_loops<double, IsAverage>;
  if (dtype == DType::i64) return run_pool_loops<i64, IsAverage>;
  if (dtype == DType::i32) return run_pool_loops<std::int32_t, false>;
  if (dtype == DType::u8) return run_pool_loops<std::uint8_t, false>;
  if (IsAdaptive && plan.positions() == 1) return run_global_pool<IsAverage>;
  if (!IsAdaptive && plan.goes_abreast() && plan.positions() <= plan.plane()) return run_pool_abreast<IsAverage>;
  return !IsAdaptive && plan.padded_row() != 0 ? run_pool_rows<IsAverage> : run_pool_loops<float, IsAverage>;
}

template <bool IsAverage>
Needs measure_pool(const Task& task) {
  if (task.type(0).dtype != DType::f32 || task.shape(0).numel() == 0) return {};
  const PoolPlan plan = describe_pool(task, IsAverage, false);
  const i64 abreast = plan.planes >= PoolPlan::min_abreast ? 2 * PoolPlan::abreast_floats(plan.plane()) : 0;
  return {.scratch = bytes_of<float>(greater((IsAverage ? 2 : 1) * plan.padded_row(), abreast))};
}

template <bool IsAverage, bool IsAdaptive>
constexpr Kernel pool() {
  constexpr auto measure = IsAdaptive ? nullptr : measure_pool<IsAverage>;
  const Kernel kernel = planned<prepare_pool<IsAverage, IsAdaptive>, measure>;
  if constexpr (IsAverage) return calling<&Simd::sum_windows, &Simd::sum, Op::add, Op::div>(kernel);
  else return calling<&Simd::largest_of_windows, &Simd::largest, Op::maximum>(kernel);
}

constexpr Kernel max_pool1d() { return pool<false, false>(); }
constexpr Kernel max_pool2d() { return max_pool1d(); }
constexpr Kernel avg_pool1d() { return pool<true, false>(); }
constexpr Kernel avg_pool2d() { return avg_pool1d(); }
constexpr Kernel adaptive_max_pool1d() { return pool<false, true>(); }
constexpr Kernel adaptive_max_pool2d() { return adaptive_max_pool1d(); }
constexpr Kernel adaptive_avg_pool1d() { return pool<true, true>(); }
constexpr Kernel adaptive_avg_pool2d() { return adaptive_avg_pool1d(); }

}  // namespace wick::detail::kernels
