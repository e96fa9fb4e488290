// Under `jit`, C++ that reads tensors, writes state, calls out or throws does what it does eagerly.
#include <random>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

std::string place(int line) { return "paths.cpp:" + std::to_string(line); }

struct Branching {
  State total{1};
  Attribute<int> calls;
  std::shared_ptr<int> runs = std::make_shared<int>();
  WICK_MODULE(Branching, total, calls, ignore(runs));

  Tensor forward(Tensor x) {
    ++*runs;
    ++calls;
    total = total + x;
    if (x < 0) return -x;
    while (x > 1) x = x / 2;
    return x;
  }
};

TEST_CASE("D3: each path of an if and a while is compiled once, and a failed guard writes nothing") {
  for (const bool pure : {false, true}) {
    Branching net;
    auto fast = wick::jit(net, {.pure = pure});
    const std::pair<float, float> cases[] = {{-3.F, 3.F}, {0.5F, 0.5F}, {3.F, 0.75F},
                                             {-1.F, 1.F}, {4.F, 1.F},   {1.F, 1.F}};
    float total = 0;
    for (int count = 0; const auto& [x, y] : cases) {
      CHECK(fast(floats({x})).item<float>() == y);
      CHECK(net.total.item<float>() == (total += x));
      CHECK(net.calls.value() == ++count);
    }
    CHECK(*net.runs == (pure ? 3 : 6));
    CHECK(fast.explain().graph_count() == 3);
    CHECK(fast.explain().eager_calls == 0);
    CHECK_CONTAINS(fast.explain().paths[1].cause, "C++ reads a value that differs");
    CHECK_CONTAINS(fast.explain().paths[0].guards.back(), "a tensor's element is true (paths.cpp:");

    reset(net);
    net.calls = 100;
    fast(floats({-2}));
    CHECK(net.total.item<float>() == -2);
    CHECK(net.calls.value() == 101);
  }
}

TEST_CASE("D3: a guard holds what C++ can tell of a value, and no more") {
  auto sign = wick::jit([](const Tensor& x) { return std::signbit(x.item<float>()) ? 1 : 0; });
  for (int round = 0; round < 2; ++round)
    for (const float x : {0.F, -0.F, std::numeric_limits<float>::quiet_NaN()})
      CHECK(sign(floats({x})) == (std::signbit(x) ? 1 : 0));
  CHECK(sign.explain().compiled_calls == 6);
  CHECK(sign.explain().graph_count() == 3);

  auto whole = wick::jit([](const Tensor& x) { return x * x.item<int>(); });
  for (const float x : {2.25F, 2.5F}) CHECK(whole(floats({x})).item<float>() == 2 * x);
  CHECK(whole.explain().graph_count() == 1);
  CHECK_ERROR("needs one element", whole(floats({1, 2})));
}

TEST_CASE("D3: a runaway while and an item that keeps changing go eager, with a warning") {
  std::string warning;
  const JitOptions options{.cache_limit = 3, .read_limit = 10, .warn = [&](std::string_view text) { warning = text; }};
  const auto count_down = [](Tensor x) {
    int steps = 0;
    for (; x > 0; ++steps) x = x - 1;
    return steps;
  };
  auto loop = wick::jit(count_down, options);
  for (const int x : {2, 50, 60, 2}) CHECK(loop(full({}, x)) == x);
  CHECK_CONTAINS(warning, "C++ reads more than 10 values");
  CHECK(loop.explain().paths.size() == 2);
  CHECK(loop.explain().compiled_calls == 2);

  auto item = wick::jit([](const Tensor& x) { return x * x.item<int>(); }, options);
  for (int x = 1; x < 8; ++x) CHECK(item(full({}, x)).item<int>() == x * x);
  CHECK_CONTAINS(warning, "the cache limit of 3");
  CHECK(item.explain().paths.size() == 3);
}

struct Counting {
  int steps = 0;
  WICK_MODULE(Counting, steps);
  Tensor forward(const Tensor& x) { return x + ++steps; }
};

