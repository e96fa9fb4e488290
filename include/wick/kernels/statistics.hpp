// Kernels of products, variances, sums of exponentials, truth and running totals.
#pragma once

#include <wick/kernels/reduction.hpp>

namespace wick::detail::kernels {

/// Integers wrap, and f32 is multiplied as f64.
template <class T>
struct Multiplication {
  using Element = T;
  using State = std::conditional_t<std::is_same_v<T, float>, double, T>;

  static State start(T /*first*/) { return 1; }
  static void add(State& product, T x) { product = scalar::mul(product, State{x}); }
  static void merge(State& product, State other) { product = scalar::mul(product, other); }
  static T finish(State product, double /*divisor*/) { return static_cast<T>(product); }

  static void add_run(const Simd& simd, State& product, const T* x, i64 count)
    requires std::is_floating_point_v<T>
  {
    if constexpr (std::is_same_v<T, float>) product *= simd.product(x, count);
    else product *= simd.product_f64(x, count);
  }
};

/// Works on offsets from the first element, so that a mean that dwarfs the spread cancels nothing.
template <class T, bool Root>
struct Variance {
  using Element = T;
  struct State {
    double origin;
    double count;
    double centre;  ///< The sum of the offsets for f32, and their mean for f64.
    double squares;
  };

  static State start(T first) { return {first, 0, 0, 0}; }
  static void add(State& state, T x) {
    const double offset = x - state.origin;
    state.count += 1;
    if constexpr (std::is_same_v<T, float>) {
      state.centre += offset;
      state.squares += offset * offset;
    } else {
      // With no wider type to absorb an outlying origin, this is Welford's update.
      const double step = offset - state.centre;
      state.centre += step / state.count;
      state.squares += step * (offset - state.centre);
    }
  }
  static void add_run(const Simd& simd, State& state, const float* x, i64 count) {
    // Short runs are not worth a call, and the vector routine's squares are f32, which can overflow or vanish.
    const Moments run = count >= 16 ? simd.moments(x, count) : Moments{};
    if (run.variance > 1e-30 && run.variance < 1e30) {
      const double offset = run.mean - state.origin;
      const auto weight = static_cast<double>(count);
      state = {state.origin, state.count + weight, state.centre + weight * offset,
               state.squares + weight * (run.variance + offset * offset)};
    } else {
      for (i64 at = 0; at < count; ++at) add(state, x[at]);
    }
  }
  /// Chan's update joins the moments of the run to those so far.
  static void add_run(const Simd& simd, State& state, const double* x, i64 count) {
    const auto weight = static_cast<double>(count);
    const double centre = Sum<double>::finish(simd.sum_f64(x, count, nullptr), weight);
    const double squares = Sum<double>::finish(simd.sum_f64(x, count, &centre), 1);
    // A spread that is lost beside the mean, or a sum that overflows, needs the offsets.
    if (!(squares > weight * (centre * centre) * 1e-6 && squares < 1e300)) {
      for (i64 at = 0; at < count; ++at) add(state, x[at]);
      return;
    }
    const double step = (centre - state.origin) - state.centre;
    const double share = weight / (state.count + weight);
    state = {state.origin, state.count + weight, state.centre + step * share,
             state.squares + squares + step * step * share * state.count};
  }

  static T finish(State state, double divisor) {
    if constexpr (std::is_same_v<T, float>) state.squares -= state.centre * state.centre / state.count;
    const double variance = scalar::relu(state.squares) / divisor;
    return static_cast<T>(Root ? std::sqrt(variance) : variance);
  }
};

/// Keeps the largest element so far, and the sum of the exponentials relative to it.
template <class T>
struct LogSumExp {
  using Element = T;
  struct State {
    double top;
    double sum;
  };

  static constexpr i64 block = 512;

