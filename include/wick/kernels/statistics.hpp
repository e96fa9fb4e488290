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
  static T finish(State product, double /*divisor*/) { return static_cast<T>(product); }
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

  static State start(T first) { return {first, 0}; }
  static void add(State& state, double x, double weight = 1) {
    if (x > state.top) state = {x, state.sum * std::exp(state.top - x) + weight};
    else state.sum += x == state.top ? weight : weight * std::exp(x - state.top);  // Infinities have no difference.
  }
  static void add_run(const Simd& simd, State& state, const float* x, i64 count) {
    constexpr i64 block = 512;
    float terms[block];
    for (i64 at = 0; at < count; at += block) {
      const i64 some = lesser(block, count - at);
      const float top = simd.largest(x + at, some);
      simd.binary(Op::sub)(x + at, &top, terms, some, 1, 0);
      simd.unary(Op::exp)(terms, terms, some);
      // Where `top` is infinite the sum is NaN, and `top` is all that counts.
      const double sum = simd.sum(terms, some);
      add(state, top, is_nan(sum) ? 1 : sum);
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

inline Run prepare_logsumexp(const Task& task) {
  if (task.shape(0).numel() == 0) return [](const Task& empty) { return fill_result(empty, -math::infinity); };
  plan_reduction(task, task.attributes[0]);
  return task.type(0).dtype == DType::f32 ? run_reduction<LogSumExp<float>> : run_reduction<LogSumExp<double>>;
}

inline Run prepare_prod(const Task& task) {
  if (task.shape(0).numel() == 0) return run_empty_product;
  plan_reduction(task, task.attributes[0]);
  return with_number(task.type(0).dtype, []<class T>(T) -> Run { return run_reduction<Multiplication<T>>; });
}

inline Run prepare_var(const Task& task) {
  const i64 count = task.shape(0).numel();
  if (count == 0) return run_empty_sum<true>;
  const i64 samples = count / task.output_shape().numel();
  plan_reduction(task, task.attributes[0]).divisor = scalar::relu(static_cast<double>(samples) - task.real(2));
  const bool is_f32 = task.type(0).dtype == DType::f32;
  if (task.attributes[3] != 0)
    return is_f32 ? run_reduction<Variance<float, true>> : run_reduction<Variance<double, true>>;
  return is_f32 ? run_reduction<Variance<float, false>> : run_reduction<Variance<double, false>>;
}

template <bool Any>
Run prepare_truth(const Task& task) {
  if (task.shape(0).numel() == 0) return Any ? run_empty_sum<false> : run_empty_product;
  return prepare_extreme<Any>(task);
}

constexpr Kernel prod() { return {prepare_prod, sizeof(ReductionPlan)}; }
constexpr Kernel var() { return calling<&Simd::moments>({prepare_var, sizeof(ReductionPlan)}); }
constexpr Kernel logsumexp() {
  return calling<&Simd::largest, &Simd::sum, Op::sub, Op::exp>({prepare_logsumexp, sizeof(ReductionPlan)});
}
constexpr Kernel any() { return {prepare_truth<true>, sizeof(ReductionPlan)}; }
constexpr Kernel all() { return {prepare_truth<false>, sizeof(ReductionPlan)}; }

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
    for (i64 at = 0; at < size; ++at) {
      Reducer::add(state, read<T>(x, at));
      write(y, at, Reducer::finish(state, 1));
    }
  }
  return true;
}

template <template <class> class Reducer>
Run prepare_running(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  const Axis& axis = task.make_plan<Axis>() = axis_of(task.shape(0), task.attributes[0]);
  return with_number(task.type(0).dtype, [&]<class T>(T) -> Run {
    return axis.inner == 1 ? run_running_rows<Reducer<T>> : run_running<Reducer<T>>;
  });
}

constexpr Kernel cumsum() { return {prepare_running<Sum>, sizeof(Axis)}; }
constexpr Kernel cumprod() { return {prepare_running<Multiplication>, sizeof(Axis)}; }

}  // namespace wick::detail::kernels
