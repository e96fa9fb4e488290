// The kernel of topk and sort. Elements become unsigned keys, so one heap in scratch memory serves every type.
#pragma once

#include <wick/kernels/element.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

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

inline Run prepare_topk(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  task.make_plan<Axis>() = axis_of(task.shape(0), task.attributes[1]);
  return with_element(task.type(0).dtype, []<class T>(T) -> Run { return run_topk<T>; });
}

inline Needs measure_topk(const Task& task) {
  if (has_empty_result(task)) return {};
  return {.scratch = bytes_of<Candidate>(task.output_shape()[static_cast<int>(task.attributes[1])])};
}

constexpr Kernel topk() { return {prepare_topk, sizeof(Axis), measure_topk}; }

}  // namespace wick::detail::kernels