  static State start(T first) { return {first, 0}; }
  static void add(State& state, double x, double weight = 1) {
    if (x > state.top) state = {x, state.sum * std::exp(state.top - x) + weight};
    else state.sum += x == state.top ? weight : weight * std::exp(x - state.top);  // Infinities have no difference.
  }
  static void add_run(const Simd& simd, State& state, const T* x, i64 count) {
    T terms[block];
    for (i64 at = 0; at < count; at += block) {
      const i64 some = lesser(block, count - at);
      T top = x[at];
      Extreme<T, true>::add_run(simd, top, x + at, some);
      simd.binary(Op::sub, dtype_of<T>)(x + at, &top, terms, some, 1, 0);
      simd.unary(Op::exp, dtype_of<T>)(terms, terms, some);
      typename Sum<T>::State total{};
      kernels::add_run<Sum<T>>(simd, total, terms, some);
      // Where `top` is infinite the sum is NaN, and `top` is all that counts.
      const double sum = Sum<T>::finish(total, 1);
      add(state, top, is_nan(sum) ? 1 : sum);
    }
  }

  static void merge(State& state, State other) { add(state, other.top, other.sum); }

  /// As `add` does, but with vectors for the exponentials.
  static void add_each(const Simd& simd, State* states, const T* x, i64 count) {
    double factors[block];
    for (; count > 0; count -= block, states += block, x += block) {
      const i64 some = lesser(block, count);
      for (i64 at = 0; at < some; ++at) factors[at] = x[at] == states[at].top ? 0 : -std::fabs(x[at] - states[at].top);
      simd.unary(Op::exp, DType::f64)(factors, factors, some);
      for (i64 at = 0; at < some; ++at) {
        State& state = states[at];
        if (x[at] > state.top) state = {x[at], state.sum * factors[at] + 1};
        else state.sum += factors[at];
      }
    }
  }

