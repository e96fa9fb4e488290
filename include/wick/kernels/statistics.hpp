// Kernels of products, variances, sums of exponentials, truth, running totals and ordering.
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

constexpr Kernel prod() { return planned<prepare_prod>; }
constexpr Kernel var() { return calling<&Simd::moments>(planned<prepare_var>); }
constexpr Kernel logsumexp() {
  return calling<&Simd::largest, &Simd::sum, Op::sub, Op::exp>(planned<prepare_logsumexp>);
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
    for (i64 at = 0; at < size; ++at) {
      Reducer::add(state, read<T>(x, at));
      write(y, at, Reducer::finish(state, 1));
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

// For topk and sort, elements become unsigned keys, so one heap in scratch memory serves every type.

/// A number that is ordered as `x` is. NaN comes last, and the two zeros are equal.
template <class T>
std::uint64_t sorting_key(T x) {
  constexpr std::uint64_t top = 1ULL << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (is_nan(x)) return ~0ULL;
    const auto bits = std::bit_cast<std::uint64_t>(double{x});
    return bits < top ? top + bits : top - (bits - top);
  } else {
    return static_cast<std::uint64_t>(i64{x}) ^ top;
  }
}

struct Candidate {
  std::uint64_t key;
  i64 index;  ///< It settles ties, which makes the order stable.

  bool comes_before(const Candidate& other) const { return key != other.key ? key < other.key : index < other.index; }
};

/// Puts `item` in the hole at `place`, or below it, in a heap whose root is the candidate that comes last.
inline void sink(Candidate* heap, i64 count, i64 place, Candidate item) {
  for (i64 child = 2 * place + 1; child < count; child = 2 * place + 1) {
    if (child + 1 < count) child += heap[child].comes_before(heap[child + 1]) ? 1 : 0;
    if (!item.comes_before(heap[child])) break;
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = item;
}

/// Takes `size * log(k)` steps at worst, and one comparison for most elements when `k` is small.
template <class T>
bool run_topk(const Task& task) {
  const auto [outer, size, inner] = task.get_plan<Axis>();
  const i64 k = task.attributes[0];
  const std::uint64_t reversal = task.attributes[2] != 0 ? ~0ULL : 0;
  auto* heap = static_cast<Candidate*>(task.scratch);
  for (i64 line = 0; line < outer * inner; ++line) {
    const T* x = task.input<T>(0) + line / inner * size * inner + line % inner;
    for (i64 at = k; at-- > 0;) sink(heap, k, at, {sorting_key(read<T>(x, at * inner)) ^ reversal, at});
    for (i64 at = k; at < size; ++at)
      if (const std::uint64_t key = sorting_key(read<T>(x, at * inner)) ^ reversal; key < heap[0].key)
        sink(heap, k, 0, {key, at});
    const i64 first = line / inner * k * inner + line % inner;
    for (i64 at = k; at-- > 0;) {
      write(task.data[1], first + at * inner, read<T>(x, heap[0].index * inner));
      write(task.data[2], first + at * inner, heap[0].index);
      sink(heap, at, 0, heap[at]);
    }
  }
  return true;
}

inline Run prepare_topk(const Task& task, Axis& axis) {
  axis = axis_of(task.shape(0), task.attributes[1]);
  return with_element(task.type(0).dtype, []<class T>(T) -> Run { return run_topk<T>; });
}

inline Needs measure_topk(const Task& task) {
  if (has_empty_result(task)) return {};
  return {.scratch = bytes_of<Candidate>(task.output_shape()[static_cast<int>(task.attributes[1])])};
}

constexpr Kernel topk() { return planned<prepare_topk, measure_topk>; }

}  // namespace wick::detail::kernels
