// What a cache hit in `jit` costs beyond `Instance::run`, on a 64-128-128-10 perceptron with a batch of one: with
// `.pure = true`, which has a limit, and by default, when it traces again.
// Each time is the best of many short rounds, which take turns.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>

#include <wick/wick.hpp>

namespace {

namespace nn = wick::nn;
using wick::Tensor;

constexpr double allowed_nanoseconds = 300;

struct Perceptron {
  nn::Linear fc1{64, 128};
  nn::Linear fc2{128, 128};
  nn::Linear fc3{128, 10};
  WICK_MODULE(Perceptron, fc1, fc2, fc3);

  Tensor forward(const Tensor& x) const { return fc3(relu(fc2(relu(fc1(x))))); }
};

/// Lowers `best` to this round's nanoseconds a call.
template <class Call>
void time_round(double& best, Call call) {
  constexpr int calls = 100;
  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < calls; ++index) static_cast<void>(call());
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  best = std::min(best, taken.count() / calls);
}

}  // namespace

int main() try {
  Perceptron net;
  wick::initialize(net, 0);
  const Tensor x = wick::Random{1}.normal(wick::zeros({1, 64}));
  wick::Instance instance{wick::compile(net, x)};
  auto pure = wick::jit(net, {.pure = true});
  auto tracing = wick::jit(net);
  if (!wick::equal(pure(x), instance.run(x)) || !wick::equal(tracing(x), instance.run(x)))
    throw wick::Error{"jit and the instance give different results"};

  double invoke = std::numeric_limits<double>::infinity();
  double run = invoke;
  double hit = invoke;
  double traced_hit = invoke;
  double eager = invoke;
  const wick::View input = x.view();
  for (int round = 0; round < 1000; ++round) {
    time_round(invoke, [&] { return instance.invoke({input}); });
    time_round(run, [&] { return instance.run(x); });
    time_round(hit, [&] { return pure(x); });
    time_round(traced_hit, [&] { return tracing(x); });
    time_round(eager, [&] { return net(x); });
  }
  for (const wick::Explanation& report : {pure.explain(), tracing.explain()})
    if (report.paths.size() != 1 || report.eager_calls != 0) throw wick::Error{"not every call was a hit"};

  std::printf(
      "mlp, ns a call: Instance::invoke %.0f, Instance::run %.0f, pure jit %.0f, default jit %.0f, eager %.0f\n",
      invoke, run, hit, traced_hit, eager);
  std::printf("a default hit costs %+.0f ns against Instance::run\n", traced_hit - run);
  std::printf("a pure hit costs %+.0f ns against Instance::run; the limit is %+.0f\n", hit - run, allowed_nanoseconds);
  return hit - run <= allowed_nanoseconds ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
