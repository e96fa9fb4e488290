// An instance's threads in a process that forks and takes signals.
#include <csignal>

#include <sys/wait.h>
#include <unistd.h>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// True if `body` gives true in a forked child, which neither hangs nor is killed.
template <class Body>
bool holds_in_child(Body body) {
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, SIG_DFL);
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

Program sum_of_128() {
  nn::Linear layer{128, 256, {.bias = false}};
  layer.weight = ones({256, 128});
  return compile(layer, spec<float, 24, 128>);
}

TEST_CASE("V20: a forked child runs and destroys an instance whose threads were awake or asleep") {
  const Program program = sum_of_128();
  const auto is_right = [](Instance& model) {
    return values_of(model.run(ones({24, 128}))) == std::vector<double>(std::size_t{24} * 256, 128);
  };
  for (const useconds_t pause : {0U, 50'000U}) {
    std::optional<Instance> model{Instance{program, {.threads = 3}}};
    CHECK(is_right(*model));
    usleep(pause);
    CHECK(holds_in_child([&] {
      const bool has_run = is_right(*model);
      model.reset();
      return has_run;
    }));
    CHECK(is_right(*model));
  }
}

TEST_CASE("V42: workers take no signal, and the caller's mask stays as it was") {
  const Program program = sum_of_128();
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1, SIGHUP}) {
    CHECK(holds_in_child([&] {
      const Instance model{program, {.threads = 3}};
      sigset_t set;
      sigset_t before;
      sigemptyset(&set);
      sigaddset(&set, signal);
      pthread_sigmask(SIG_BLOCK, &set, &before);
      kill(getpid(), signal);
      usleep(20'000);
      int taken = 0;
      return sigismember(&before, signal) == 0 && sigwait(&set, &taken) == 0 && taken == signal;
    }));
  }
}

TEST_CASE("an instance that is given too little memory starts no thread") {
  const Program program = sum_of_128();
  std::byte memory[64];
  Status status;
  // A pool would be allocated.
  CHECK(count_allocations([&] { status = Instance::create(program, {.memory = memory, .threads = 4}).status(); }) == 0);
  CHECK_CONTAINS(status.message(), "and was given 64");
}

}  // namespace