TEST_CASE("D3: what a graph cannot hold runs eagerly, even if forward catches the tracer's error") {
  auto counting = wick::jit(Counting{});
  for (int step = 1; step <= 3; ++step) CHECK(counting(zeros({})).item<int>() == step);
  CHECK_CONTAINS(counting.explain().paths[0].breaks[0], "make it a wick::Attribute");

  auto careful = wick::jit([](const Tensor& x) {
    try {
      return x * x.span<float>()[1];
    } catch (const Error&) {
      return x;
    }
  });
  CHECK(careful(floats({1, 3})) == Elements{{3, 9}});

  std::string shown;
  auto showing = wick::jit([&](const Tensor& x) { shown += text_of(x); });
  showing(floats({1}));
  showing(floats({2}));
  CHECK(shown == text_of(floats({1})) + text_of(floats({2})));

  Random random;
  auto drawing = wick::jit([&](const Tensor& x) { return random.normal(x); });
  const Tensor first = drawing(zeros({4}));
  CHECK(!equal(drawing(zeros({4})), first));
}

struct Relaying {
  State total{1};
  Callback<Tensor(Tensor)> outside;
  WICK_MODULE(Relaying, total, outside);

  static constexpr int call_line = __LINE__ + 4;
  Tensor forward(const Tensor& x) {
    total = total + 1;
    if (x < 0) return x;
    return outside(x * 2) + total;
  }
};

struct Rereading : Relaying {
  WICK_MODULE(Rereading, base(Relaying));

  static constexpr int read_line = __LINE__ + 3;
  Tensor forward(const Tensor& x) {
    const Tensor y = Relaying::forward(x);
    return y > 10 ? -y : y;
  }
};

TEST_CASE("D3: only the path that reads a value after a host call runs eagerly") {
  int calls = 0;
  Rereading net;
  net.outside = [&](const Tensor& x) { return x + ++calls; };
  auto fast = wick::jit(net);
  CHECK(fast(floats({1})).item<int>() == 2 + 1 + 1);
  CHECK(fast(floats({-1})).item<int>() == -1);
  CHECK(fast(floats({20})).item<int>() == -(40 + 2 + 3));
  const Explanation report = fast.explain();
  REQUIRE(report.paths.size() == 2);
  CHECK(report.paths[0].calls == 2);
  CHECK_CONTAINS(report.text(), "path 0 runs eagerly");
  CHECK_CONTAINS(report.paths[0].breaks[0],
                 ("C++ reads a value after a host or native call (" + place(Rereading::read_line)).c_str());
  CHECK(report.compiled_calls == 1);
}

TEST_CASE("D4: holding a callable is no break, and calling it is one host call for each call") {
  int calls = 0;
  Relaying net;
  net.outside = [&](const Tensor& x) { return x + ++calls; };
  auto fast = wick::jit(net);
  fast(floats({-1}));
  CHECK(fast.explain().break_count() == 0);
  CHECK(fast(floats({1})).item<int>() == 2 + 1 + 2);
  fast(floats({-1}));
  CHECK(fast(floats({2})).item<int>() == 4 + 2 + 4);
  net.outside = [](const Tensor& x) { return x * 100; };
  CHECK(fast(floats({1})).item<int>() == 200 + 5);
  const Explanation report = fast.explain();
  CHECK(report.graph_count() == 2);
  CHECK(report.eager_calls == 0);
  CHECK(report.paths[1].breaks == std::vector{"outside: callback: a host call (" + place(Relaying::call_line) + ")"});

  net.outside = [](const Tensor& x) { return cat({x, x}, 0); };
  CHECK_ERROR("wick::returns", fast(floats({1})));
  net.outside = {[](const Tensor& x) { return cat({x, x}, 0); }, returns(spec<float, 2>)};
  CHECK(fast(floats({1})) == Elements{{9, 9}});
  net.outside = {};
  CHECK_ERROR("it is empty", fast(floats({1})));
}

TEST_CASE("D4: in full-graph mode a break is an error with its reason and line, and nothing has run") {
  Relaying net;
  net.outside = [](const Tensor& x) { return x; };
  auto fast = wick::jit(net, {.full_graph = true});
  CHECK(fast(floats({-1})).item<int>() == -1);
  CHECK_ERROR(("a host call (" + place(Relaying::call_line)).c_str(), fast(floats({1})));
  CHECK(net.total.item<int>() == 1);

  const int line = __LINE__ + 1;
  auto spans = wick::jit([](const Tensor& x) { return x.span<float>()[0]; }, {.full_graph = true});
  CHECK_ERROR("a break in full-graph mode: C++ reads a symbolic tensor", spans(floats({1})));
  CHECK_ERROR(place(line).c_str(), spans(floats({1})));
}

struct Tally {
  WICK_CLASS(Tally, "test::Tally", add);
  double sum = 0;
  double add(const Tensor& x) { return sum += x.item<double>(); }
};

