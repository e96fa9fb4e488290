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
  i64 width = 1;       ///< Elements that go into adjacent results. This or `run` is 1.
  i64 step = 1;        ///< Between those.
  double divisor = 1;  ///< What a floating sum is divided by.
  Loop<1> rows{};      ///< The innermost of the other dimensions that go.
  Walk<1> reduced{};   ///< The rest of those.
  Walk<1> kept{};      ///< The other dimensions that remain.
};

// A reducer has an `Element` and a `State`. `start` makes a state from the first element, `add` is then handed every
// element in order, the first included, and `finish` gives the result. Three more are optional: `add_run` takes
// adjacent elements, `add_each` takes one for each of some states, and `merge` joins two states, if the order does not
// matter.

template <class T, bool Largest>
struct Extreme {
  using Element = T;
  using State = T;

  static T start(T first) { return first; }
  static void add(T& best, T x) { best = Largest ? scalar::maximum(best, x) : scalar::minimum(best, x); }
  static void merge(T& best, T other) { add(best, other); }
  static T finish(T best, double /*divisor*/) { return best; }

  static void add_run(const Simd& simd, T& best, const T* x, i64 count)
    requires std::is_floating_point_v<T>
  {
    if constexpr (std::is_same_v<T, float>) add(best, (Largest ? simd.largest : simd.smallest)(x, count));
    else add(best, (Largest ? simd.largest_f64 : simd.smallest_f64)(x, count));
  }

