// The threads that an instance starts when its host lends it none.
#pragma once

#include <wick/core/config.hpp>

#if WICK_HAS_THREADS
#include <new>

#include <wick/core/shared.hpp>
#include <wick/platform/executor.hpp>
#include <wick/platform/threads.hpp>

namespace wick::detail {

/// The caller takes shares too, and waits only for those that a worker has begun. So a worker that the system does not
/// schedule delays nothing.
///
/// A forked child has none of the workers, and the lock as they left it. So it touches neither, and does all the work.
class ThreadPool final : public Executor, public Shared {
 public:
  /// Null if the system refuses the memory or a thread. The threads run until `owner` lets go.
  WICK_COLD static Executor* start(int workers, Ref<Shared>& owner) {
    auto* const pool = new (std::nothrow) ThreadPool;
    owner = Ref<Shared>{pool};
    if (!pool || !(pool->workers_ = new (std::nothrow) threads::Thread[static_cast<unsigned>(workers)])) return nullptr;
    threads::start(pool->workers_, workers, pool->worker_count_, serve, pool);
    return pool->worker_count_ == workers ? pool : nullptr;
  }

  [[gnu::cold]] ~ThreadPool() override {
    if (!is_forked()) {
      __atomic_store_n(&unclaimed_, stopping, __ATOMIC_SEQ_CST);
      wake();
      for (int index = 0; index < worker_count_; ++index) threads::join(workers_[index]);
      monitor_.destroy();
    }
    delete[] workers_;
  }

  void run(int shares, Job job) noexcept override {
    job_ = job;
    __atomic_store_n(&unfinished_, shares - 1, __ATOMIC_RELAXED);
    __atomic_store_n(&unclaimed_, shares - 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&sleepers_, __ATOMIC_SEQ_CST) > 0 && !is_forked()) wake();
    job(0);
    while (take_share()) continue;
    for (int turn = 0; __atomic_load_n(&unfinished_, __ATOMIC_ACQUIRE) > 0; turn += turn < spins ? 1 : 0) {
      if (turn < spins) relax();
      else threads::yield();
    }
  }

 private:
  static constexpr int stopping = -1;
  /// Up to a millisecond, which bridges the small operators between two that use threads.
  static constexpr int spins = 1 << 14;

  ThreadPool() = default;

  bool is_forked() const { return threads::process() != process_; }

  static void relax() {
#if defined(__SSE2__)
    __asm__ volatile("pause");
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
  }

  static threads::Outcome serve(void* self) {
    auto& pool = *static_cast<ThreadPool*>(self);
    for (int idle = 0; __atomic_load_n(&pool.unclaimed_, __ATOMIC_RELAXED) != stopping;) {
      if (pool.take_share()) {
        idle = 0;
      } else if (++idle < spins) {
        relax();
      } else {
        pool.sleep();
        idle = 0;
      }
    }
    return {};
  }

  /// `job_` is read only after a share is claimed, and `run` cannot return to change it until that share is finished.
  bool take_share() {
    int share = __atomic_load_n(&unclaimed_, __ATOMIC_RELAXED);
    while (share > 0 &&
           !__atomic_compare_exchange_n(&unclaimed_, &share, share - 1, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
      continue;
    if (share <= 0) return false;
    job_(share);
    __atomic_fetch_sub(&unfinished_, 1, __ATOMIC_RELEASE);
    return true;
  }

  /// A sleeper counts itself and then looks for work, and `run` does the reverse, so one of them sees the other.
  void sleep() {
    monitor_.lock();
    __atomic_fetch_add(&sleepers_, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&unclaimed_, __ATOMIC_SEQ_CST) == 0) monitor_.wait();
    __atomic_fetch_sub(&sleepers_, 1, __ATOMIC_SEQ_CST);
    monitor_.unlock();
  }

  void wake() {
    monitor_.lock();
    monitor_.wake_all();
    monitor_.unlock();
  }

  int process_ = threads::process();
  Job job_;
  int unclaimed_ = 0;  ///< This and the next two are atomic.
  int unfinished_ = 0;
  int sleepers_ = 0;
  threads::Monitor monitor_;
  threads::Thread* workers_ = nullptr;
  int worker_count_ = 0;
};

}  // namespace wick::detail
#endif
