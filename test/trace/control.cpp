#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

constexpr auto one = spec<float, 1>;
constexpr auto some = spec<float, dim("n", 8)>;

/// The number of steps that the Collatz sequence takes from `start`, which is a loop around a branch.
struct Collatz {
  State odd_steps{spec<std::int64_t>};
  WICK_MODULE(Collatz, odd_steps);

  constexpr std::pair<Tensor, Tensor> forward(const Tensor& start) {
    const auto step = [&](const std::pair<Tensor, Tensor>& now) {
      const Tensor& n = now.first;
      const auto odd = [&] {
        odd_steps += 1;
        return n * 3 + 1;
      };
      return std::pair{cond(remainder(n, 2) == 0, [&] { return n / 2; }, odd), now.second + 1};
    };
    const Tensor steps =
        while_loop([](const auto& now) { return now.first > 1; }, step, std::pair{start, zeros({})}).second;
    return {steps, odd_steps};
  }
};

TEST_CASE("S19: control flow nests, takes its trip count from data, runs zero times and assigns state") {
  in_every_way(
      Collatz{},
      [](auto& run) {
        for (const auto& [start, steps, odd] : {std::tuple{6.F, 8., 2.}, {1.F, 0., 2.}, {27.F, 111., 43.}}) {
          const auto result = run.template run<std::pair<Tensor, Tensor>>(floats({start}));
          CHECK(result.first == Elements{{steps}, Shape{}});
          CHECK(result.second == Elements{{odd}, Shape{}, DType::i64});
        }
      },
      one);
  check_tracers_agree<Collatz, one>();
  static_assert(static_trace<Collatz, one>.count("loop") == 1 && static_trace<Collatz, one>.count("cond") == 1);
}

struct Totals {
  BOOST_HANA_DEFINE_STRUCT(Totals, (Tensor, sum), (std::vector<Tensor>, last_two), (std::optional<Tensor>, unused));
};

struct RunningSums {
  State rows{1};
  WICK_MODULE(RunningSums, rows);

  constexpr std::tuple<Tensor, Tensor, Tensor, Tensor> forward(const Tensor& xs) {
    const Tensor offset = xs.sum();
    const auto step = [&](const Totals& totals, const Tensor& x) {
      rows += 1;
      return std::pair{Totals{totals.sum + x, {totals.last_two[1], x}, {}}, std::pair{totals.sum + x + offset, xs * x}};
    };
    const auto [last, outputs] = scan(step, Totals{zeros({}), {zeros({}), zeros({})}, {}}, xs);
    return {last.last_two[0], outputs.first, outputs.second, rows};
  }
};

TEST_CASE("S19: scan captures outer values, carries any nesting, and runs any length without unrolling") {
  in_every_way(
      RunningSums{},
      [](auto& run) {
        using Results = std::tuple<Tensor, Tensor, Tensor, Tensor>;
        const auto [before_last, sums, products, rows] = run.template run<Results>(floats({1, 2, 3}));
        CHECK(before_last == Elements{{2}, Shape{}});
        CHECK(sums == Elements{{7, 9, 12}});
        CHECK(products == Elements{{1, 2, 3, 2, 4, 6, 3, 6, 9}, Shape{3, 3}});
        CHECK(rows == Elements{{3}});
        const auto none = run.template run<Results>(zeros({0}));
        CHECK(std::get<0>(none) == Elements{{0}, Shape{}});
        CHECK(std::get<2>(none).shape() == Shape{0, 0});
        CHECK(std::get<3>(none) == Elements{{3}});
        CHECK(std::get<1>(run.template run<Results>(floats({5}))) == Elements{{10}});
      },
      some);
  check_tracers_agree<RunningSums, some>();
  CHECK(trace(RunningSums{}, spec<float, 2>).nodes().size() == trace(RunningSums{}, spec<float, 1000>).nodes().size());
}

struct Lookup {
  WICK_MODULE(Lookup);
  constexpr Tensor forward(const Tensor& index) const {
    const Tensor table = arange(3, DType::f32).reshape({3, 1});
    return cond(index < 3, [&] { return embedding(table, index); }, [&] { return full({1, 1}, -1.0); });
  }
};

TEST_CASE("S19: only the branch that is taken runs") {
  in_every_way(
      Lookup{},
      [](auto& run) {
        CHECK(run(tensor<std::int64_t>({2})) == Elements{{2}, {1, 1}});
        CHECK(run(tensor<std::int64_t>({99})) == Elements{{-1}, {1, 1}});
        CHECK_ERROR("out of range", run(tensor<std::int64_t>({-1})));
      },
      spec<std::int64_t, 1>);
  check_tracers_agree<Lookup, spec<std::int64_t, 1>>();
}

struct FromConstants {
  State calls{};
  WICK_MODULE(FromConstants, calls);
  constexpr Tensor forward(const Tensor& limit) {
    const auto twice = [&](const Tensor& z) {
      calls += 1;
      return z * 2;
    };
    const Tensor power = while_loop([&](const Tensor& z) { return z < limit; }, twice, ones({1}));
    return power + calls;
  }
};

TEST_CASE("S19: a loop can start from constants, in both tracers") {
  in_every_way(FromConstants{}, [](auto& run) { CHECK(run(floats({100})) == Elements{{135}}); }, one);
  check_tracers_agree<FromConstants, one>();
}

template <int Mistake>
struct Wrong {
  WICK_MODULE(Wrong);
  constexpr Tensor forward(const Tensor& x) const {
    Tensor inner;
    const auto same = [&] { return x; };
    const auto always = [](const Tensor& z) { return z.sum() > 0; };
    if (Mistake == 0) return cond(x > 0, same, [&] { return cat({x, x}); });
    if (Mistake == 1) return cond(x > 0, same, [&] { return x.to(DType::i64); });
    if (Mistake == 2) return while_loop(always, [](const Tensor& z) { return cat({z, z}); }, x);
    if (Mistake == 3) return cond(cat({x, x}) > 0, same, same);
    cond(x > 0, [&] { inner = x * 2; }, [] {});
    return inner + 1;
  }
};

template <int Mistake>
void check_mistake(const char* cause) {
  CHECK_ERROR(cause, trace(Wrong<Mistake>{}, one));
  CHECK(static_error<Wrong<Mistake>, one>() == error_of([] { return trace(Wrong<Mistake>{}, one); }));
}

TEST_CASE("S19: branches that disagree, a carried value that changes, and a value that escapes are errors") {
  check_mistake<0>("cond: the branches' results differ: f32[1] against f32[2] (control.cpp:");
  check_mistake<1>("the branches' results differ: f32[1] against i64[1]");
  check_mistake<2>("while_loop: a carried value keeps its type: f32[2] against f32[1]");
  check_mistake<3>("the condition must have one element");
  check_mistake<4>("a value escapes the branch or loop that made it");
  CHECK_ERROR("a carried value keeps its type", Wrong<2>{}(floats({1})));
}

TEST_CASE("control flow does not allocate, whatever the sizes") {
  Instance model{compile(RunningSums{}, some)};
  const float xs[8]{1, 2, 3};
  for (const int length : {8, 0, 3, 1}) {
    Status status;
    CHECK(count_allocations([&] { return status = model.invoke({View{xs, {length}}}); }) == 0);
    CHECK(status);
  }
}

}  // namespace
