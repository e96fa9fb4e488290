// Kernels that reduce dimensions away. One loop nest serves them all, and a reducer says what it accumulates.
#pragma once

#include <cstring>

#include <wick/kernels/copy.hpp>
#include <wick/kernels/simd/instruction_sets.hpp>
#include <wick/kernels/sum.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

struct ReductionPlan {
  i64 run = 1;         ///< Adjacent elements that go into one result.
  i64 width = 1;       ///< Adjacent elements that go into adjacent results. This or `run` is 1.
  double divisor = 1;  ///< What a floating sum is divided by.
  Walk<1> kept{};      ///< The other dimensions that remain.
  Walk<1> reduced{};   ///< The other dimensions that go.
};

// A reducer has an `Element` and a `State`. `start` makes a state from the first element, `add` is then handed every
// element in order, the first included, and `finish` gives the result. An optional `add_run` takes adjacent elements.

template <class T, bool Largest>
struct Extreme {
  using Element = T;
  using State = T;

  static T start(T first) { return first; }
  static void add(T& best, T x) { best = Largest ? scalar::maximum(best, x) : scalar::minimum(best, x); }
  static T finish(T best, double /*divisor*/) { return best; }
};

/// The position of the first NaN, or else of the first extreme.
template <class T, bool Largest>
struct Position {
  using Element = T;
  struct State {
    T best;
    i64 position;
    i64 seen;
  };

  static State start(T first) { return {first, 0, 0}; }
  static void add(State& state, T x) {
    if ((Largest ? x > state.best : x < state.best) || (is_nan(x) && !is_nan(state.best)))
      state = {x, state.seen, state.seen};
    ++state.seen;
  }
  /// Vectors find the extreme of each block, and only the block that wins is searched.
  static void add_run(const Simd& simd, State& state, const T* x, i64 count)
    requires std::is_same_v<T, float>
  {
    constexpr i64 block = 128;
    State blocks = start(x[0]);
    for (i64 at = 0; count > block && at < count; at += block)
      add(blocks, (Largest ? simd.largest : simd.smallest)(x + at, lesser(block, count - at)));
    const i64 first = blocks.position * block;
    const i64 end = lesser(count, first + block);
    state.seen += first;
    for (i64 at = first; at < end; ++at) add(state, x[at]);
    state.seen += count - end;
  }
  static i64 finish(State state, double /*divisor*/) { return state.position; }
};

/// Adds adjacent elements to one state.
template <class Reducer, class State, class T>
void add_run(const Simd& simd, State& state, const T* x, i64 count) {
  if constexpr (requires { Reducer::add_run(simd, state, x, count); }) Reducer::add_run(simd, state, x, count);
  else if constexpr (std::is_same_v<Reducer, Sum<float>>) state += simd.sum(x, count);
  else if constexpr (std::is_same_v<Reducer, Extreme<float, true>>) Reducer::add(state, simd.largest(x, count));
  else if constexpr (std::is_same_v<Reducer, Extreme<float, false>>) Reducer::add(state, simd.smallest(x, count));
  else
    for (i64 at = 0; at < count; ++at) Reducer::add(state, read<T>(x, at));
}

/// Adds adjacent elements to a state each.
template <class Reducer, class State, class T>
void add_each(const Simd& simd, State* states, const T* x, i64 count) {
  if constexpr (std::is_same_v<Reducer, Sum<float>>) simd.accumulate(x, states, count);
  else if constexpr (std::is_same_v<State, float>)
    simd.binary(std::is_same_v<Reducer, Extreme<float, true>> ? Op::maximum : Op::minimum)(states, x, states, count, 1,
                                                                                           1);
  else
    for (i64 at = 0; at < count; ++at) Reducer::add(states[at], read<T>(x, at));
}

template <class Reducer>
bool run_reduction(const Task& task) {
  using T = typename Reducer::Element;
  constexpr i64 block = 128;
  const auto& plan = task.get_plan<ReductionPlan>();
  typename Reducer::State states[block];
  i64 written = 0;
  Cursor kept{plan.kept};
  Cursor reduced{plan.reduced};
  do {
    for (i64 first = 0; first < plan.width; first += block) {
      const T* x = task.input<T>(0) + kept[0] + first;
      const i64 count = lesser(block, plan.width - first);
      for (i64 at = 0; at < count; ++at) states[at] = Reducer::start(read<T>(x, at));
      do {
        if (plan.width == 1) add_run<Reducer>(*task.simd, states[0], x + reduced[0], plan.run);
        else add_each<Reducer>(*task.simd, states, x + reduced[0], count);
      } while (reduced.advance());
      for (i64 at = 0; at < count; ++at) write(task.data[1], written++, Reducer::finish(states[at], plan.divisor));
    }
  } while (kept.advance());
  return true;
}

/// Plans to reduce the dimensions whose bits are set in `dims`, of an operand that is not empty.
inline void plan_reduction(const Task& task, ReductionPlan& plan, i64 dims) {
  const Shape& x = task.shape(0);
  bool ends_reduced = true;
  for (int dim = 0; dim < x.rank; ++dim) {
    if (x[dim] == 1) continue;
    ends_reduced = (dims >> dim & 1) != 0;
    (ends_reduced ? plan.reduced : plan.kept).push({x[dim], {stride_of(x, dim)}});
  }
  if (ends_reduced) plan.run = plan.reduced.take_innermost().size;
  else plan.width = plan.kept.take_innermost().size;
}

/// The mean of nothing. With every bit set, both floating types are NaN.
inline bool run_empty_mean(const Task& task) {
  std::memset(task.data[1], 0xff, task.output_type().bytes());
  return true;
}

template <bool Mean>
Run prepare_sum(const Task& task, ReductionPlan& plan) {
  const i64 count = task.shape(0).numel();
  if (count == 0) return Mean ? run_empty_mean : run_zeros;
  const i64 divisor = Mean ? count / task.output_shape().numel() : 1;
  plan_reduction(task, plan, task.attributes[0]);
  plan.divisor = static_cast<double>(divisor);
  return with_number(task.type(0).dtype, []<class T>(T) -> Run { return run_reduction<Sum<T>>; });
}

template <bool Largest>
Run prepare_extreme(const Task& task, ReductionPlan& plan) {
  plan_reduction(task, plan, task.attributes[0]);
  return with_element(task.type(0).dtype, []<class T>(T) -> Run { return run_reduction<Extreme<T, Largest>>; });
}

template <bool Largest>
Run prepare_position(const Task& task, ReductionPlan& plan) {
  plan_reduction(task, plan, i64{1} << task.attributes[0]);
  return with_number(task.type(0).dtype, []<class T>(T) -> Run { return run_reduction<Position<T, Largest>>; });
}

constexpr Kernel sum() { return calling<&Simd::sum, &Simd::accumulate>(planned<prepare_sum<false>>); }
constexpr Kernel mean() { return calling<&Simd::sum, &Simd::accumulate>(planned<prepare_sum<true>>); }
constexpr Kernel amax() { return calling<&Simd::largest, Op::maximum>(planned<prepare_extreme<true>>); }
constexpr Kernel amin() { return calling<&Simd::smallest, Op::minimum>(planned<prepare_extreme<false>>); }
constexpr Kernel argmax() { return calling<&Simd::largest>(planned<prepare_position<true>>); }
constexpr Kernel argmin() { return calling<&Simd::smallest>(planned<prepare_position<false>>); }

}  // namespace wick::detail::kernels
