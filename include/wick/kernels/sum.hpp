// Sums whose error does not grow with the number of terms. They are reducers, as reduction.hpp describes those.
#pragma once

#include <wick/kernels/scalar.hpp>
#include <wick/kernels/simd/targets/portable.hpp>

namespace wick::detail::kernels {

/// Integers wrap, and f32 is summed as f64.
template <class T>
struct Sum {
  using Element = T;
  using State = std::conditional_t<std::is_same_v<T, float>, double, T>;

  static State start(T /*first*/) { return 0; }
  static void add(State& sum, T x) { sum = scalar::add(sum, State{x}); }
  static void merge(State& sum, State other) { sum = scalar::add(sum, other); }

  static void add_run(const Simd& simd, State& sum, const T* x, i64 count)
    requires std::is_same_v<T, float>
  {
    sum += simd.sum(x, count);
  }

  static void add_each(const Simd& simd, State* sums, const T* x, i64 count)
    requires std::is_same_v<T, float>
  {
    simd.accumulate(x, sums, count);
  }

  static T finish(State sum, double divisor) {
    if constexpr (std::is_integral_v<T>) return sum;
    else return static_cast<T>(sum / divisor);
  }
};

/// There is no wider type, so the rounding error of each addition is summed on the side.
template <>
struct Sum<double> {
  using Element = double;
  using State = CompensatedSum;

  static State start(double /*first*/) { return {}; }
  static void add(State& state, double x) { portable::add_exactly(state.sum, state.error, x); }
  static void merge(State& state, State other) {
    add(state, other.sum);
    state.error += other.error;
  }

  static void add_run(const Simd& simd, State& state, const double* x, i64 count) {
    merge(state, simd.sum_f64(x, count, nullptr));
  }
  static void add_each(const Simd& simd, State* states, const double* x, i64 count) {
    simd.accumulate_f64(x, states, count);
  }

  static double finish(State state, double divisor) {
    // An infinite sum makes the error NaN.
    return (is_nan(state.error) ? state.sum : state.sum + state.error) / divisor;
  }
};

/// The sum of `term(index)` for each index below `count`.
template <class T, class Term>
T sum_of(i64 count, Term term) {
  typename Sum<T>::State state{};
  for (i64 at = 0; at < count; ++at) Sum<T>::add(state, term(at));
  return Sum<T>::finish(state, 1);
}

}  // namespace wick::detail::kernels
