// By default `jit` traces each call again, so what `forward` reads from outside the module is never stale.
#include "support/checks.hpp"
#include "support/logging.hpp"

namespace {

using namespace wick;
using namespace wick::test;

double global_gain = 1;

struct ReadsOutside {
  State total{2};
  double offset = 0;
  const Tensor* table = nullptr;
  WICK_MODULE(ReadsOutside, total, ignore(offset), ignore(table));

  Tensor forward(const Tensor& x) {
    total = total + x * global_gain;
    return total + offset + *table;
  }
};

TEST_CASE("V4: a global, an ignored member and what a pointer leads to are read on every call") {
  Tensor table;
  ReadsOutside net{.table = &table};
  auto fast = wick::jit(net, {.full_graph = true});
  double total = 0;
  for (int call = 0; call < 40; ++call) {
    global_gain = 0.5 + call % 7;
    net.offset = 100.25 + static_cast<int>(call / 3);
    const auto entry = static_cast<float>(call / 5 % 100);
    table = floats({entry, -entry});
    total += global_gain;
    CHECK(fast(floats({1, 2})) == Elements{{total + net.offset + entry, 2 * total + net.offset - entry}});
  }
  CHECK(fast.explain().graph_count() == 2);
  CHECK(fast.explain().compiled_calls == 40);
  CHECK_CONTAINS(fast.explain().paths.at(1).cause, "something outside the module and the arguments changed");
  CHECK_CONTAINS(fast.explain().paths.at(1).cause, "captures.cpp:");
}

TEST_CASE("V4: a captured tensor that changes on each call becomes an input of one program") {
  Tensor weight;
  Tensor index;
  const auto scaled = allow_in_graph<"scaled">([&](const Tensor& x) { return x * weight; });
  const auto function = [&](const Tensor& x, const Tensor& flag) {
    return cond(flag, [&] { return scaled(x); }, [&] { return x.index_select(0, index) + weight * 2; });
  };
  auto fast = wick::jit(function, {.cache_limit = 1, .full_graph = true});
  for (int call = 0; call < 24; ++call) {
    const auto w = static_cast<float>(call);
    weight = floats({w, 1});
    index = tensor<std::int64_t>({call % 2, 0});
    CHECK(fast(floats({3, 5}), tensor({true})) == Elements{{3 * w, 5}});
    CHECK(fast(floats({3, 5}), tensor({false})) == Elements{{(call % 2 == 0 ? 3 : 5) + 2 * w, 5}});
  }
  CHECK(fast.explain().compiled_calls == 48);
}

TEST_CASE("V4: a captured value may change a branch, an attribute, a shape, a size or a result") {
  int choice = 0;
  auto fast = wick::jit([&](const Tensor& x) {
    const Tensor y = choice % 2 == 0 ? x.sum({choice / 2 % 2}) : -x.flatten().narrow(0, 0, choice);
    return std::pair{y, choice * 10};
  });
  const Tensor x = floats({1, 2, 3, 4}).reshape({2, 2});
  const std::vector<double> expected[] = {{4, 6}, {-1}, {3, 7}, {-1, -2, -3}, {4, 6}};
  for (const int each : {0, 1, 2, 3, 4, 0, 3, 1, 2}) {
    choice = each;
    const auto [y, number] = fast(x);
    CHECK(y == Elements{expected[each]});
    CHECK(number == each * 10);
  }
  CHECK(fast.explain().eager_calls == 0);

  int parts = 9;
  auto head = wick::jit([&](const Tensor& row) { return row.narrow(0, 0, row.size(0) / parts); });
  for (const auto& [size, divisor] : {std::pair{12, 9}, {11, 9}, {11, 12}, {13, 13}, {15, 10}}) {
    parts = divisor;
    CHECK(head(ones({size})).shape() == Shape{size / divisor});
  }
}

TEST_CASE("V4: forward's own C++ runs once for each call, and sees this call's values") {
  std::vector<float> seen;
  float threshold = 0;
  auto fast = wick::jit(
      [&, calls = 0](const Tensor& x) mutable {
        const Tensor y = x - threshold;
        if (y > 0) seen.push_back(y.item<float>());
        return x + 100 + ++calls;
      },
      {.cache_limit = 64});
  std::vector<float> expected;
  for (int call = 1; call <= 24; ++call) {
    threshold = static_cast<float>(call / 9 % 3) + 0.5F;
    const auto x = static_cast<float>(call % 4);
    if (x > threshold) expected.push_back(x - threshold);
    CHECK(fast(floats({x})) == Elements{{x + 100.0 + call}});
  }
  CHECK(seen == expected);
}

int kernel_runs = 0;
constexpr auto counted = wrap<"counted">(
    [](View x, Output y) {
      ++kernel_runs;
      std::ranges::copy(x.span<float>(), y.span<float>().begin());
    },
    [](ShapeRule&, RuleType x) { return x; });

TEST_CASE("V4: a hit computes each tensor once, also where C++ reads one") {
  float scale = 1;
  const auto function = [&](const Tensor& x) {
    const Tensor y = counted(x * scale);
    return y > 0 ? y + 10 : y - 10;
  };
  auto fast = wick::jit(function, {.full_graph = true});
  fast(floats({1}));
  kernel_runs = 0;
  for (const float x : {2.F, 3.F, 4.F}) CHECK(fast(floats({x})) == Elements{{x + 10}});
  CHECK(kernel_runs == 3);
  // The old program's guard holds, and its answer must not be believed.
  scale = -2;
  CHECK(fast(floats({1})) == Elements{{-12}});
  CHECK(fast(floats({-1})) == Elements{{12}});
}

TEST_CASE("V4: past the cache limit the result is still this call's, and effects happen once") {
  int slope = 0;
  int runs = 0;
  auto fast = wick::jit(
      [&](const Tensor& x) {
        ++runs;
        log_note("{}", x);
        return x.repeat({slope});
      },
      {.cache_limit = 2, .warn = [](auto) {}});
  for (slope = 1; slope <= 6; ++slope) {
    CHECK(fast(floats({7})) == Elements{std::vector<double>(static_cast<std::size_t>(slope), 7.0)});
    CHECK(take_log() == "[7.0]\n");
    CHECK(runs == slope);
  }
  CHECK(fast.explain().eager_calls == 4);
}

TEST_CASE("V4: a Tracked value needs no path for each value, and a pure jit does not run forward on a hit") {
  Tracked<Tensor> total{zeros({1})};
  auto summing = wick::jit([&](const Tensor& x) { return (total = total.get() + x).get(); }, {.full_graph = true});
  for (int call = 1; call <= 20; ++call) CHECK(summing(floats({2})) == Elements{{2.0 * call}});

  int runs = 0;
  auto pure = wick::jit([&](const Tensor& x) { return x * ++runs; }, {.pure = true});
  for (int call = 0; call < 3; ++call) CHECK(pure(floats({5})) == Elements{{5}});
  CHECK(runs == 1);
}

TEST_CASE("D7: a comptime that changes the graph does so on every call, and compiles no more for it") {
  auto fast = wick::jit([](Tensor x) {
    comptime([&](Comptime& /*trace*/) { Comptime::force_static(x, 0); });
    return x + 1;
  });
  for (const int size : {2, 3, 4, 3, 4, 3, 4, 2}) CHECK(fast(ones({size})) == Near{full({size}, 2.0)});
  CHECK(fast.explain().graph_count() == 3);
}

TEST_CASE("V24: a failed check is no failed guard, whatever its message says") {
  for (const bool pure : {false, true}) {
    for (const char* message : {"my jit guard", "jit guard"}) {
      int traces = 0;
      const auto function = [&](const Tensor& x) {
        comptime([&](Comptime& /*trace*/) { ++traces; });
        const Tensor y = x < 100 ? x : x / 2;
        wick::check(y > 0, message);
        return y;
      };
      auto fast = wick::jit(function, {.pure = pure});
      CHECK(fast(floats({1})) == Elements{{1}});
      for (int call = 0; call < 3; ++call) CHECK_ERROR("jit guard: this does not hold", fast(floats({-1})));
      CHECK(traces == 1);
      CHECK(fast(floats({200})) == Elements{{100}});
      CHECK(fast.explain().graph_count() == 2);
    }
  }
}

struct Rectifying {
  WICK_MODULE(Rectifying);

