// The kernel of topk and sort. Elements become unsigned keys, so one heap or one radix sort serves every type.
#pragma once

#include <wick/kernels/element.hpp>

namespace wick::detail::kernels {

/// A number that is ordered as `x` is. NaN comes last, and the two zeros are equal.
template <class T>
std::uint64_t sorting_key(T x) {
  constexpr std::uint64_t top = 1ULL << 63;
  if constexpr (std::is_floating_point_v<T>) {
    if (is_nan(x)) return ~0ULL;
    const auto bits = std::bit_cast<std::uint64_t>(double{x});
    const std::uint64_t sign = 0 - (bits >> 63);
    return top + (((bits & ~top) ^ sign) - sign);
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

/// A radix sort takes over from the heap where it costs no more than a few times the result.
constexpr bool sorts_by_radix(i64 size, i64 k) { return k >= 256 && size <= 4 * k && size < i64{1} << 32; }

/// Sorts `count` candidates by the digits in which their keys differ, with as many after them to spare, and returns
/// where they are then. It keeps the order of equal keys.
inline Candidate* sort_by_radix(Candidate* from, i64 count) {
  constexpr int most_bits = 11;
  std::uint64_t least = from[0].key;
  std::uint64_t most = least;
  std::uint64_t differing = 0;
  for (i64 at = 0; at < count; ++at) {
    least = from[at].key < least ? from[at].key : least;
    most = from[at].key > most ? from[at].key : most;
    differing |= from[at].key ^ from[0].key;
  }
  Candidate* to = from + count;
  const auto end = static_cast<int>(std::bit_width(most - least));
  const int bits = count < 4096 ? 8 : most_bits;
  for (int shift = std::countr_zero(differing); shift < end; shift += bits) {
    const auto digit = [&](const Candidate& item) { return (item.key - least) >> shift & ((1U << bits) - 1); };
    std::uint32_t places[1 << most_bits];
    std::memset(places, 0, sizeof places[0] << bits);
    for (i64 at = 0; at < count; ++at) ++places[digit(from[at])];
    for (std::uint32_t value = 0, next = 0; value < 1U << bits; ++value) next += std::exchange(places[value], next);
    for (i64 at = 0; at < count; ++at) to[places[digit(from[at])]++] = from[at];
    std::swap(from, to);
  }
  return from;
}

/// The heap takes `size * log(k)` steps at worst, and one comparison for most elements when `k` is small.
template <class T>
bool run_topk(const Task& task) {
  const auto [outer, size, inner] = task.get_plan<Axis>();
  const i64 k = task.attributes[0];
  const std::uint64_t reversal = task.attributes[2] != 0 ? ~0ULL : 0;
  for (i64 line = 0; line < outer * inner; ++line) {
    const T* x = task.input<T>(0) + line / inner * size * inner + line % inner;
    const auto candidate = [x, reversal, step = inner](i64 at) {
      return Candidate{sorting_key(read<T>(x, at * step)) ^ reversal, at};
    };
    auto* best = static_cast<Candidate*>(task.scratch);
    if (sorts_by_radix(size, k)) {
      for (i64 at = 0; at < size; ++at) best[at] = candidate(at);
      best = sort_by_radix(best, size);
    } else {
      for (i64 at = k; at-- > 0;) sink(best, k, at, candidate(at));
      for (i64 at = k; at < size; ++at)
        if (const Candidate next = candidate(at); next.key < best[0].key) sink(best, k, 0, next);
      for (i64 at = k - 1; at > 0; --at) sink(best, at, 0, std::exchange(best[at], best[0]));
    }
    const i64 first = line / inner * k * inner + line % inner;
    for (i64 at = 0; at < k; ++at) {
      write(task.data[1], first + at * inner, read<T>(x, best[at].index * inner));
      write(task.data[2], first + at * inner, best[at].index);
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
  const auto dim = static_cast<int>(task.attributes[1]);
  const i64 k = task.output_shape()[dim];
  return {.scratch = bytes_of<Candidate>(sorts_by_radix(0, k) ? greater(k, 2 * lesser(task.shape(0)[dim], 4 * k)) : k)};
}

constexpr Kernel topk() { return planned<prepare_topk, measure_topk>; }

}  // namespace wick::detail::kernels
