// The threads that an instance starts when its host lends it none.
#pragma once

#include <wick/core/config.hpp>

#if WICK_HAS_THREADS
#include <atomic>
#include <csignal>
#include <memory>
#include <utility>

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <wick/bytecode/array.hpp>
#include <wick/runtime/executor.hpp>

namespace wick::detail::runtime {

/// The caller takes shares too, and waits only for those that a worker has begun. So a worker that the system does not
/// schedule delays nothing. It uses POSIX threads because `std::thread` can report a failure only by throwing.
///
/// A forked child has none of the workers, and the lock as they left it. So it touches neither, and does all the work.
class ThreadPool final : public Executor {
 public:
  /// Null if the system refuses the memory or a thread.
  WICK_COLD static std::unique_ptr<Executor> start(int workers) {
    std::unique_ptr<ThreadPool> pool{new (std::nothrow) ThreadPool};
    bytecode::Memory heap;
    if (!pool || !pool->workers_.reserve(heap, static_cast<std::size_t>(workers))) return nullptr;
    // Workers inherit the mask, so none of them takes a signal that is meant for the host, even while it starts.
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    for (pthread_t worker{};
         std::cmp_less(pool->workers_.size(), workers) && pthread_create(&worker, nullptr, serve, pool.get()) == 0;)
      pool->workers_.push(worker);
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
    if (std::cmp_less(pool->workers_.size(), workers)) return nullptr;
    return pool;
  }

  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  [[gnu::cold]] ~ThreadPool() override {
    if (is_forked()) return;
    unclaimed_ = stopping;
    wake();
    for (const pthread_t worker : workers_) pthread_join(worker, nullptr);
    pthread_cond_destroy(&awake_);
    pthread_mutex_destroy(&mutex_);
  }

  void run(int shares, Job job) noexcept override {
    job_ = job;
    unfinished_.store(shares - 1, std::memory_order_relaxed);
    unclaimed_ = shares - 1;
    if (sleepers_ > 0 && !is_forked()) wake();
    job(0);
    while (take_share()) continue;
    for (int turn = 0; unfinished_.load(std::memory_order_acquire) > 0; turn += turn < spins ? 1 : 0) {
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
    for (int idle = 0; pool.unclaimed_.load(std::memory_order_relaxed) != stopping;) {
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
    int share = unclaimed_.load(std::memory_order_relaxed);
    while (share > 0 && !unclaimed_.compare_exchange_weak(share, share - 1)) continue;
    if (share <= 0) return false;
    job_(share);
    unfinished_.fetch_sub(1, std::memory_order_release);
    return true;
  }

  /// A sleeper counts itself and then looks for work, and `run` does the reverse, so one of them sees the other.
  void sleep() {
    pthread_mutex_lock(&mutex_);
    ++sleepers_;
    if (unclaimed_ == 0) pthread_cond_wait(&awake_, &mutex_);
    --sleepers_;
    pthread_mutex_unlock(&mutex_);
  }

  void wake() {
    pthread_mutex_lock(&mutex_);
    pthread_cond_broadcast(&awake_);
    pthread_mutex_unlock(&mutex_);
  }

  pid_t process_ = getpid();
  Job job_;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<int> sleepers_ = 0;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t awake_ = PTHREAD_COND_INITIALIZER;
  bytecode::Array<pthread_t> workers_;
};

}  // namespace wick::detail::runtime
#endif
