// Pooling and interpolation run backwards, each by the plan of its forward kernel.
#pragma once

#include <wick/kernels/pooling.hpp>
#include <wick/kernels/resampling.hpp>

namespace wick::detail::kernels {

/// Where a window's last NaN is, or else its first largest element. It is -1 if the window is empty.
template <class T>
i64 find_largest(const PoolPlan& plan, const T* x, const Stretch& rows, const Stretch& columns) {
  if (rows.count * columns.count == 0) return -1;
  i64 index = rows.first * plan.across.input + columns.first;
  T best = x[index];
  if (rows.count * columns.count <= 16) {
    // In a small window a new largest is too common to predict, so the choice is made by arithmetic.
    plan.visit_window(rows, columns, [&](i64 at) {
      index += (at - index) & -(i64{x[at] > best} | i64{is_nan(x[at])});
      best = scalar::maximum(best, x[at]);
    });
  } else {
    plan.visit_window(rows, columns, [&](i64 at) {
      if (x[at] > best || is_nan(x[at])) [[unlikely]]
        best = x[index = at];
    });
  }
  return index;
}

template <class T>
bool run_pool_indices(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  // A few planes side by side share the cost of finding a window, and their comparisons overlap.
  constexpr i64 block = 32;
  for (i64 first = 0; first < plan.planes; first += block) {
    const i64 count = lesser(block, plan.planes - first);
    const Rows<const T> x{task.input<T>(0) + first * plan.plane(), plan.plane()};
    const Rows<i64> y{task.output<i64>() + first * plan.positions(), plan.positions()};
    visit_windows(plan, [&](i64 position, const Stretch& rows, const Stretch& columns) {
      for (i64 plane = 0; plane < count; ++plane) y[plane][position] = find_largest(plan, x[plane], rows, columns);
    });
  }
  return true;
}

/// The same for small f32 planes, with a plane in each lane.
inline bool run_pool_indices_abreast(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  constexpr i64 block = PoolPlan::abreast;
  const Rows<float> x{static_cast<float*>(task.scratch), block};
  for (i64 first = 0; first < plan.planes; first += block) {
    const i64 count = lesser(block, plan.planes - first);
    transpose<float>({task.input<float>(0) + first * plan.plane(), plan.plane()}, x, count, plan.plane());
    const Rows<i64> y{task.output<i64>() + first * plan.positions(), plan.positions()};
    visit_windows(plan, [&](i64 position, const Stretch& rows, const Stretch& columns) {
      std::int32_t places[PoolPlan::max_small_plane];
      std::int32_t found[block];
      i64 taps = 0;
      plan.visit_window(rows, columns, [&](i64 at) { places[taps++] = static_cast<std::int32_t>(at); });
      if (taps > 0) task.simd->find_largest_rows({x.data, block}, places, taps, found, count);
      for (i64 plane = 0; plane < count; ++plane) y[plane][position] = taps > 0 ? found[plane] : -1;
    });
  }
  return true;
}

template <bool IsAdaptive>
Run prepare_pool_indices(const Task& task, PoolPlan& plan) {
  plan = plan_pool(task, false, IsAdaptive);
  if (task.type(0).dtype == DType::f64) return run_pool_indices<double>;
  return plan.goes_abreast() ? run_pool_indices_abreast : run_pool_indices<float>;
}

inline Needs measure_pool_indices(const Task& task) {
  const Shape& x = task.shape(0);
  return {.scratch = bytes_of<float>(PoolPlan::abreast_floats(x.numel(x.rank - 2, x.rank)))};
}

constexpr Kernel max_pool2d_indices() {
  return calling<&Simd::find_largest_rows>(planned<prepare_pool_indices<false>, measure_pool_indices>);
}
constexpr Kernel adaptive_max_pool2d_indices() {
  return calling<&Simd::find_largest_rows>(planned<prepare_pool_indices<true>, measure_pool_indices>);
}

/// Hands `plan` the task of the forward operator, whose input is this one's result.
template <class Plan>
auto plan_forward(const Task& task, int axes, Plan plan) {
  const Type* const types[] = {&task.output_type(), &task.type(0)};
  Task forward = task;
  forward.types = types;
  forward.attribute_count -= axes;
  return plan(forward);
}

template <class T>
bool run_average_gradient(const Task& task) {
  const auto& plan = task.get_plan<PoolPlan>();
  constexpr i64 block = 16;
  run_zeros(task);
  for (i64 first = 0; first < plan.planes; first += block) {
    visit_windows(plan, [&](i64 position, const Stretch& rows, const Stretch& columns) {
      const auto divisor = static_cast<T>(plan.divisor(rows, columns));
      for (i64 plane = first; plane < lesser(first + block, plan.planes); ++plane) {
        const T share = task.input<T>(0)[plane * plan.positions() + position] / divisor;
        T* y = task.output<T>() + plane * plan.plane();
        plan.visit_window(rows, columns, [&](i64 at) { y[at] += share; });
      }
    });
  }
  return true;
}

template <bool IsAdaptive>
Run prepare_average_gradient(const Task& task, PoolPlan& plan) {
  if (task.shape(0).numel() == 0) return run_zeros;
  plan = plan_forward(task, 2, [](const Task& forward) { return plan_pool(forward, true, IsAdaptive); });
  return task.type(0).dtype == DType::f32 ? run_average_gradient<float> : run_average_gradient<double>;
}

constexpr Kernel avg_pool2d_gradient() { return planned<prepare_average_gradient<false>>; }
constexpr Kernel adaptive_avg_pool2d_gradient() { return planned<prepare_average_gradient<true>>; }

template <class T>
bool run_interpolation_gradient(const Task& task) {
  const auto& plan = task.get_plan<InterpolationPlan>();
  const bool blends = plan.mode >= ops::Interpolation::linear;
  const auto sources = [&](const Resampling& axis, i64 at) {
    if (blends) return axis.between<T>(at, plan.mode == ops::Interpolation::linear_aligned);
    return Neighbours<T>{plan.nearest<T>(axis, at)};
  };
  const i64 width = plan.across.output;
  Neighbours<T> columns[InterpolationPlan::block];
  run_zeros(task);
  for (i64 first = 0; first < width; first += InterpolationPlan::block) {
    const i64 count = lesser(InterpolationPlan::block, width - first);
    for (i64 at = 0; at < count; ++at) columns[at] = sources(plan.across, first + at);
    for (i64 line = 0; line < plan.planes * plan.down.output; ++line) {
      const T* gradient = task.input<T>(0) + line * width + first;
      const auto spread = [&](i64 row, T share) {
        T* y = task.output<T>() + (line / plan.down.output * plan.down.input + row) * plan.across.input;
        for (i64 at = 0; at < count; ++at) {
          const auto [low, high, weight] = columns[at];
          y[low] += share * (1 - weight) * gradient[at];
          if (blends) y[high] += share * weight * gradient[at];
        }
      };
      const Neighbours<T> rows = sources(plan.down, line % plan.down.output);
      spread(rows.low, 1 - rows.weight);
      if (blends && plan.is_image) spread(rows.high, rows.weight);
    }
  }
  return true;
}

inline Run prepare_interpolation_gradient(const Task& task, InterpolationPlan& plan) {
  plan = plan_forward(task, task.shape(0).rank - 2, plan_interpolation);
  return task.type(0).dtype == DType::f32 ? run_interpolation_gradient<float> : run_interpolation_gradient<double>;
}

constexpr Kernel interpolate1d_gradient() { return planned<prepare_interpolation_gradient>; }
constexpr Kernel interpolate2d_gradient() { return interpolate1d_gradient(); }

}  // namespace wick::detail::kernels
