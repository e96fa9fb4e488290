// What `forward` does beside computing, under `jit`: outside values, trace-time code, printing and checks.
#include <regex>

#include "support/checks.hpp"
#include "support/logging.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct ScalingBase {
  double scale = 2;
  WICK_MODULE(ScalingBase, scale);

  Tensor forward(const Tensor& x) const { return x * scale; }
};

struct Indirect : ScalingBase {
  std::optional<double> shift = 1;
  WICK_MODULE(Indirect, base(ScalingBase), shift);

  Tensor shifted(const Tensor& x) const { return has_attr(*this, "shift") ? x + get_attr(*this, "shift", 0.0) : -x; }
  Tensor forward(const Tensor& x) const {
    const auto through = [this](auto method, const Tensor& y) { return (this->*method)(y); };
    return through(&Indirect::shifted, ScalingBase::forward(x)) * (this->*(&ScalingBase::scale));
  }
};

TEST_CASE("D5: base-class calls, lambdas, member pointers and get_attr trace through into one graph") {
  Indirect module;
  auto fast = wick::jit(module, {.full_graph = true});
  CHECK(fast(floats({1, 2})) == Elements{{6, 10}});
  module.shift.reset();
  CHECK(fast(floats({1, 2})) == Elements{{-4, -8}});
  CHECK(fast.explain().graph_count() == 2);
}

TEST_CASE("D5: a Tracked value is guarded when read and written again on every call") {
  Tracked<double> gain{2};
  Tracked<int> calls;
  Tracked<std::string> last;
  Tracked<Tensor> total{zeros({})};
  auto fast = wick::jit(
      [&](const Tensor& x) {
        ++calls;
        last = "ran";
        total += x.sum();
        return x * gain.get();
      },
      {.full_graph = true, .check = true});
  for (const double each : {2.0, 2.0, 3.0, 2.0}) {
    gain = each;
    last = "";
    CHECK(fast(floats({1, 2})) == Elements{{each, 2 * each}});
    CHECK(last.get() == "ran");
  }
  CHECK(calls == 4);
  CHECK(total.get() == Elements{{12}, Shape{}});
  REQUIRE(fast.explain().graph_count() == 2);
  CHECK_CONTAINS(fast.explain().paths[1].cause, "a Tracked value is 2.0 (effects.cpp:");
}

TEST_CASE("D5: a Tracked value reads its own writes") {
  Tracked<int> scratch;
  Tracked<int> count{10};
  Tracked<Tensor> kept;
  auto fast = wick::jit([&](const Tensor& x) {
    scratch = 5;
    scratch -= 1;
    kept = x * scratch.get();
    ++count;
    return kept.get() + count.get();
  });
  for (const int start : {7, 8}) {
    scratch = start;
    count = 10;
    CHECK(fast(floats({1}) * start) == Elements{{4.0 * start + 11}});
    CHECK(kept.get() == Elements{{4.0 * start}});
  }
  CHECK(fast(floats({0})) == Elements{{12}});
  CHECK((scratch == 4 && count == 12));
  CHECK(fast.explain().graph_count() == 2);
  CHECK_ERROR("only wick::jit can write a Tracked", trace([&](const Tensor&) { ++count; }, spec<float>));
}

struct SharingWithHost {
  Callback<Tensor(Tensor)> outside;
  Tracked<int> level;
  bool writes_first = false;
  WICK_MODULE(SharingWithHost, outside, ignore(level), writes_first);

  Tensor forward(const Tensor& x) {
    if (!writes_first) {
      const Tensor y = outside(x);
      return y + level.get();
    }
    level = 5;
    return outside(x);
  }
};

TEST_CASE("D5: a Tracked value that a host call may share gives the eager result") {
  SharingWithHost module;
  module.outside = [level = module.level](const Tensor& x) mutable { return x * (++level).get(); };
  auto fast = wick::jit(module);
  CHECK(fast(floats({1})) == Elements{{2}});
  CHECK(fast(floats({1})) == Elements{{4}});
  module.writes_first = true;
  CHECK(fast(floats({1})) == Elements{{6}});
  CHECK(module.level == 6);
}