struct FakeTally {
  static FakeTally from_real(const Tally& /*real*/) { return {}; }
  static double add(const Tensor& /*x*/) { return 0; }
};

struct Keeping {
  Opaque<Tally> tally;
  State last{1};
  mutable std::vector<float> log;
  WICK_MODULE(Keeping, tally, last, ignore(log), host(note));

  void note() const { log.push_back(last.item<float>()); }
  Tensor forward(const Tensor& x) {
    last = x * tally.add(x);
    wick::call<"note">(*this);
    last = last + 1;
    return last;
  }
};

TEST_CASE("D4: host methods and native objects are the user's own, and see the state so far") {
  FakeRegistry fakes;
  fakes.add<Tally, FakeTally>();
  Keeping net = with_fakes(Keeping{}, fakes);
  auto fast = wick::jit(net);
  CHECK(fast(floats({2})).item<int>() == 5);
  net.tally->sum += 10;
  CHECK(fast(floats({3})).item<int>() == 46);
  CHECK(net.tally->sum == 15);
  CHECK(net.log == std::vector{4.F, 45.F});
  CHECK(fast.explain().compiled_calls == 2);
  CHECK(fast.explain().break_count() == 2);
}

struct CallCounter {
  int calls = 0;
  WICK_MODULE(CallCounter, ignore(calls), host(count));

  void count() { ++calls; }
};

struct WithMutable {
  mutable CallCounter counter;
  WICK_MODULE(WithMutable, counter);

  Tensor forward(const Tensor& x) const {
    wick::call<"count">(counter);
    return x + 1;
  }
};

TEST_CASE("a const module that calls a host method which is not const runs eagerly") {
  const WithMutable net{};
  auto fast = wick::jit(net);
  for (int call = 0; call < 2; ++call) CHECK(fast(floats({2})).item<int>() == 3);
  CHECK(net.counter.calls == 2);
  CHECK(fast.explain().eager_calls == 2);
  CHECK(fast.explain().paths.at(0).breaks.at(0) == "the module is const, and this call would write it");
}

struct Refusal {
  int code;
};

struct Refusing {
  State total{1};
  WICK_MODULE(Refusing, total);

  Tensor forward(const Tensor& x, const Tensor& index) {
    total = total + x;
    if (x < 0) throw Refusal{7};
    return embedding(ones({2, 1}), index);
  }
};

template <class Action>
int refusal_of(Action action) {
  try {
    action();
  } catch (const Refusal& refusal) {
    return refusal.code;
  }
  return 0;
}

TEST_CASE("D6: an exception reaches the caller unchanged, leaves the eager state, and caches nothing") {
  Refusing net;
  auto fast = wick::jit(net);
  const Tensor good = zeros({1}, DType::i64);
  CHECK(refusal_of([&] { fast(floats({-1}), good); }) == 7);
  CHECK(net.total.item<int>() == -1);
  CHECK(fast.explain().paths.empty());

  fast(floats({3}), good);
  const std::string eager = error_of([&] { Refusing{}(floats({1}), good + 5); });
  CHECK_CONTAINS(eager, "out of range");
  CHECK(error_of([&] { fast(floats({1}), good + 5); }) == eager);
  CHECK(net.total.item<int>() == 3);
  CHECK_ERROR("keeps its type", fast(floats({1, 2}), good));
  fast(floats({1}), good);
  CHECK(net.total.item<int>() == 4);
  CHECK(fast.explain().paths.size() == 1);
}

TEST_CASE("D6: so does an exception of a host call") {
  Relaying net;
  net.outside = [](const Tensor& x) {
    if (x > 5) throw Refusal{9};
    return x;
  };
  auto fast = wick::jit(net);
  fast(floats({1}));
  CHECK(refusal_of([&] { fast(floats({4})); }) == 9);
  CHECK(fast(floats({1})).item<int>() == 2 + 3);
}

struct Stage {
  Tensor forward(const Tensor& x);
  WICK_INTERFACE(Stage, forward);
};

struct Staged {
  ScriptModule scripted;
  std::optional<Interface<Stage>> stage{};
  WICK_MODULE(Staged, scripted, stage);

  Tensor forward(const Tensor& x) { return x < 0 ? (*stage)(x) : scripted(x); }
};

struct Summing {
  State total{1};
  WICK_MODULE(Summing, total);

  Tensor forward(const Tensor& x) { return total = total + x; }
};

