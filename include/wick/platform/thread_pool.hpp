// The threads that an instance starts when its host lends it none.
#pragma once

#include <wick/core/config.hpp>

#if WICK_HAS_THREADS
#include <csignal>
#include <new>

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <wick/core/shared.hpp>
#include <wick/platform/executor.hpp>

namespace wick::detail {

/// The caller takes shares too, and waits only for those that a worker has begun. So a worker that the system does not
/// schedule delays nothing. It uses POSIX threads because `std::thread` can report a failure only by throwing.
///
/// A forked child has none of the workers, and the lock as they left it. So it touches neither, and does all the work.
class ThreadPool final : public Executor, public Shared {
 public:
  /// Null if the system refuses the memory or a thread. The threads run until `owner` lets go.
  WICK_COLD static Executor* start(int workers, Ref<Shared>& owner) {
    auto* const pool = new (std::nothrow) ThreadPool;
    owner = Ref<Shared>{pool};
    if (!pool || !(pool->workers_ = new (std::nothrow) pthread_t[static_cast<unsigned>(workers)])) return nullptr;
    // Workers inherit the mask, so none of them takes a signal that is meant for the host, even while it starts.
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    int& count = pool->worker_count_;
    while (count < workers && pthread_create(&pool->workers_[count], nullptr, serve, pool) == 0) ++count;
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
    return count == workers ? pool : nullptr;
  }

  [[gnu::cold]] ~ThreadPool() override {
    if (!is_forked()) {
      __atomic_store_n(&unclaimed_, stopping, __ATOMIC_SEQ_CST);
      wake();
      for (int index = 0; index < worker_count_; ++index) pthread_join(workers_[index], nullptr);
      pthread_cond_destroy(&awake_);
      pthread_mutex_destroy(&mutex_);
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
      else sched_yield();
    }
  }

 private:
  static constexpr int stopping = -1;
  /// Up to a millisecond, which bridges the small operators between two that use threads.
  static constexpr int spins = 1 << 14;

  ThreadPool() = default;

  bool is_forked() const { return getpid() != process_; }

  static void relax() {
#if defined(__SSE2__)
    __asm__ volatile("pause");
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
  }

  static void* serve(void* self) {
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
    return nullptr;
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
    pthread_mutex_lock(&mutex_);
    __atomic_fetch_add(&sleepers_, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&unclaimed_, __ATOMIC_SEQ_CST) == 0) pthread_cond_wait(&awake_, &mutex_);
    __atomic_fetch_sub(&sleepers_, 1, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&mutex_);
  }

  void wake() {
    pthread_mutex_lock(&mutex_);
    pthread_cond_broadcast(&awake_);
    pthread_mutex_unlock(&mutex_);
  }

  pid_t process_ = getpid();
  Job job_;
  int unclaimed_ = 0;  ///< This and the next two are atomic.
  int unfinished_ = 0;
  int sleepers_ = 0;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t awake_ = PTHREAD_COND_INITIALIZER;
  pthread_t* workers_ = nullptr;
  int worker_count_ = 0;
};

}  // namespace wick::detail
#endif
