// Sharing an instance's work between threads, also in a build that starts none.
#pragma once

#include <wick/runtime.hpp>

namespace wick::test {

/// Where an instance starts no threads, the shares run one after the other, from the last.
inline Instance::Options on_threads(int threads) {
  static struct InTurns final : Executor {
    void run(int shares, Job job) noexcept override {
      while (shares > 0) job(--shares);
    }
  } in_turns;
  return {.threads = threads, .executor = WICK_HAS_THREADS ? nullptr : &in_turns};
}

}  // namespace wick::test