  static T finish(State state, double /*divisor*/) { return static_cast<T>(state.top + std::log(state.sum)); }
};

inline bool fill_result(const Task& task, const double& value) {
  const i64 count = task.output_shape().numel();
  with_element(task.output_type().dtype, [&]<class T>(T) {
    for (i64 at = 0; at < count; ++at) write(task.data[1], at, convert<T>(value));
  });
  return true;
}

/// The product of nothing is 1, and all of nothing is true.
inline bool run_empty_product(const Task& task) { return fill_result(task, 1); }

inline Run prepare_logsumexp(const Task& task, ReductionPlan& plan) {
  if (task.shape(0).numel() == 0) return [](const Task& empty) { return fill_result(empty, -math::infinity); };
  plan_reduction(task, plan, task.attributes[0]);
  return task.type(0).dtype == DType::f32 ? run_reduction<LogSumExp<float>> : run_reduction<LogSumExp<double>>;
}

inline Run prepare_prod(const Task& task, ReductionPlan& plan) {
  if (task.shape(0).numel() == 0) return run_empty_product;
  plan_reduction(task, plan, task.attributes[0]);
  return with_number(task.type(0).dtype, []<class T>(T) -> Run { return run_reduction<Multiplication<T>>; });
}

inline Run prepare_var(const Task& task, ReductionPlan& plan) {
  const i64 count = task.shape(0).numel();
  if (count == 0) return run_empty_mean;
  const i64 samples = count / task.output_shape().numel();
  plan_reduction(task, plan, task.attributes[0]);
  plan.divisor = scalar::relu(static_cast<double>(samples) - task.real(2));
  const bool is_f32 = task.type(0).dtype == DType::f32;
  if (task.attributes[3] != 0)
    return is_f32 ? run_reduction<Variance<float, true>> : run_reduction<Variance<double, true>>;
  return is_f32 ? run_reduction<Variance<float, false>> : run_reduction<Variance<double, false>>;
}

template <bool Any>
Run prepare_truth(const Task& task, ReductionPlan& plan) {
  if (task.shape(0).numel() == 0) return Any ? run_zeros : run_empty_product;
  return prepare_extreme<Any>(task, plan);
}

constexpr Kernel prod() { return calling<&Simd::product, &Simd::product_f64>(planned<prepare_prod>); }
constexpr Kernel var() { return calling<&Simd::moments, &Simd::sum_f64>(planned<prepare_var>); }
constexpr Kernel logsumexp() {
  return calling<&Simd::largest, &Simd::largest_f64, sum_routines, Op::sub, Op::exp>(planned<prepare_logsumexp>);
}
constexpr Kernel any() { return planned<prepare_truth<true>>; }
constexpr Kernel all() { return planned<prepare_truth<false>>; }

/// Writes what the reducer holds after each element.
template <class Reducer>
bool run_running(const Task& task) {
  using T = typename Reducer::Element;
  constexpr i64 block = 128;
  const auto [outer, size, inner] = task.get_plan<Axis>();
  typename Reducer::State states[block];
  for (i64 slab = 0; slab < outer; ++slab) {
    for (i64 first = 0; first < inner; first += block) {
      const i64 count = lesser(block, inner - first);
      for (i64 at = 0; at < count; ++at) states[at] = Reducer::start(T{});
      for (i64 step = 0; step < size; ++step) {
        const i64 row = (slab * size + step) * inner + first;
        for (i64 at = 0; at < count; ++at) {
          Reducer::add(states[at], read<T>(task.data[0], row + at));
          write(task.data[1], row + at, Reducer::finish(states[at], 1));
        }
      }
    }
  }
  return true;
}

/// Along the last dimension there is one state, which can stay in a register.
template <class Reducer>
bool run_running_rows(const Task& task) {
  using T = typename Reducer::Element;
  const auto [rows, size, inner] = task.get_plan<Axis>();
  const T* x = task.input<T>(0);
  T* y = task.output<T>();
  for (i64 row = 0; row < rows; ++row, x += size, y += size) {
    typename Reducer::State state = Reducer::start(T{});
    if constexpr (std::is_same_v<Reducer, Sum<double>>) {
      // Only the sums of short stretches are compensated, which is enough to keep the error from growing.
      constexpr i64 stretch = 16;
      for (i64 first = 0; first < size; first += stretch) {
        const double before = Reducer::finish(state, 1);
        double since = 0;
        for (i64 at = first; at < lesser(size, first + stretch); ++at) y[at] = before + (since += x[at]);
        if (first + stretch < size) Reducer::add(state, since);
      }
    } else {
      for (i64 at = 0; at < size; ++at) {
        Reducer::add(state, read<T>(x, at));
        write(y, at, Reducer::finish(state, 1));
      }
    }
  }
  return true;
}

template <template <class> class Reducer>
Run prepare_running(const Task& task, Axis& axis) {
  axis = axis_of(task.shape(0), task.attributes[0]);
  return with_number(task.type(0).dtype, [&]<class T>(T) -> Run {
    return axis.inner == 1 ? run_running_rows<Reducer<T>> : run_running<Reducer<T>>;
  });
}

constexpr Kernel cumsum() { return planned<prepare_running<Sum>>; }
constexpr Kernel cumprod() { return planned<prepare_running<Multiplication>>; }

/// Each step waits for the one before, so several lines take turns. Like a product, it is computed in f64.
template <class T>
bool run_recurrence(const Task& task) {
  constexpr i64 block = 128;
  const auto [outer, size, inner] = task.get_plan<Axis>();
  const bool is_reversed = task.attributes[1] != 0;
  const T* x = task.input<T>(0);
  const T* terms = task.input_count > 1 ? task.input<T>(1) : nullptr;
  T* y = task.output<T>();
  const i64 lines = inner > 1 ? inner : outer;
  const i64 apart = inner > 1 ? 1 : size;
  const i64 together = inner > 1 ? block : 4;
  for (i64 slab = 0; slab < (inner > 1 ? outer : 1); ++slab) {
    for (i64 first = 0; first < lines; first += together) {
      const i64 count = lesser(together, lines - first);
      double states[block];
      for (i64 line = 0; line < count; ++line) states[line] = terms ? 0 : 1;
      for (i64 step = 0; step < size; ++step) {
        i64 at = (slab * size + (is_reversed ? size - 1 - step : step)) * inner + first * apart;
        for (i64 line = 0; line < count; ++line, at += apart) {
          const double state = states[line];
          y[at] = static_cast<T>(state);
          // The first factor meets no term, so it must not show even if it is infinite.
          states[line] = !terms ? state * x[at] : step == 0 ? terms[at] : terms[at] + state * x[at];
        }
      }
    }
  }
  return true;
}

inline Run prepare_recurrence(const Task& task, Axis& axis) {
  axis = axis_of(task.shape(0), task.attributes[0]);
  return task.type(0).dtype == DType::f32 ? run_recurrence<float> : run_recurrence<double>;
}

constexpr Kernel recurrence() { return planned<prepare_recurrence>; }

}  // namespace wick::detail::kernels
