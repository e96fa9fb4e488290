#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// Each step appends a digit to its value, so the result spells the order.
struct Digits {
  State seen{1};
  WICK_MODULE(Digits, seen, hook(four), pre_hook(one), hook(watch), pre_hook(peek), pre_hook(two), hook(five));

  static constexpr Tensor one(const Tensor& x) { return x * 10 + 1; }
  constexpr void peek(const Tensor& x) { seen = x; }
  constexpr Tensor two(const Tensor& x) const { return x * 10 + 2; }
  constexpr Tensor forward(const Tensor& x) const { return x * 10 + 3; }
  constexpr Tensor four(const Tensor& y) const { return y * 10 + 4; }
  constexpr void watch(const Tensor& x, const Tensor& y) { seen = seen + x + y; }
  constexpr Tensor five(const Tensor& y) const { return y * 10 + 5; }
};

struct MoreDigits : Digits {
  WICK_MODULE(MoreDigits, hook(six), base(Digits), ignore(one));
  constexpr Tensor six(const Tensor& y) const { return y * 10 + 6; }
};

struct Caller {
  Digits child;
  WICK_MODULE(Caller, child);
  constexpr Tensor forward(const Tensor& x) {
    const Tensor hooked = child(x);
    return cat({hooked, child.seen, child.forward(x)});
  }
};

struct Scaled {
  WICK_MODULE(Scaled, pre_hook(halve), hook(swap));
  using Pair = std::tuple<Tensor, Tensor>;
  constexpr std::tuple<Tensor, double> halve(const Tensor& x, double k) const { return {x + 1, k / 2}; }
  constexpr Pair forward(const Tensor& x, double k) const { return {x * k, x}; }
  constexpr Pair swap(const Pair& y) const { return {std::get<1>(y), std::get<0>(y)}; }
};

TEST_CASE("S12: pre-hooks, forward and hooks run in declaration order, the root's included") {
  static_assert(members_of<Digits>.pre_hooks == std::array<std::string_view, 3>{"one", "peek", "two"});
  static_assert(members_of<MoreDigits>.hooks == std::array<std::string_view, 4>{"four", "watch", "five", "six"});
  in_every_way(Digits{}, [](auto& run) { CHECK(run(zeros({1})).template item<int>() == 12345); }, spec<float, 1>);
  in_every_way(MoreDigits{}, [](auto& run) { CHECK(run(zeros({1})).template item<int>() == 23456); }, spec<float, 1>);
}

TEST_CASE("S12: a void hook only observes, and forward called directly skips hooks") {
  in_every_way(
      Caller{}, [](auto& run) { CHECK(run(zeros({1})) == Elements{{12345, 1 + 12 + 1234, 3}}); }, spec<float, 1>);
  check_tracers_agree<Caller, spec<float, 1>>();
}

TEST_CASE("S12: hooks replace several arguments or results, and see them in forward's types") {
  in_every_way(
      Scaled{},
      [](auto& run) {
        const auto [plain, scaled] = run.template run<Scaled::Pair>(floats({1}), 3.0);
        CHECK(plain == Elements{{2}});
        CHECK(scaled == Elements{{3}});
      },
      spec<float, 1>, 3.0);
  CHECK(std::get<1>(Scaled{}(floats({1}), 3)) == Elements{{3}});
}

struct Count {
  WICK_MODULE(Count, hook(halve), hook(watch), hook(quadruple));
  static double halve(std::int64_t count) { return static_cast<double>(count) / 2; }
  static void watch(double half) { CHECK(half == 1.5); }
  static double quadruple(double half) { return half * 4; }
  static std::int64_t forward(const Tensor& x) { return x.size(0).value(); }
};

struct Reshaped {
  using Pair = std::tuple<Tensor, Tensor>;
  WICK_MODULE(Reshaped, pre_hook(spread), pre_hook(gather), hook(split), hook(join), hook(label));
  static constexpr Pair spread(const Tensor& x) { return {x, x + 1}; }
  static constexpr Tensor gather(const Tensor& a, const Tensor& b) { return a * b; }
  static constexpr Pair split(const Tensor& y) { return {y, y * 2}; }
  static constexpr Tensor join(const Pair& both) { return std::get<0>(both) + std::get<1>(both); }
  static constexpr std::array<Tensor, 2> label(const Tensor& x, const Tensor& y) { return {x, y}; }
  constexpr Tensor forward(const Tensor& x) const { return x; }
};

TEST_CASE("V48: a hook may give another type, which the next hook and then the caller get") {
  static_assert(std::is_same_v<decltype(Count{}(Tensor{})), double>);
  CHECK(Count{}(ones({3})) == 6);
  const auto check = [](const std::array<Tensor, 2>& result) {
    CHECK(result[0] == Elements{{2, 6}});
    CHECK(result[1] == Elements{{6, 18}});
  };
  const Tensor x = floats({1, 2});
  in_every_way(Reshaped{}, [&](auto& run) { check(run.template run<std::array<Tensor, 2>>(x)); }, x);
  check(jit(Reshaped{})(x));
  check_tracers_agree<Reshaped, spec<float, 2>>();
}

}  // namespace
