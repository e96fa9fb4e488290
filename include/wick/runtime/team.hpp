// An instance's threads, as its kernels see them: an executor, and scratch memory for each share.
#pragma once

#include <wick/kernels/kernel.hpp>
#include <wick/platform/executor.hpp>
#include <wick/platform/float_mode.hpp>

namespace wick::detail::runtime {

class ExecutorTeam : public Team {
 public:
  /// Share 0 uses the task's own scratch memory, and each of the others `stride` bytes of `scratch`. For more than one
  /// thread, `threads.run` is `share_out`.
  ExecutorTeam(const Team& threads, Executor* executor, unsigned char* scratch, std::size_t stride)
      : Team{threads}, executor_{executor}, scratch_{scratch}, stride_{stride} {}

  Executor* executor() const { return executor_; }

  WICK_SMALL static void share_out(const Task& task, i64 threads, i64 parts, Work work, const void* closure) {
    Batch batch{static_cast<const ExecutorTeam&>(*task.team), task, static_cast<std::size_t>(parts), work, closure};
    batch.range_count = std::min(static_cast<std::size_t>(threads), std::size(batch.ranges));
    for (std::size_t range = 0; range < batch.range_count; ++range) batch.ranges[range].next = batch.start_of(range);
    batch.team.executor_->run(static_cast<int>(threads), {do_share, &batch});
  }

 private:
  struct Batch {
    const ExecutorTeam& team;
    const Task& task;
    std::size_t parts;
    Work work;
    const void* closure;
    bool flushes = FloatMode::is_flushing();  ///< As the calling thread does in this step.

    /// Each share starts on a range of its own, and then helps with the others. So from one operator to the next, a
    /// thread mostly reads what it wrote itself.
    struct alignas(alignment) Range {
      std::size_t next;  ///< Atomic.
    };
    std::size_t range_count = 0;
    Range ranges[8]{};

    std::size_t start_of(std::size_t range) const { return parts * range / range_count; }
  };

  [[gnu::noinline]] static void do_share(void* closure, int share) noexcept {
    Batch& batch = *static_cast<Batch*>(closure);
    const FloatMode mode{batch.flushes};
    void* scratch = share == 0 ? batch.task.thread_scratch
                               : batch.team.scratch_ + static_cast<std::size_t>(share - 1) * batch.team.stride_;
    for (std::size_t turn = 0; turn < batch.range_count; ++turn) {
      const std::size_t range = (static_cast<std::size_t>(share) + turn) % batch.range_count;
      const std::size_t end = batch.start_of(range + 1);
      for (std::size_t part = 0; (part = __atomic_fetch_add(&batch.ranges[range].next, 1, __ATOMIC_RELAXED)) < end;)
        batch.work(batch.closure, static_cast<i64>(part), scratch);
    }
  }

  Executor* executor_;
  unsigned char* scratch_;
  std::size_t stride_;
};

}  // namespace wick::detail::runtime