  Tensor forward(const Tensor& x) const { return x > 0 ? x : -x; }
};

struct LongNamed {
  nn::ModuleDict<Rectifying> layers{{std::string(2 * Status::max_message, 'k'), {}}};
  WICK_MODULE(LongNamed, layers);

  Tensor forward(const Tensor& x) const { return layers.begin()->second(x); }
};

TEST_CASE("V24: a failed guard is known as one, however long its message") {
  auto fast = wick::jit(LongNamed{}, {.pure = true});
  for (const float x : {1.F, -2.F, 3.F, -4.F}) CHECK(fast(floats({x})) == Elements{{std::abs(x)}});
  CHECK(fast.explain().compiled_calls == 4);
}

TEST_CASE("V50: a break that is asked for inside allow_in_graph is ignored, and one after it is not") {
  const auto ask = [] { comptime([](Comptime& trace) { trace.graph_break("asked"); }); };
  const auto allowed = allow_in_graph<"allowed">([&](const Tensor& x) {
    ask();
    return x * x;
  });
  const auto function = [&](const Tensor& x) { return (allowed(x) + allowed(floats({1, 1}))).sum(); };
  auto fast = wick::jit(function, {.full_graph = true});
  CHECK(fast(floats({1, 2})).item<int>() == 7);
  CHECK(fast.explain().paths.at(0).graph.value().count("call_module") == 1);
  CHECK(wick::jit(grad(function), {.full_graph = true})(floats({1, 2})) == Elements{{2, 4}});
  CHECK(Instance{compile(function, spec<float, 2>)}.run(floats({2, 3})).item<int>() == 15);
  const auto afterwards = [&](const Tensor& x) {
    const Tensor y = allowed(x);
    ask();
    return y;
  };
  CHECK_ERROR("asked", wick::jit(afterwards, {.full_graph = true})(floats({1})));
}

}  // namespace
