// Gradients and updates at kinks and far from 0, in the ways that the conformance suite does not run.
#include <cmath>

#include "support/checks.hpp"

namespace {
using namespace wick;
using namespace wick::test;

struct RunTimeClamp {
  Attribute<double> bound{1};
  WICK_MODULE(RunTimeClamp, bound);
  Tensor forward(const Tensor& x) const {
    return grad([&](const Tensor& y) { return (clamp(y, -Scalar{bound}, bound) + 2 * clamp_min(y, bound)).sum(); })(x);
  }
};

TEST_CASE("V12: a bound that is known only at run time is a number, so an element on it has no gradient") {
  const Elements expected{{0, 0, 1, 0, 2, 0}};
  const Tensor x = floats({-2, -1, 0, 1, 2, std::numeric_limits<float>::quiet_NaN()});
  in_every_way(RunTimeClamp{}, [&](auto& run) { CHECK(run(x) == expected); }, x);
}

TEST_CASE("V12: the gradient of a graph keeps the conventions at kinks") {
  const auto gradient_of = [](auto function, const Tensor& x) {
    const auto loss = [function](const Tensor& y) { return function(y).sum(); };
    return Instance{compile(loss, grad(trace(loss, x)))}.run(x);
  };
  const Tensor x = floats({-1, 0, 1});
  CHECK(gradient_of([](const Tensor& y) { return clamp(y, -1, 1); }, x) == Elements{{0, 1, 0}});
  CHECK(gradient_of([](const Tensor& y) { return clamp(y, floats({-1, 0, -1}), floats({1, 0, 1})); }, x) ==
        Elements{{0.5, 1, 0.5}});
}

TEST_CASE("a gradient passes through f16 and bf16, and is rounded as in PyTorch") {
  const Tensor x = floats({1.5f, -2.25f});
  for (const auto& [type, tenth] : {std::pair{DType::f16, 0.0999755859375f}, {DType::bf16, 0.10009765625f}}) {
    const DType dtype = type;
    const auto loss = [dtype](const Tensor& y) {
      return (y.to(dtype).flip(0).to(DType::f32) * floats({0.1f, 3})).sum();
    };
    CHECK(equal(grad(loss)(x), floats({3, tenth})));
    CHECK(equal(Instance{compile(grad(loss), x)}.run(x), floats({3, tenth})));
    const auto used_twice = [dtype](const Tensor& y) {
      const Tensor stored = y.to(dtype);
      return stored.to(DType::f32).sum() + stored.to(DType::f32).sum();
    };
    CHECK_THROWS_AS(grad(used_twice)(x), Error);
  }
}

TEST_CASE("V37: a compiled gradient refuses what its function refuses, even where it needs none of the results") {
  const auto check = [](auto function, const Tensor& good, const Tensor& bad) {
    const auto loss = [function](const Tensor& x, const Tensor& n) { return x.sum() + function(n).sum(); };
    const Tensor x = ones({2});
    CHECK(error_of([&] { return grad(loss)(x, bad); }) != "no error");
    Instance instance{compile(grad(loss), x, spec<std::int64_t, dim("n", 8)>)};
    CHECK(instance.run(x, good) == Elements{{1, 1}});
    CHECK(error_of([&] { return instance.run(x, bad); }) != "no error");
  };
  using Callback = Tensor (*)(const Tensor&);
  check(Callback{[](const Tensor& n) { return arange(4, n.size(0), 5); }}, arange(6), arange(1));
  check(Callback{[](const Tensor& n) { return floats({1, 2}).index_select(0, n); }}, arange(2), arange(3));
  check(Callback{[](const Tensor& n) { return floor_divide(6, n); }}, arange(1, 3), arange(3));
  check(Callback{[](const Tensor& n) { return n + arange(3); }}, arange(3), arange(2));
}

struct BinaryLossTails {
  WICK_MODULE(BinaryLossTails);
  Tensor forward(const Tensor& x) const {
    return binary_cross_entropy_with_logits(x, (x > 0).to(DType::f32), {}, {}, "none");
  }
};

TEST_CASE("V35: the binary loss of a confident, right answer is small but not zero") {
  const std::vector<double> logits{-80, -40, -17, -9, 9, 17, 40, 80};
  std::vector<double> expected;
  for (const double logit : logits) expected.push_back(std::log1p(std::exp(-std::abs(logit))));
  const Tensor x = tensor(logits).to(DType::f32);
  const Tolerance relative{1e-5, 0, false};
  in_every_way(BinaryLossTails{}, [&](auto& run) { CHECK(relative.admits(run(x), expected)); }, x);
}

struct SpikedAdam {
  struct Net {
    Parameter p{spec<float, 4>, 1.0};
    WICK_MODULE(Net, p);
  } net;
  optim::Adam optimizer{net, {.lr = 0.1, .amsgrad = true}};
  WICK_MODULE(SpikedAdam, net, optimizer);

  Tensor forward(const Tensor& gradient) {
    optimizer.step(net, Gradients{{{"p", gradient}}});
    return net.p;
  }
};

TEST_CASE("V35: Adam takes a step of its rate for a steady gradient, even one whose square overflows") {
  const Tensor gradient = floats({5e19F, -3e20F, 1, 1e-8F});
  const auto check = [&](auto& run) {
    CHECK(run(gradient) == Elements{{0.9, 1.1, 0.9, 0.95}});
    CHECK(run(gradient) == Elements{{0.8, 1.2, 0.8, 0.9}});
  };
  in_every_way(SpikedAdam{}, check, gradient);
}

}  // namespace
