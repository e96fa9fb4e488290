// Gradients through `cond` and `scan`, against central differences in f64.
#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {
using namespace wick;
using namespace wick::test;

/// A function of a sequence [n, 2] that may use a state. `forward` gives its derivative of the given order.
struct FlowCase {
  using Loss = Tensor (*)(FlowCase&, const Tensor&);

  Loss loss = nullptr;
  int order = 0;
  State memory{spec<double, 2>, 0.5};
  State ticks{spec<std::int64_t>};
  WICK_MODULE(FlowCase, loss, order, memory, ticks, host(noise));

  Tensor noise(const Tensor& x) const { return x * 0 + ticks.item<double>() + 1; }

  Tensor forward(const Tensor& x) { return derivative(order, x); }

  /// Each gradient is reduced to one number before the next is taken.
  Tensor derivative(int level, const Tensor& x) {
    if (level == 0) return loss(*this, x);
    return grad([&](const Tensor& y) { return sin(derivative(level - 1, y)).sum(); })(x);
  }
};

Tensor central_differences(const FlowCase& module, const Tensor& x) {
  constexpr double step = 1e-6;
  std::vector<double> point{x.span<double>().begin(), x.span<double>().end()};
  std::vector<double> slopes;
  for (double& element : point) {
    const auto at = [&, original = element](double shift) {
      element = original + shift;
      const Tensor moved = tensor(point, x.shape());
      element = original;
      return sin(FlowCase{module}(moved)).sum().item<double>();
    };
    const double above = at(step);
    slopes.push_back((above - at(-step)) / (2 * step));
  }
  return tensor(slopes, x.shape());
}

/// To first and second order, eagerly and compiled, for sequences of several lengths and with sums of both signs.
void check_flow(FlowCase::Loss loss) {
  for (const int order : {1, 2}) {
    const FlowCase below{loss, order - 1};
    const auto check = [&](auto& run) {
      for (const int length : {0, 1, 3}) {
        for (const double sign : {1.0, -1.0}) {
          INFO("order ", order, ", length ", length, ", sign ", sign);
          const Tensor x = (random_tensor({length, 2}).to(DType::f64) * 0.3 + 0.4) * sign;
          run.reset();
          const Tensor actual = run(x);
          REQUIRE(actual.shape() == x.shape());
          CHECK(allclose(actual, central_differences(below, x), 1e-6, 1e-7));
        }
      }
    };
    in_every_way(FlowCase{loss, order}, check, spec<double, dim("n", 4), 2>);
  }
}

Tensor recur(const Tensor& xs, const Tensor& gain) {
  const auto step = [&](const Tensor& h, const Tensor& x) { return std::pair{tanh(h * gain + x), h * x}; };
  const auto [last, ys] = scan(step, cos(gain), xs);
  return last.sum() + (ys * ys).sum();
}

TEST_CASE("D11: through cond") {
  check_flow([](FlowCase&, const Tensor& x) {
    const Tensor y = exp(x);
    const auto [a, b] =
        cond(x.sum() > 0, [&] { return std::pair{x * y, y}; }, [&] { return std::pair{sin(x), ones_like(x)}; });
    return (a * b).sum();
  });
}

TEST_CASE("D11: the branch that is not taken adds no NaN") {
  const auto root = grad([](const Tensor& x) { return cond(x > 0, [&] { return sqrt(x); }, [&] { return x * 3; }); });
  Instance model{compile(root, spec<float, 1>)};
  CHECK(model.run(floats({-4})) == Elements{{3}});
  CHECK(model.run(floats({4})) == Elements{{0.25}});
}

TEST_CASE("D11: through scan, for what is carried, scanned and captured") {
  check_flow([](FlowCase&, const Tensor& x) { return recur(x, x.sum(0)); });
  // The input reaches `c` only in the third step, and the count has no gradient.
  check_flow([](FlowCase& self, const Tensor& xs) {
    using Carried = std::array<Tensor, 4>;
    const auto step = [](const Carried& now, const Tensor& x) {
      return std::pair{Carried{x, now[0] * now[3], now[1] * now[1], now[3] + 1}, std::tuple{}};
    };
    return scan(step, Carried{self.memory, self.memory, self.memory, self.ticks}, xs).first[2].sum();
  });
}

TEST_CASE("D11: through control flow inside control flow") {
  check_flow([](FlowCase&, const Tensor& x) {
    return cond(x.sum() > 0, [&] { return recur(x, x.sum(0)) * x.sum(); }, [&] { return (x * x).sum(); });
  });
  check_flow([](FlowCase& self, const Tensor& xs) {
    const auto step = [&](const Tensor& h, const Tensor& x) {
      const Tensor next = cond(x.sum() > 0, [&] { return h * recur(xs, x); }, [&] { return sin(h + x); });
      return std::pair{tanh(next), next};
    };
    return scan(step, Tensor{self.memory}, xs).second.sum();
  });
}

TEST_CASE("D11: through a state that a branch or a step assigns") {
  check_flow([](FlowCase& self, const Tensor& xs) {
    self.memory = self.memory + xs.sum(0);
    const auto step = [&](std::tuple<> none, const Tensor& x) {
      self.ticks += 1;
      cond(self.ticks != 2, [&] { self.memory = tanh(self.memory * x + self.ticks); }, [] {});
      return std::pair{none, self.memory * x};
    };
    const Tensor ys = scan(step, std::tuple{}, xs).second;
    return ys.sum() + self.memory.sum();
  });
}