TEST_CASE("D1: a scripted child is traced through, and a call through an interface runs eagerly") {
  Staged net{script(Summing{}, spec<float, 1>), Interface<Stage>{Summing{}}};
  auto fast = wick::jit(net);
  for (int step = 1; step <= 2; ++step) {
    CHECK(fast(floats({1})).item<int>() == step);
    CHECK(fast(floats({-2})).item<int>() == -2 * step);
  }
  CHECK(net.scripted.get("total").item<int>() == 2);
  CHECK(fast.explain().compiled_calls == 2);
  CHECK_CONTAINS(fast.explain().paths[1].breaks[0], "a call through an interface");
}

struct Learning {
  nn::Sequential<nn::Linear, nn::Dropout, nn::Linear> net{{3, 8}, nn::Dropout{0.2}, {8, 1}};
  optim::Adam optimizer{net, {.lr = 0.05}};
  WICK_MODULE(Learning, net, optimizer);

  Tensor forward(const Tensor& x, const Tensor& target) {
    const auto [loss, gradients] = value_and_grad(net, [&] { return mse_loss(net(x), target); });
    if (loss < 100) optimizer.step(net, gradients);
    return loss;
  }
};

TEST_CASE("D1: a training step is one path, and follows a new rate, a skipped step and freezing") {
  Learning eager;
  initialize(eager.net, 0);
  train(eager);
  Learning learner = eager;
  auto fast = wick::jit(learner);
  const Tensor x = random_tensor({5, 3});
  for (int step = 0; step < 10; ++step) {
    for (Learning* each : {&eager, &learner}) {
      if (step == 3) each->optimizer.lr = 0.01;
      if (step == 7) freeze(each->net.get<0>());
    }
    const Tensor target = x.sum({1}, true) + (step == 5 ? 1000 : 0);
    CHECK(fast(x, target) == Near{eager(x, target)});
    CHECK(fast.explain().graph_count() == 1 + (step >= 5) + (step >= 7));
  }
  CHECK(fast.explain().eager_calls == 0);
  CHECK_CONTAINS(fast.explain().paths[2].cause, "frozen");
}

TEST_CASE("D1: grad sees through a jit") {
  auto square = wick::jit([](const Tensor& x) { return (x * x).sum(); });
  square(floats({1}));
  CHECK(grad([&](const Tensor& x) { return square(x); })(floats({3})) == Elements{{6}});
}

/// It learns, keeps statistics, draws random numbers, and branches on all that it can.
struct Restless {
  nn::Linear layer{3, 3};
  nn::Dropout dropout{0.3};
  std::optional<Buffer> mean = Buffer{spec<float, 3>, 0.0};
  State memory{3};
  Attribute<int> turn;
  double scale = 1;
  WICK_MODULE(Restless, layer, dropout, mean, memory, turn, scale);

  std::pair<Tensor, std::optional<Tensor>> forward(const Tensor& x, const Tensor& mood, const std::string& mode) {
    Tensor y = dropout(tanh(layer(x) + memory)) * scale;
    memory = y.mean({0});
    if (mood > 0 && mean) *mean = *mean * 0.5 + memory;
    if (mood > 1) layer.weight = layer.weight - matmul(y.t(), x) * 0.01;
    if (++turn == 3) {
      y = y.slice(0, 1).squeeze();
      turn = 0;
    }
    if (x.size(0) > 5) y = y / x.size(0);
    for (Tensor left = mood; left < -1; left = left + 1) y = y * 2;
    if (mode == "quiet") return {y, std::nullopt};
    return {y, cond(mood > 0, [&] { return y + 1; }, [&] { return y - 1; })};
  }
};

