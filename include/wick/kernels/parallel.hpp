// Sharing a kernel's work between the threads of an instance.
#pragma once

#include <wick/kernels/simd/routines.hpp>

namespace wick::detail::kernels {

/// How many threads repay their cost on work of this many multiply-adds. Waking one takes as long as about a hundred
/// thousand.
WICK_INLINE i64 threads_for(const Task& task, i64 multiply_adds) {
  constexpr i64 least_share = i64{1} << 18;
  return task.team ? clamp(multiply_adds / least_share, 1, task.team->size) : 1;
}

[[gnu::noinline]] inline void run_parts(const Task& task, i64 threads, i64 parts, Team::Work work,
                                        const void* closure) {
  if (threads > 1 && parts > 1) return task.team->run(task, lesser(threads, parts), parts, work, closure);
  for (i64 part = 0; part < parts; ++part) work(closure, part, task.thread_scratch);
}

/// Calls `work(part, scratch)` for each part from 0 up to `parts`, on up to `threads` threads and in no fixed order.
/// `scratch` is `Needs::thread_scratch` bytes that no other call uses meanwhile. `work` cannot fail.
template <class Work>
void for_each_part(const Task& task, i64 threads, i64 parts, const Work& work) {
  const Team::Work erased = [](const void* closure, i64 part, void* scratch) {
    (*static_cast<const Work*>(closure))(part, scratch);
  };
  run_parts(task, threads, parts, erased, &work);
}

/// The numbers from `first` up to, but not including, `last`.
struct Interval {
  i64 first = 0;
  i64 last = 0;

  i64 size() const { return last - first; }
};

/// Part number `part` of `parts`, when `count` items are cut as evenly as whole groups of `unit` allow.
constexpr Interval part_of(i64 count, i64 unit, i64 parts, i64 part) {
  const i64 units = ceil_divide(count, unit);
  return {lesser(count, units * part / parts * unit), lesser(count, units * (part + 1) / parts * unit)};
}

/// Calls `work(items)` for intervals that together cover `count` items, of `elements` each. Such work waits for memory,
/// so an element counts as many multiply-adds.
template <class Work>
WICK_INLINE void for_each_interval(const Task& task, i64 count, i64 elements, const Work& work) {
  const i64 threads = task.team ? threads_for(task, times(count * elements, 16)) : 1;
  for_each_part(task, threads, threads, [&](i64 part, void* /*scratch*/) {
    if (const Interval own = threads == 1 ? Interval{0, count} : part_of(count, 1, threads, part); own.size() > 0)
      work(own);
  });
}

}  // namespace wick::detail::kernels