TEST_CASE("D11: through a state that is assigned a value of dynamic size") {
  const FlowCase module{[](FlowCase& self, const Tensor& x) {
    self.memory = x * x;
    return self.memory.sum();
  }};
  const Graph graph = grad(trace(module, spec<double, dim("n", 4)>));
  CHECK(Instance{compile(module, graph)}.run(tensor({1.0, 3.0})) == Elements{{2, 6}, DType::f64});
}

struct FlowDropout {
  nn::Dropout dropout{0.5};
  WICK_MODULE(FlowDropout, dropout);

  /// For an input of ones, the gradient is the output.
  std::pair<Tensor, Tensor> forward(const Tensor& xs) {
    const auto step = [&](std::tuple<> none, const Tensor& x) { return std::pair{none, dropout(x)}; };
    const auto [value, gradient] = value_and_grad([&](const Tensor& x) {
      const Tensor ys = scan(step, std::tuple{}, x).second;
      return std::pair{ys.sum(), ys};
    })(xs);
    return {value.second, gradient};
  }
};

TEST_CASE("D11: the way back through a scan sees each step's own random draw") {
  FlowDropout module;
  train(module);
  const auto check = [](auto& run) {
    const auto [ys, gradient] = run.template run<std::pair<Tensor, Tensor>>(ones({2, 32}));
    CHECK(gradient == Near{ys});
    CHECK(!allclose(ys.select(0, 0), ys.select(0, 1)));
  };
  in_every_way(module, check, spec<float, 2, 32>);
}

TEST_CASE("D11: past calls and loops that no gradient reaches, whose results the way back reads") {
  check_flow([](FlowCase& self, const Tensor& xs) {
    const auto step = [&](const Tensor& h, const Tensor& x) {
      self.ticks += 1;
      const Tensor scale = cond(
          x.sum() > 0, [&] { return wick::call<"noise">(self, x.detach()).detach(); }, [&] { return ones_like(x); });
      const Tensor count =
          while_loop([&](const Tensor& n) { return n < self.ticks; }, [](const Tensor& n) { return n + 1; }, zeros({}));
      return std::pair{sin(h * scale + x * count), std::tuple{}};
    };
    return scan(step, Tensor{self.memory}, xs).first.sum();
  });
}

struct FlowTrainer {
  nn::Linear cell{2, 2};
  State steps{spec<std::int64_t>};
  WICK_MODULE(FlowTrainer, cell, steps);

  Tensor step(const Tensor& h, const Tensor& x) {
    steps += 1;
    return tanh(cell(h) + x);
  }
  std::pair<Tensor, Tensor> forward(const Tensor& xs) {
    const auto body = [&](const Tensor& h, const Tensor& x) { return std::pair{step(h, x), std::tuple{}}; };
    const Gradients gradients = grad(cell, [&] { return scan(body, ones({2}), xs).first.sum(); });
    return {gradients["weight"], steps};
  }
};

TEST_CASE("D11: a parameter inside a scan, whose writes happen once and whose program allocates nothing") {
  FlowTrainer trainer;
  initialize(trainer, 1);
  const Tensor xs = random_tensor({3, 2});
  FlowTrainer unrolled = trainer;
  const Tensor expected = grad(unrolled.cell, [&] {
    Tensor h = ones({2});
    for (int index = 0; index < 3; ++index) h = unrolled.step(h, xs.select(0, index));
    return h.sum();
  })["weight"];
  const auto check = [&](auto& run) {
    const auto [gradient, steps] = run.template run<std::pair<Tensor, Tensor>>(xs);
    CHECK(gradient == Near{expected});
    CHECK(steps.template item<int>() == 3);
  };
  in_every_way(trainer, check, spec<float, dim("n", 4), 2>);

  Instance model{compile(trainer, spec<float, 3, 2>)};
  const View input = xs.view();
  CHECK(count_allocations([&] { REQUIRE(model.invoke({input})); }) == 0);
}

TEST_CASE("D11: a graph with control flow is differentiated") {
  const FlowCase module{[](FlowCase&, const Tensor& x) {
    return sin(cond(x.sum() > 0, [&] { return recur(x, x.sum(0)); }, [&] { return x.sum(); }));
  }};
  const Graph graph = grad(trace(module, spec<double, dim("n", 4), 2>));
  graph.check();
  const Tensor x = full({3, 2}, 0.2, DType::f64);
  const FlowCase inner{[](FlowCase&, const Tensor& y) { return recur(y, y.sum(0)); }};
  CHECK(allclose(Instance{compile(module, graph)}.run(x), central_differences(inner, x), 1e-6, 1e-7));
}

TEST_CASE("D11: a plain if works eagerly and under jit, and grad looks inside a jit function") {
  const auto kinked = [](const Tensor& x) {
    if (x.sum() > 0) return (x * x).sum();
    return (x * 3).sum();
  };
  auto compiled = jit(grad(kinked));
  auto inner = jit(kinked);
  for (int round = 0; round < 2; ++round) {
    CHECK(compiled(floats({1, 2})) == Elements{{2, 4}});
    CHECK(compiled(floats({-1, -2})) == Elements{{3, 3}});
    CHECK(inner(floats({1, 2})) == Elements{{5}, Shape{}});
    CHECK(grad([&](const Tensor& x) { return inner(x); })(floats({1, 2})) == Elements{{2, 4}});
  }
  CHECK(compiled.explain().eager_calls == 0);
}

}  // namespace