TEST_CASE("D3: random calls and changes always give the eager result and state") {
  for (unsigned seed = 0; seed < 5; ++seed) {
    std::mt19937 random{seed};
    const auto below = [&](unsigned count) { return static_cast<int>(random() % count); };
    Restless eager;
    initialize(eager, seed);
    Restless net = eager;
    const bool has_room = seed != 0 && seed != 3;
    auto fast = wick::jit(
        net, {.cache_limit = has_room ? 1000 : 16, .pure = seed >= 3, .check = seed == 1, .warn = [](auto) {}});
    for (int step = 0; step < (seed == 2 ? 300 : 80); ++step) {
      CAPTURE(seed);
      CAPTURE(step);
      const int change = step % 30 == 29 ? 4 + below(4) : below(4);
      const Tensor values = random_tensor({3}, random());
      for (Restless* each : {&eager, &net}) {
        if (change == 0) each->layer.bias.value() = values;
        if (change == 1) each->memory = values;
        if (change == 2) each->turn = 0;
        if (change == 4) each->scale = 1.5 - each->scale;
        if (change == 5) train(*each, !each->dropout.training);
        if (change == 6 && each->mean) each->mean.reset();
        if (change == 7) each->mean.emplace(spec<float, 3>, 1.0);
      }
      const int rows = 1 + below(8);
      const Tensor x = random_tensor({rows, 3}, random());
      const Tensor mood = full({}, below(5) - 2.0);
      const std::string mode = below(20) == 0 ? "quiet" : "loud";

      const auto expected = eager(x, mood, mode);
      const auto actual = fast(x, mood, mode);
      CHECK(actual.first == Near{expected.first});
      CHECK(actual.second.value_or(x) == Near{expected.second.value_or(x)});
      CHECK(net.memory == Near{eager.memory});
      CHECK(net.layer.weight == Near{eager.layer.weight});
      if (eager.mean) CHECK(net.mean.value() == Near{*eager.mean});
      CHECK(net.turn.value() == eager.turn.value());
    }
    const Explanation report = fast.explain();
    CHECK(report.break_count() == 0);
    CHECK(report.compiled_calls > report.graph_count());
    CHECK((report.eager_calls == 0) == has_room);
  }
}

struct Overdrawing {
  State tries{1};
  State total{1};
  WICK_MODULE(Overdrawing, tries, total, host(spend));

  void spend(const Tensor& x) {
    tries = tries + 1;
    if (x > 5) throw std::range_error{"too much"};
  }
  void forward(const Tensor& x) {
    total = total + x;
    wick::call<"spend">(*this, x);
    total = total * 2;
  }
};

TEST_CASE("D6: what a host method assigns before it throws is kept") {
  Overdrawing net;
  auto fast = wick::jit(net);
  fast(floats({1}));
  CHECK_THROWS_AS(fast(floats({6})), std::range_error);
  CHECK(net.tries.item<int>() == 2);
  CHECK(net.total.item<int>() == 8);
  fast(floats({1}));
  CHECK(net.tries.item<int>() == 3);
  CHECK(net.total.item<int>() == 18);
  CHECK(fast.explain().eager_calls == 0);
}

struct Reweighing {
  Parameter weight{spec<float, 1>, 1.0};
  WICK_MODULE(Reweighing, weight, host(weigh));

  double weigh() const { return weight.item<double>(); }
  Scalar forward(const Tensor& x, std::string_view order) {
    if (order == "write first") weight = weight + x;
    Scalar seen = wick::call<"weigh">(*this);
    if (order == "call first") weight = weight + x;
    if (order == "in a loop") {
      const auto step = [&](const Scalar& /*last*/, const Tensor& part) {
        const Scalar now = wick::call<"weigh">(*this);
        weight = weight + part;
        return std::pair{now, part};
      };
      seen = scan(step, seen, stack({x, x})).first;
    }
    return seen;
  }
};

TEST_CASE("D4: a host method sees the parameters that the call has assigned") {
  Reweighing net;
  auto fast = wick::jit(net);
  for (const double expected : {1, 3}) CHECK(fast(floats({2}), "call first").value() == expected);
  for (const double expected : {7, 9}) CHECK(fast(floats({2}), "write first").value() == expected);
  for (const double expected : {11, 15}) CHECK(fast(floats({2}), "in a loop").value() == expected);
  CHECK(fast.explain().compiled_calls == 6);
}

struct Stepless {
  State total{spec<float, 1>, 3.0};
  WICK_MODULE(Stepless, total);

  Tensor forward(const Tensor& rows, bool throws) {
    const auto step = [&](const Tensor& last, const Tensor& row) {
      total = total + row;
      return std::pair{last, row};
    };
    scan(step, zeros({1}), rows);
    if (throws) throw std::range_error{"after the scan"};
    return total > 2 ? total * 2 : -total;
  }
};

TEST_CASE("D3: a scan of no steps assigns nothing while it is traced") {
  Stepless net;
  auto fast = wick::jit(net);
  for (int call = 0; call < 2; ++call) CHECK(fast(zeros({0, 1}), false).item<int>() == 6);
  CHECK(fast.explain().compiled_calls == 2);
  CHECK_THROWS_AS(fast(zeros({0, 1}), true), std::range_error);
  CHECK(net.total.item<int>() == 3);
}

}  // namespace