  static void add_each(const Simd& simd, T* best, const T* x, i64 count)
    requires std::is_floating_point_v<T>
  {
    simd.binary(Largest ? Op::maximum : Op::minimum, dtype_of<T>)(best, x, best, count, 1, 1);
  }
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

template <class Reducer>
concept Mergeable = requires(typename Reducer::State state) { Reducer::merge(state, state); };

/// Adds adjacent elements to a state each.
template <class Reducer, class State, class T>
WICK_INLINE void add_each(const Simd& simd, State* states, const T* x, i64 count) {
  if constexpr (requires { Reducer::add_each(simd, states, x, count); }) Reducer::add_each(simd, states, x, count);
  else if constexpr (std::is_arithmetic_v<State>)
    fill_in_blocks(states, count, [states, x](i64 at) {
      State state = states[at];
      Reducer::add(state, read<T>(x, at));
      return state;
    });
  else
    for (i64 at = 0; at < count; ++at) Reducer::add(states[at], read<T>(x, at));
}

/// Adds adjacent elements to one state.
template <class Reducer, class State, class T>
void add_run(const Simd& simd, State& state, const T* x, i64 count) {
  if constexpr (requires { Reducer::add_run(simd, state, x, count); }) {
    Reducer::add_run(simd, state, x, count);
  } else {
    i64 at = 0;
    if constexpr (Mergeable<Reducer> && std::is_integral_v<T> && !WICK_MICROCONTROLLER) {
      // Several states take turns, which compilers keep in vectors.
      constexpr i64 width = sizeof(T) == 8 ? 16 : 32;
      State parts[width];
      if (count >= 2 * width) {
        fill_block<width>(parts, [x](i64 lane) { return Reducer::start(read<T>(x, lane)); });
        for (; at + width <= count; at += width)
          fill_block<width>(parts, [&parts, x, at](i64 lane) {
            State part = parts[lane];
            Reducer::add(part, read<T>(x, at + lane));
            return part;
          });
        State all = state;
        for (const State part : parts) Reducer::merge(all, part);
        state = all;
      }
    }
    State rest = state;
    for (; at < count; ++at) Reducer::add(rest, read<T>(x, at));
    state = rest;
  }
}

template <class Reducer>
bool run_reduction(const Task& task) {
  using T = typename Reducer::Element;
  using State = typename Reducer::State;
  constexpr i64 block = WICK_MICROCONTROLLER ? 64 : lesser(8192 / sizeof(State), 1024);
  const auto& plan = task.get_plan<ReductionPlan>();
  const i64 rows = plan.rows.size;
  const i64 stride = plan.rows.strides[0];
  // Narrow rows that adjoin are taken several at a time, each with states of its own.
  const bool adjoin = Mergeable<Reducer> && plan.width > 1 && plan.step == 1 && stride == plan.width;
  const i64 together = adjoin ? greater(lesser(lesser(block, 256) / stride, rows / 8), 1) : 1;
  State states[block];
  T gathered[block];
  auto* y = task.output<decltype(Reducer::finish(State{}, 1))>();
  Cursor kept{plan.kept};
  Cursor reduced{plan.reduced};
  do {
    for (i64 first = 0; first < plan.width; first += block) {
      const T* x = task.input<T>(0) + kept[0] + first * plan.step;
      const i64 count = lesser(block, plan.width - first);
      for (i64 at = 0; at < together * count; ++at) states[at] = Reducer::start(read<T>(x, at * plan.step));
      do {
        for (i64 row = 0; row < rows; row += together) {
          const T* next = x + reduced[0] + row * stride;
          if (plan.step > 1) copy_short_rows<WordOf<T>>(next, plan.step, 0, gathered, 1, count, 1);
          if (plan.width == 1) add_run<Reducer>(*task.simd, states[0], next, plan.run);
          else
            add_each<Reducer>(*task.simd, states, plan.step > 1 ? gathered : next,
                              lesser(together, rows - row) * count);
        }
      } while (reduced.advance());
      if constexpr (Mergeable<Reducer>)
        for (i64 at = together * count; at-- > count;) Reducer::merge(states[at - count], states[at]);
      for (i64 at = 0; at < count; ++at) *y++ = Reducer::finish(states[at], plan.divisor);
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
  const auto innermost = [](const Walk<1>& walk) { return walk.rank > 0 ? walk.loops[walk.rank - 1].size : 1; };
  // A short run is not worth a call, so the same element of many runs is gathered instead.
  if (ends_reduced && !are_short_rows(innermost(plan.kept), innermost(plan.reduced))) {
    plan.run = plan.reduced.take_innermost().size;
  } else {
    const Loop<1> results = plan.kept.take_innermost();
    plan.width = results.size;
    plan.step = results.strides[0];
  }
  plan.rows = plan.reduced.take_innermost();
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
  return with_number(task.type(0).dtype, [&]<class T>(T) -> Run {
    if constexpr (std::is_same_v<T, i64>) return retargeted<run_reduction<Sum<T>>>(*task.simd);
    else return run_reduction<Sum<T>>;
  });
}

template <bool Largest>
Run prepare_extreme(const Task& task, ReductionPlan& plan) {
  plan_reduction(task, plan, task.attributes[0]);
  return with_element(task.type(0).dtype, [&]<class T>(T) -> Run {
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>)
      return retargeted<run_reduction<Extreme<T, Largest>>>(*task.simd);
    else return run_reduction<Extreme<T, Largest>>;
  });
}

template <bool Largest>
Run prepare_position(const Task& task, ReductionPlan& plan) {
  plan_reduction(task, plan, i64{1} << task.attributes[0]);
  return with_number(task.type(0).dtype, []<class T>(T) -> Run { return run_reduction<Position<T, Largest>>; });
}

WICK_HIDDEN inline constexpr AddRoutines sum_routines =
    routine_list<&Simd::sum, &Simd::accumulate, &Simd::sum_f64, &Simd::accumulate_f64>;

constexpr Kernel sum() { return calling<sum_routines>(planned<prepare_sum<false>>); }
constexpr Kernel mean() { return calling<sum_routines>(planned<prepare_sum<true>>); }
constexpr Kernel amax() {
  return calling<&Simd::largest, &Simd::largest_f64, Op::maximum>(planned<prepare_extreme<true>>);
}
constexpr Kernel amin() {
  return calling<&Simd::smallest, &Simd::smallest_f64, Op::minimum>(planned<prepare_extreme<false>>);
}
constexpr Kernel argmax() { return calling<&Simd::largest>(planned<prepare_position<true>>); }
constexpr Kernel argmin() { return calling<&Simd::smallest>(planned<prepare_position<false>>); }

}  // namespace wick::detail::kernels