TEST_CASE("D8: under jit each effect happens once a call, whichever guards fail") {
  const auto make = [](Tracked<int> steps, Tracked<Tensor> last) {
    return [=](Tensor x) mutable {
      log_note("start {} of {}", x, x.size(0));
      for (; x.sum() > 2.0; x = x / 2) {
        ++steps;
        log_warning("halving {}", x.amax());
      }
      last = x;
      wick::check(x.sum() > -6.0, "the sum is not too low");
      if (x.sum() < -1.0) throw std::range_error{"low"};
      log_note("end");
      return x;
    };
  };
  const auto history = [](auto& function, const Tracked<int>& steps, const Tracked<Tensor>& last) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      try {
        log_note(function(round(4 * random_tensor({2 + seed % 3}, seed))));
      } catch (const std::exception& error) {
        log_note("{}", error.what());
      }
      log_note("{} {}", steps.get(), last.get());
    }
    return take_log();
  };
  const Tracked<int> steps[2];
  const Tracked<Tensor> last[2];
  auto eager = make(steps[0], last[0]);
  auto fast = wick::jit(make(steps[1], last[1]), {.cache_limit = 32});
  const std::string expected = history(eager, steps[0], last[0]);
  for (const char* part : {"halving", "\nlow\n", "not too low", "end"}) CHECK(expected.find(part) != std::string::npos);
  CHECK(history(fast, steps[1], last[1]) == expected);
  CHECK(fast.explain().compiled_calls > fast.explain().graph_count());
  CHECK(fast.explain().break_count() == 0);
}

struct LoggingAroundHost {
  Callback<Tensor(Tensor)> outside{[](const Tensor& x) {
    log_note("host");
    return x;
  }};
  WICK_MODULE(LoggingAroundHost, outside);

  Tensor forward(const Tensor& x) const {
    log_note("before");
    const Tensor y = outside(x);
    log_note("after {}", y);
    return y;
  }
};

TEST_CASE("D8: lines keep their order around a host call") {
  const auto twice = [](auto& run) {
    run(floats({1}));
    run(floats({2}));
    CHECK(take_log() == "before\nhost\nafter [1.0]\nbefore\nhost\nafter [2.0]\n");
  };
  in_every_way(LoggingAroundHost{}, twice, spec<float, 1>);
  auto fast = wick::jit(LoggingAroundHost{});
  twice(fast);
  CHECK(fast.explain().compiled_calls == 2);
}

TEST_CASE("D8: under jit print is no break, a deferred text is one, and a sink's exception passes") {
  auto fast = wick::jit([](const Tensor& x) { print("{}", x); }, {.full_graph = true});
  for (int call = 0; call < 2; ++call) CHECK(printed_by([&] { fast(floats({1})); }) == "[1.0]\n");
  auto length = wick::jit([](const Tensor& x) { return x + format("{}", x).str().size(); });
  CHECK(length(floats({10})) == Elements{{16}});
  CHECK(length.explain().break_count() == 1);
  static constexpr auto broken = log_sink<"broken">([](std::string_view) { throw std::range_error{"full"}; });
  auto failing = wick::jit([](const Tensor& x) {
    log_note("once");
    broken(x);
  });
  CHECK_THROWS_AS(failing(floats({1})), std::range_error);
  CHECK(take_log() == "once\n");
}

TEST_CASE("D6: under jit a check is part of the graph, and fails only the calls that break it") {
  auto fast = wick::jit([](const Tensor& x) { wick::check(x > 0, "x is positive"); }, {.full_graph = true});
  fast(floats({1}));
  CHECK_ERROR("x is positive: this does not hold (effects.cpp:", fast(floats({-1})));
  fast(floats({2}));
  CHECK(fast.explain().graph_count() == 1);
  CHECK(fast.explain().compiled_calls == 2);
}

struct Inspected {
  std::function<void(Comptime&, Tensor&)> look;
  WICK_MODULE(Inspected, ignore(look));

  Tensor forward(const Tensor& x) const {
    Tensor y = relu(x);
    comptime([&](Comptime& trace) { look(trace, y); });
    return y + 1;
  }
};

struct AroundInspected {
  Inspected inner;
  int depth = 3;
  WICK_MODULE(AroundInspected, inner, depth);

