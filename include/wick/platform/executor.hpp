// The seam between an instance and the threads that its host lends it.
#pragma once

#include <wick/core/config.hpp>

namespace wick {

/// Runs the shares of one operator's work side by side. Implement it over the host's own threads, and pass it in
/// `Instance::Options`.
class Executor {
 public:
  /// A borrowed function of a share's number. It never throws or waits for another share.
  struct Job {
    void (*function)(void* closure, int share) noexcept = nullptr;
    void* closure = nullptr;

    void operator()(int share) const noexcept { function(closure, share); }
  };

  virtual ~Executor() = default;

  /// Calls `job(share)` once for each share from 0 up to `shares`, on any threads and in any order, and returns when
  /// all have. The first to start goes on to do the work of any that start late.
  virtual void run(int shares, Job job) noexcept = 0;
};

}  // namespace wick
