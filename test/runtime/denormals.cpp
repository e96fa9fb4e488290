// Denormals: kept wherever they could matter, and flushed in a recurrence that decays.
#include <cmath>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

#if defined(__SSE2__) || defined(__aarch64__)
using Formula = Tensor (*)(const Tensor&);

/// Gives a function of a state that holds the input.
struct Remembering {
  Formula formula;
  State last;
  WICK_MODULE(Remembering, formula, last);

  Tensor forward(const Tensor& x) {
    last = last * 0.5 + x;
    return formula(last);
  }
};

/// Each input goes through three states before the logarithm sees it.
struct Delaying {
  State first{1};
  State second{1};
  State third{1};
  WICK_MODULE(Delaying, first, second, third);

  Tensor forward(const Tensor& x) {
    const Tensor y = log(third);
    third = second * 0.5;
    second = first * 0.5;
    first = x * 0.5;
    return y;
  }
};

/// One state decays towards a result, and the other towards a logarithm.
struct TwoDecays {
  Attribute<double> pole{0.75};
  State heard{1};
  State measured{1};
  WICK_MODULE(TwoDecays, pole, heard, measured);

  Tensor forward(const Tensor& x) {
    heard = heard * pole + x;
    measured = measured * 0.75 + x;
    return cat({tanh(heard) / 2, log(measured), log(sigmoid(heard))});
  }
};

struct SilentLstm {
  nn::LSTMCell cell{1, 4, {.bias = false}};
  State h{1, 4};
  State c{1, 4};
  WICK_MODULE(SilentLstm, cell, h, c);

  Tensor forward(const Tensor& x) {
    const auto [next_h, next_c] = cell(x, {h, c});
    h = next_h;
    c = next_c;
    return next_c;
  }
};

bool is_relatively_near(double got, double wanted) { return std::abs(got - wanted) <= 1e-3 * std::abs(wanted); }

TEST_CASE("V7: a program without a recurrence keeps every denormal") {
  const auto entropy = [](const Tensor& x) {
    const Tensor p = softmax(x, -1);
    return -(p * log(p + 1e-45)).sum();
  };
  const auto logarithms = [](const Tensor& x) { return log(softmax(x, -1)); };
  const auto product = [](const Tensor& x, const Tensor& y) { return x * y; };
  for (const bool optimize : {false, true}) {
    const CompileOptions options{.optimize = optimize};
    CHECK(Instance{compile(entropy, spec<float, 2>, options)}.run(floats({0, -200})) == Elements{{0}, Shape{}});
    CHECK(Instance{compile(logarithms, spec<float, 2>, options)}.run(floats({0, -90})) == Elements{{0, -90}});
    Instance times{compile(product, spec<float, 2>, spec<float, 2>, options)};
    CHECK(values_of(times.run(floats({0x1p-140F, 0x1p-100F}), floats({0x1p127F, 0x1p-40F}))) ==
          std::vector{0x1p-13, 0x1p-140});
  }
}

TEST_CASE("V7: a recurrence keeps the denormals that an operator would magnify") {
  constexpr double tiny = 0x1p-132;
  const std::pair<Formula, double> cases[] = {
      {[](const Tensor& x) { return log(tanh(x) + x); }, std::log(2 * tiny)},
      {[](const Tensor& x) { return sqrt(relu(x)); }, 0x1p-66},
      {[](const Tensor& x) { return rsqrt(x); }, 0x1p66},
      {[](const Tensor& x) { return pow(x, 0.25); }, 0x1p-33},
      {[](const Tensor& x) { return x / (x + x); }, 0.5},
      {[](const Tensor& x) { return (x + x) / 0x1p-120; }, 0x1p-11},
      {[](const Tensor& x) { return (x + x) * 0x1p120; }, 0x1p-11},
      {[](const Tensor& x) { return sign(x.flatten().narrow(0, 0, 1)); }, 1},
      {[](const Tensor& x) { return (x > 0).to(DType::f32); }, 1},
      {[](const Tensor& x) { return x.to(DType::boolean).to(DType::f32); }, 1},
      {[](const Tensor& x) { return log(x.to(DType::f64)); }, std::log(tiny)},
      {[](const Tensor& x) { return log(exp(x - 90)); }, -90},
      {[](const Tensor& x) { return log(cond(x.sum() < 1, [&] { return x + x; }, [&] { return x; })); },
       std::log(2 * tiny)}};
  // The longer one is fused into chains.
  for (const std::int64_t length : {2, 4096}) {
    const Tensor x = full({length}, tiny);
    for (const auto& [formula, wanted] : cases) {
      Instance model{compile(Remembering{formula, State{length}}, x, CompileOptions{.optimize = length > 2})};
      const double got = values_of(model.run(x)).back();
      INFO(disassemble(model.program()), " gives ", got);
      CHECK(is_relatively_near(got, wanted));
    }
  }
}

TEST_CASE("V7: what must be exact is traced back through states") {
  in_every_way(
      Delaying{},
      [](auto& run) {
        for (int call = 0; call < 3; ++call) run(floats({0x1p-130F}));
        CHECK(run(floats({0})) == Elements{{-133 * std::log(2.0)}});
      },
      spec<float, 1>);
}

TEST_CASE("V7, T19: one program flushes a harmless decay and keeps another, unless flush_denormals is set") {
  const auto decayed = [](Instance model) {
    model.run(floats({0x1p-124F}));
    for (int call = 1; call < 10; ++call) model.run(floats({0}));
    return values_of(model.run(floats({0})));
  };
  for (const bool optimize : {false, true}) {
    const Program program = compile(TwoDecays{}, spec<float, 1>, CompileOptions{.optimize = optimize});
    const std::vector<double> usual = decayed(Instance{program});
    CHECK(usual[0] == 0);
    CHECK(is_relatively_near(usual[1], std::log(0x1p-124 * std::pow(0.75, 10))));
    CHECK(is_relatively_near(usual[2], std::log(0.5)));
    const Instance flushing{program, {.flush_denormals = true}};
    CHECK(decayed(flushing.clone())[1] == -HUGE_VAL);
  }
}

TEST_CASE("T19: a layer's state and a loop's end at zero by default") {
  SilentLstm net;
  net.cell.weight_ih = full({16, 1}, 0x1p-120);
  net.cell.weight_hh = full({16, 4}, 0.125);
  const auto fade = [](const Tensor& x) {
    return std::get<0>(scan([](Tensor level, Tensor) { return std::tuple{level * 0.75, level}; }, x, zeros({12})));
  };
  for (const bool optimize : {false, true}) {
    Instance model{compile(net, spec<float, 1, 1>, CompileOptions{.optimize = optimize})};
    CHECK(values_of(model.run(ones({1, 1})))[0] > 0);
    for (int call = 0; call < 20; ++call) model.run(zeros({1, 1}));
    CHECK(values_of(model.run(zeros({1, 1}))) == std::vector<double>(4));
    Instance loop{compile(fade, spec<float, 1>, CompileOptions{.optimize = optimize})};
    CHECK(values_of(loop.run(floats({0x1p-124F})))[0] == 0);
  }
}
#endif

}  // namespace