  Tensor forward(const Tensor& x) const { return inner(x); }
};

TEST_CASE("D7: comptime runs once for each compilation, and never eagerly or on replay") {
  int runs = 0;
  const AroundInspected module{{[&](Comptime&, Tensor&) { ++runs; }}};
  module(ones({2}));
  CHECK(runs == 0);
  auto fast = wick::jit(module);
  for (int call = 0; call < 3; ++call) fast(ones({2}));
  CHECK(runs == 1);
  fast(ones({2, 2}));
  CHECK(runs == 2);
  Instance{compile(module, spec<float, 2>)}.run(ones({2}));
  CHECK(runs == 3);
}

TEST_CASE("D7: the context prints the graph so far, the guards, the module stack and a value") {
  std::string printed;
  Tensor seen;
  const AroundInspected module{{[&](Comptime& trace, Tensor& y) {
    seen = trace.value(y);
    printed = printed_by([&] {
      trace.print_graph();
      trace.print_guards();
      trace.print_module_stack();
      trace.print(y);
      trace.print(y.size(0));
      trace.print(0.5);
    });
  }}};
  wick::jit(module, {.full_graph = true})(floats({-1, 2}));
  CHECK(seen == Elements{{0, 2}});
  CHECK_CONTAINS(printed, "= relu(%input)");
  CHECK(printed.find("add") == std::string::npos);
  CHECK(printed.find("return") == std::string::npos);
  CHECK_CONTAINS(printed, "\ninput 0 is f32[2]\ndepth is 3\n");
  CHECK_CONTAINS(printed, "AroundInspected.forward\ninner: ");
  CHECK(printed.ends_with("Inspected.forward\nf32[2]\n2\n0.5\n"));
  CHECK_ERROR("only wick::jit knows values", trace(module, spec<float, 2>));
}

TEST_CASE("D7: the context asserts and forces a static size") {
  AroundInspected module{{[](Comptime& trace, Tensor& y) { trace.assert_static(y.size(0)); }}};
  auto asserting = wick::jit(module);
  CHECK(asserting(ones({2})) == Elements{{2, 2}});
  CHECK_ERROR("inner: assert_static: s0 is dynamic (effects.cpp:", asserting(ones({3})));

  module.inner.look = [](Comptime& trace, Tensor& y) {
    Comptime::force_static(y, -1);
    trace.assert_static(y);
  };
  auto forcing = wick::jit(module, {.full_graph = true, .check = true});
  for (const int size : {2, 3, 4, 3, 4}) CHECK(forcing(ones({size})) == Near{full({size}, 2.0)});
  CHECK(forcing.explain().graph_count() == 3);
}

TEST_CASE("D7: the context forces a break") {
  const AroundInspected module{{[](Comptime& trace, Tensor&) { trace.graph_break("not yet"); }}};
  auto fast = wick::jit(module);
  CHECK(fast(floats({-1, 1})) == Elements{{1, 2}});
  CHECK(fast.explain().eager_calls == 1);
  CHECK_CONTAINS(fast.explain().text(), "inner: comptime: not yet (effects.cpp:");
  CHECK_ERROR("not yet", wick::jit(module, {.full_graph = true})(ones({2})));
}

TEST_CASE("D9: host work on constant arguments folds, and a new argument compiles again") {
  int searches = 0;
  const auto function = [&](const Tensor& x, const std::string& name) {
    ++searches;
    std::smatch match;
    const int factor = std::regex_search(name, match, std::regex{"x([0-9]+)$"}) ? std::stoi(match[1]) : 1;
    return x * (factor * iinfo(DType::u8).bits);
  };
  auto fast = wick::jit(function, {.full_graph = true, .pure = true});
  for (int call = 0; call < 2; ++call) {
    CHECK(fast(floats({1}), std::string{"up_x4"}) == Elements{{32}});
    CHECK(fast(floats({1}), std::string{"same"}) == Elements{{8}});
  }
  CHECK(searches == 2);
  CHECK(fast.explain().paths.at(0).graph == trace([](const Tensor& x) { return x * 32; }, spec<float, 1>));
}

}  // namespace
