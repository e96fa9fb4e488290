// Threads inside an operator: the instance's own, and those of a host. `.ci/full threads` runs these again under TSan.
#include <atomic>
#include <chrono>
#include <thread>

#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// A product of small integers, which is exact in any order.
struct ExactProduct {
  static constexpr int rows = 50;
  static constexpr int depth = 96;
  static constexpr int columns = 330;

  static float left(int row, int step) { return static_cast<float>((row * 7 + step * 3) % 11 - 5); }
  static float right(int column, int step) { return static_cast<float>((column * 5 + step) % 7 - 3); }

  static Tensor table(int count, float (*element)(int, int)) {
    std::vector<float> values;
    for (int at = 0; at < count * depth; ++at) values.push_back(element(at / depth, at % depth));
    return tensor(values, {count, depth});
  }

  Tensor x = table(rows, left);
  Program program = [this] {
    nn::Linear layer{depth, columns, {.bias = false}};
    layer.weight = table(columns, right);
    return compile(layer, x);
  }();
  std::vector<float> expected = [] {
    std::vector<float> sums(std::size_t{rows} * columns);
    for (int at = 0; at < rows * columns; ++at)
      for (int step = 0; step < depth; ++step)
        sums[static_cast<std::size_t>(at)] += left(at / columns, step) * right(at % columns, step);
    return sums;
  }();

  bool is_given_by(Instance& instance) const {
    detail::fill_arena_with_nan(instance);
    return instance.invoke({x.view()}) && std::ranges::equal(instance.output(0).span<float>(), expected);
  }
};

/// Starts a thread for each share, and leaves none to the caller.
struct SpawningExecutor final : Executor {
  std::atomic<int> batches = 0;
  std::atomic<int> most_shares = 0;

  void run(int shares, Job job) noexcept override {
    ++batches;
    most_shares = std::max(most_shares.load(), shares);
    std::vector<std::thread> threads;
    threads.reserve(static_cast<std::size_t>(shares));
    for (int share = shares; share-- > 0;) threads.emplace_back(job, share);
    for (std::thread& thread : threads) thread.join();
  }
};

TEST_CASE("an instance's own threads give the whole result without allocating, awake or asleep") {
  const ExactProduct product;
  for (const int threads : {2, 5}) {
    Instance instance{product.program, {.threads = threads}};
    for (int call = 0; call < 6; ++call) {
      if (call % 3 == 2) std::this_thread::sleep_for(std::chrono::milliseconds{20});
      bool is_right = false;
      CHECK(count_allocations([&] { is_right = product.is_given_by(instance); }) == 0);
      CHECK(is_right);
    }
    Instance copy = instance.clone();
    instance = Instance{product.program};
    CHECK(product.is_given_by(copy));
  }
}

TEST_CASE("the host's threads are used for large work only, by clones too, and in the caller's memory") {
  const ExactProduct product;
  SpawningExecutor executor;
  std::vector<std::byte> memory(Instance::required_bytes(product.program, 3));
  Instance instance{product.program, {.memory = memory, .threads = 3, .executor = &executor}};
  CHECK(product.is_given_by(instance));
  CHECK(executor.most_shares == 3);

  Instance copy = instance.clone();
  executor.batches = 0;
  CHECK(product.is_given_by(copy));
  CHECK(executor.batches > 0);

  executor.batches = 0;
  Instance alone{product.program, {.executor = &executor}};
  CHECK(product.is_given_by(alone));
  nn::Linear small{8, 8};
  initialize(small, 0);
  Instance{compile(small, spec<float, 2, 8>), {.threads = 3, .executor = &executor}}.run(ones({2, 8}));
  CHECK(executor.batches == 0);
}

TEST_CASE("V7, T19: other threads treat denormals as the caller does") {
  nn::Linear layer{256, 256, {.bias = false}};
  layer.weight = ones({256, 256});
  const Tensor x = tensor(std::vector<float>(std::size_t{32} * 256, 1e-41F), {32, 256});
  SpawningExecutor executor;
  const Program program = compile(layer, x);
  for (const bool flushes : {false, true}) {
    executor.batches = 0;
    const Tensor y = Instance{program, {.threads = 2, .executor = &executor, .flush_denormals = flushes}}.run(x);
    CHECK(executor.batches > 0);
    CHECK(std::ranges::count(y.span<float>(), flushes ? 0 : 256 * 1e-41F) == 32 * 256);
  }
}

TEST_CASE("a number of threads that is out of range is refused") {
  const Program program = compile([](const Tensor& x) { return x + 1; }, spec<float, 1>);
  CHECK_ERROR("threads is 0, and must be from 1 to 256", Instance(program, {.threads = 0}));
  CHECK_ERROR("threads is 257", Instance(program, {.threads = 257}));
}

}  // namespace
