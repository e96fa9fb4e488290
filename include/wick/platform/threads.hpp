// The system's own threads, since `std::thread` can report a failure only by throwing.
#pragma once

#include <wick/core/config.hpp>

#if WICK_HAS_THREADS && defined(_WIN32)
#include <wick/platform/windows.hpp>

namespace wick::detail::threads {

using Thread = windows::Handle;
using Outcome = windows::Word;

/// Starts up to `wanted` threads, and counts them in `count`.
inline void start(Thread* threads, int wanted, int& count, Outcome (*serve)(void*), void* argument) {
  while (count < wanted && (threads[count] = windows::create_thread(nullptr, 0, serve, argument, 0, nullptr))) ++count;
}

inline void join(Thread thread) {
  windows::wait_for(thread, windows::forever);
  windows::close_handle(thread);
}

inline void yield() { windows::switch_to_thread(); }

/// Differs after a fork, which Windows does not have.
inline int process() { return 0; }

/// A lock with a condition variable.
class Monitor {
 public:
  void lock() { windows::acquire_lock(&lock_); }
  void unlock() { windows::release_lock(&lock_); }
  void wait() { windows::sleep_on(&condition_, &lock_, windows::forever, 0); }
  void wake_all() { windows::wake_all(&condition_); }
  void destroy() {}

 private:
  void* lock_ = nullptr;
  void* condition_ = nullptr;
};

}  // namespace wick::detail::threads

#elif WICK_HAS_THREADS
#include <csignal>

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

// These are always inlined, so that code which is built for size has no second copy of them.
namespace wick::detail::threads {

using Thread = pthread_t;
using Outcome = void*;

[[gnu::always_inline]] inline void start(Thread* threads, int wanted, int& count, Outcome (*serve)(void*),
                                         void* argument) {
  // Threads inherit the mask, so none of them takes a signal that is meant for the host, even while it starts.
  sigset_t all;
  sigset_t callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  while (count < wanted && pthread_create(&threads[count], nullptr, serve, argument) == 0) ++count;
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
}

[[gnu::always_inline]] inline void join(Thread thread) { pthread_join(thread, nullptr); }
[[gnu::always_inline]] inline void yield() { sched_yield(); }
[[gnu::always_inline]] inline int process() { return getpid(); }

class Monitor {
 public:
  [[gnu::always_inline]] void lock() { pthread_mutex_lock(&mutex_); }
  [[gnu::always_inline]] void unlock() { pthread_mutex_unlock(&mutex_); }
  [[gnu::always_inline]] void wait() { pthread_cond_wait(&condition_, &mutex_); }
  [[gnu::always_inline]] void wake_all() { pthread_cond_broadcast(&condition_); }
  /// No destructor, since a forked child must leave the lock as it finds it.
  [[gnu::always_inline]] void destroy() {
    pthread_cond_destroy(&condition_);
    pthread_mutex_destroy(&mutex_);
  }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition_ = PTHREAD_COND_INITIALIZER;
};

}  // namespace wick::detail::threads
#endif
