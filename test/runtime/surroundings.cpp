// wick inside somebody else's process: its globals, threads, stacks and floating-point settings. `.ci/full threads`
// runs these again under TSan.
#include <algorithm>
#include <cfenv>
#include <functional>
#include <latch>
#include <thread>

#include <pthread.h>

#include <wick/runtime/made_once.hpp>

#include "support/checks.hpp"
#include "support/instruction_sets.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr std::size_t thread_count = 8;

/// What `work(index)` gives on each of eight threads that start together.
std::vector<std::string> on_threads(const std::function<std::string(std::size_t)>& work) {
  std::vector<std::string> results(thread_count);
  std::latch start{thread_count};
  std::vector<std::thread> threads;
  for (std::size_t index = 0; index < thread_count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      results[index] = work(index);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return results;
}

std::string bits_of(const Tensor& x) {
  return {static_cast<const char*>(x.view().data()), detail::content_of(x).type.bytes()};
}

#if defined(__SSE2__) || defined(__aarch64__)
struct Echo {
  State h{19};
  WICK_MODULE(Echo, h);

  Tensor forward(const Tensor& x) { return h = tanh(matmul(h, eye(19) * 0.5) + x); }
};

TEST_CASE("T19: an impulse into a recurrent net dies away without a denormal, and the caller still has them") {
  constexpr float smallest_normal = std::numeric_limits<float>::min();
  for (const char* set : instruction_sets) {
    const InstructionSetCap cap{set};
    for (const bool optimize : {false, true}) {
      Instance echo{compile(Echo{}, spec<float, 1>, CompileOptions{.optimize = optimize})};
      std::vector<float> heard;
      std::fesetround(FE_DOWNWARD);
      for (int step = 0; step < 160; ++step) {
        const float sample = step == 0 ? 1 : 0;
        if (echo.invoke({View{&sample, {1}}})) heard.push_back(echo.output(0).span<float>().back());
      }
      const bool is_refused = !echo.invoke({});
      const int rounding = std::fegetround();
      const volatile float tiny = smallest_normal;
      const volatile float denormal = tiny / 2;
      std::fesetround(FE_TONEAREST);

      CHECK(is_refused);
      CHECK(rounding == FE_DOWNWARD);
      CHECK(denormal * 2 == smallest_normal);
      REQUIRE(heard.size() == 160);
      CHECK(heard[120] > 0);
      CHECK(heard.back() == 0);
      CHECK(std::ranges::none_of(heard, [](float value) { return value != 0 && std::abs(value) < smallest_normal; }));
    }
  }
}
#endif

struct Counter {
  State total{spec<float, 2>, 1.0};
  State calls{spec<std::int64_t>};
  Parameter gain{spec<float, 2>, 3.0};
  Buffer shift{spec<float, 1>, 0.5};
  WICK_MODULE(Counter, total, calls, gain, shift);

  constexpr Tensor forward(const Tensor& x) {
    calls += 1;
    total += x * gain;
    return total + shift + calls;
  }
};

// The compiler initialises these, so they start without any memory for elements.
constinit Counter counter;
constinit const Counter untouched;
const Tensor sevens = full({2, 3}, 7);  // NOLINT(cert-err58-cpp): constant on clang, and g++ 12 runs it at start-up.

// NOLINTBEGIN(cert-err58-cpp): running before `main` is the point.
const Program early_program = compile(untouched, spec<float, 2>);
const Tensor early_result = Instance{early_program}.run(floats({1, 2}));
// NOLINTEND(cert-err58-cpp)

TEST_CASE("T20: a global model is compiled and run before main") {
  CHECK(early_result == Elements{{5.5, 8.5}});
  CHECK(Instance{early_program}.run(floats({0, 1})) == Elements{{2.5, 5.5}});
}

TEST_CASE("T20: a global or static module that the compiler initialised works in every way") {
  static Counter local;
  for (Counter* module : {&counter, &local}) {
    in_every_way(*module, [](auto& run) { CHECK(run(floats({1, 2})) == Elements{{5.5, 8.5}}); }, spec<float, 2>);
    CHECK((*module)(floats({1, 2})) == Elements{{5.5, 8.5}});
    CHECK((*module)(floats({1, 2})) == Elements{{9.5, 15.5}});
    reset(*module);
    CHECK(module->total == Elements{{1, 1}});
  }
  CHECK(untouched.gain.span<float>()[1] == 3);
  CHECK(untouched.calls.item<int>() == 0);
  CHECK(text_of(untouched.gain) == text_of(floats({3, 3})));
  CHECK_ERROR("dimension 4 is out of range", untouched.gain.size(4));
  CHECK(untouched.gain.reshape({1, 2}) == Elements{{3, 3}, Shape{1, 2}});
}

TEST_CASE("T20: threads may be the first to use a global, all at once") {
  const std::vector<std::string> results = on_threads([](std::size_t) {
    Counter own = untouched;
    const Tensor x = sevens.sum(1);
    return bits_of(own(x)) + bits_of(Instance{compile(untouched, x)}.run(x));
  });
  for (const std::string& result : results) CHECK(result == bits_of(floats({65.5, 65.5, 65.5, 65.5})));
}

/// Has packed weights, scratch memory, a loop, a dynamic size and a state.
struct Listener {
  nn::Conv1d front{4, 8, 3};
  nn::GRU memory{8, 16};
  nn::LayerNorm norm{16};
  State h{1, 16};
  WICK_MODULE(Listener, front, memory, norm, h);

  Tensor forward(const Tensor& x) {
    const auto [output, last] = memory(gelu(front(x)).transpose(0, 1), h);
    h = last;
    const Tensor y = norm(output).unsqueeze(0);
    return softmax(scaled_dot_product_attention(y, y, y), -1);
  }
};

TEST_CASE("T21: eight instances of one program on eight threads give the bits that they give in series") {
  Listener listener;
  initialize(listener);
  for (const bool optimize : {false, true}) {
    const Program program = compile(listener, spec<float, 4, dim("n", 16)>, CompileOptions{.optimize = optimize});
    const auto listen = [&](std::size_t index) {
      Instance instance{program};
      std::string bits;
      for (std::size_t call = 0; call < 20; ++call)
        bits += bits_of(instance.run(random_tensor({4, 5 + (index + call) % 9}, index * 100 + call)));
      return bits;
    };
    const std::vector<std::string> results = on_threads(listen);
    for (std::size_t index = 0; index < thread_count; ++index) CHECK((results[index] == listen(index)));
    CHECK((results[0] != results[1]));
  }
}

TEST_CASE("T21: threads that all make a program's table at once are given the same one") {
  struct Table final : detail::Shared {
    std::size_t maker = 0;
  };
  const detail::runtime::MadeOnce once;
  std::latch making{thread_count};
  const std::vector<std::string> results = on_threads([&](std::size_t index) {
    const detail::Shared& table = once.get([&] {
      const detail::Ref<Table> fresh{new Table};
      fresh->maker = index;
      making.arrive_and_wait();
      return detail::Ref<detail::Shared>::share(fresh.get());
    });
    return std::to_string(static_cast<const Table&>(table).maker);
  });
  for (const std::string& result : results) CHECK((result == results[0]));
}

TEST_CASE("U10: one real tensor is copied and used on several threads") {
  std::vector<Tensor> copies(thread_count, floats({1, 2, 3, 4}));
  const Tensor shared = floats({10, 20, 30, 40});
  const std::vector<std::string> results = on_threads([&](std::size_t index) {
    Tensor total = zeros({2, 2});
    for (int step = 0; step < 100; ++step) {
      Tensor copy = shared;
      copy += copies[index];
      total += copy.reshape({2, 2}) + shared.reshape({2, 2});
    }
    copies[index] = Tensor{};  // Whichever thread comes last frees the elements.
    return bits_of(total);
  });
  for (const std::string& result : results) CHECK(result == bits_of(floats({2100, 4200, 6300, 8400})));
  CHECK(shared == Elements{{10, 20, 30, 40}});
}

// A sanitizer's stack frames are several times as large.
TEST_CASE("T22: two GRU layers of 512 are a local on a stack of 256 KB" * doctest::test_suite("models")) {
  const auto work = [](void* results) -> void* {
    nn::GRU model{512, 512, {.num_layers = 2}};
    initialize(model);
    const Tensor x = random_tensor({2, 1, 512});
    auto& outputs = *static_cast<std::vector<Tensor>*>(results);
    outputs.push_back(std::get<0>(model(x)));
    for (const bool optimize : {false, true}) {
      Instance instance{compile(model, x, std::nullopt, CompileOptions{.optimize = optimize})};
      outputs.push_back(std::get<0>(instance.run<std::tuple<Tensor, Tensor>>(x, std::optional<Tensor>{})));
    }
    return nullptr;
  };
  std::vector<Tensor> outputs;
  pthread_attr_t attributes;
  pthread_t thread{};
  REQUIRE(pthread_attr_init(&attributes) == 0);
  REQUIRE(pthread_attr_setstacksize(&attributes, 256 << 10) == 0);
  REQUIRE(pthread_create(&thread, &attributes, work, &outputs) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  REQUIRE(outputs.size() == 3);
  CHECK(outputs[0].shape() == Shape{2, 1, 512});
  CHECK(outputs[1] == Near{outputs[0]});
  CHECK(outputs[2] == Near{outputs[0]});
}

}  // namespace
