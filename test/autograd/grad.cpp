// `grad` and `value_and_grad` for arguments, parameters and graphs. Expected values are derivatives worked out by hand.
#include "support/checks.hpp"

namespace {
using namespace wick;
using namespace wick::test;

Tensor sum_of_cubes(const Tensor& x) { return (x * x * x).sum(); }

/// A function as a module, for `in_every_way`.
struct GradCase {
  Tensor (*function)(const Tensor&) = nullptr;
  WICK_MODULE(GradCase, function);
  Tensor forward(const Tensor& x) const { return function(x); }
};

void check_gives(Tensor (*function)(const Tensor&), const Tensor& x, const Elements& expected) {
  in_every_way(GradCase{function}, [&](auto& run) { CHECK(run(x) == expected); }, spec<float, dim("n", 8)>);
}

TEST_CASE("D11: grad gives the gradient for the first argument, eagerly and compiled with a dynamic size") {
  check_gives([](const Tensor& x) { return grad(sum_of_cubes)(x); }, floats({1, 2, -3}), {{3, 12, 27}});
  check_gives([](const Tensor& x) { return value_and_grad(sum_of_cubes)(x).first; }, floats({1, 2}), {{9}, Shape{}});
  check_gives([](const Tensor& x) { return grad([](const Tensor&) { return ones({}); })(x); }, floats({1, 2}),
              {{0, 0}});
  check_gives([](const Tensor& x) { return x + grad(sum_of_cubes)(full({1}, 2.0)); }, floats({1}), {{13}});
}

TEST_CASE("D11: only the chosen argument counts, even if the same tensor is passed twice or captured") {
  check_gives([](const Tensor& x) { return grad([&](const Tensor& y) { return (x * y).sum(); })(x); }, floats({2, 3}),
              {{2, 3}});
  check_gives(
      [](const Tensor& x) { return grad<1>([](const Tensor& a, const Tensor& b) { return (a * b * b).sum(); })(x, x); },
      floats({2, 3}), {{8, 18}});
}

TEST_CASE("D11: arguments are chosen by place and may be nested, and more values may follow the loss") {
  const auto f = [](const Tensor& a, double scale, const std::vector<Tensor>& b) {
    return std::tuple{(a * b[0] * scale).sum() + b[1].sum(), a + 1};
  };
  const auto [value, gradients] =
      value_and_grad<2, 0>(f)(floats({1, 2}), 10.0, std::vector{floats({3}), floats({4, 5})});
  CHECK(std::get<0>(value) == Elements{{99}, Shape{}});
  CHECK(std::get<1>(value) == Elements{{2, 3}});
  CHECK(std::get<0>(gradients)[0] == Elements{{30}, Shape{1}});
  CHECK(std::get<0>(gradients)[1] == Elements{{1, 1}});
  CHECK(std::get<1>(gradients) == Elements{{30, 30}});
}

TEST_CASE("D11: gradients have gradients") {
  check_gives([](const Tensor& x) { return grad([](const Tensor& y) { return grad(sum_of_cubes)(y).sum(); })(x); },
              floats({1, 2}), {{6, 12}});
  CHECK(grad(grad(grad(sum_of_cubes)))(floats({5})) == Elements{{6}});
  // d/dx (x * d/dy (x + y)) is 1. Mixing up the two levels gives 2.
  const auto outer = [](const Tensor& x) { return x * grad([&](const Tensor& y) { return x + y; })(x); };
  CHECK(grad(outer)(floats({3})) == Elements{{1}});
}

TEST_CASE("D11: detach stops a gradient") {
  check_gives([](const Tensor& x) { return grad([](const Tensor& y) { return (y.detach() * y).sum(); })(x); },
              floats({2, 3}), {{2, 3}});
  const Graph graph = trace([](const Tensor& x) { return (detach(x) * x).sum(); }, spec<float, 2>);
  CHECK(graph.count("detach") == 1);
  CHECK(grad(graph).count("add") == 0);
}

TEST_CASE("D11: a dynamic size that turns out to be 1 was broadcast") {
  const auto f = [](const Tensor& a, const Tensor& b) { return (a * b).sum(); };
  Instance model{compile(grad(f), spec<float, dim("n", 4)>, spec<float, dim("m", 4)>)};
  CHECK(model.run(floats({1}), floats({1, 2, 3})) == Elements{{6}});
  CHECK(model.run(floats({1, 1, 1}), floats({1, 2, 3})) == Elements{{1, 2, 3}});
  CHECK(model.run(floats({1, 1}), floats({5})) == Elements{{5, 5}});
  CHECK(model.run(floats({1}), zeros({0})) == Elements{{0}});
}

/// `a` is used twice, `b` starts as a copy of it, and `unused` is not used.
struct GradNet {
  Parameter a{spec<float, 2>, 2.0};
  Parameter b = a;
  Parameter unused{spec<float, 3>, 1.0};
  Buffer total{spec<float>, 0.0};
  State calls{spec<std::int64_t>};
  WICK_MODULE(GradNet, a, b, unused, total, calls);

  Tensor forward(const Tensor& x) {
    calls += 1;
    total += x.sum();
    return (x * a * a + b).sum();
  }
};

struct GradStep {
  GradNet net;
  WICK_MODULE(GradStep, net);

  std::vector<Tensor> forward(const Tensor& x) {
    const auto [loss, gradients] = value_and_grad(net, [&] { return net(x); });
    std::vector<Tensor> results{loss, net.calls, net.total};
    for (const auto& [name, gradient] : gradients) results.push_back(gradient);
    return results;
  }
};

TEST_CASE("D11: parameters: tied weights sum, equal ones stay apart, and writes happen once") {
  const auto check = [](auto& run) {
    for (const double call : {1, 2}) {
      const auto results = run.template run<std::vector<Tensor>>(floats({1, 3}));
      REQUIRE(results.size() == 6);
      CHECK(results[0] == Elements{{20}, Shape{}});
      CHECK(results[1].template item<double>() == call);
      CHECK(results[2] == Elements{{4 * call}, Shape{}});
      CHECK(results[3] == Elements{{4, 12}});
      CHECK(results[4] == Elements{{1, 1}});
      CHECK(results[5] == Elements{{0, 0, 0}});
    }
  };
  in_every_way(GradStep{}, check, spec<float, 2>);
}

TEST_CASE("D11: a copy of a module, such as a target network, adds nothing to the gradients") {
  GradNet net;
  GradNet target = net;
  const Tensor x = floats({1, 3});
  CHECK(grad(net, [&] { return net(x) + target(x); })["a"] == Elements{{4, 12}});
}

TEST_CASE("D11: a frozen parameter has no gradient, and none is computed") {
  GradStep step;
  const Graph before = trace(step, spec<float, 2>);
  freeze(step.net.a);
  CHECK(is_frozen(step.net.a));
  CHECK(!is_frozen(step.net));
  const Graph after = trace(step, spec<float, 2>);
  CHECK(after.output_count() == 5);
  CHECK(after.count("mul") == 2);
  CHECK(before.count("mul") > 2);
  CHECK_ERROR("frozen Parameter", compile(step, before));

  step.net.a = floats({1, 1});
  GradNet copy = step.net;
  const Gradients gradients = grad(copy, [&] { return copy(floats({1, 3})); });
  CHECK(gradients.size() == 2);
  CHECK(!gradients.contains("a"));
  CHECK_ERROR("there is no gradient for 'a'", gradients["a"]);
  freeze(step);
  CHECK(is_frozen(step));
  unfreeze(step);
  CHECK(concrete_type(step) == concrete_type(GradStep{}));
}

TEST_CASE("D11: grad turns a graph into a graph") {
  GradNet net;
  const Graph graph = trace(net, spec<float, dim("n", 4), 2>);
  const Graph both = value_and_grad(graph, {.inputs = {0}, .parameters = true});
  both.check();
  CHECK(both.count("set_attr") == 2);
  const auto [loss, x, a, b, unused] =
      Instance{compile(net, both)}.run<std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor>>(
          floats({1, 3, 1, 1}).reshape({2, 2}));
  CHECK(loss == Elements{{32}, Shape{}});
  CHECK(x == Elements{{4, 4, 4, 4}, Shape{2, 2}});
  CHECK(a == Elements{{8, 16}});
  CHECK(b == Elements{{2, 2}});
  CHECK(unused == Elements{{0, 0, 0}});

  const GradCase cube{sum_of_cubes};
  CHECK(Instance{compile(cube, grad(grad(trace(cube, spec<float, 1>))))}.run(floats({2})) == Elements{{12}});
  CHECK_ERROR("there is no input 1", grad(graph, {.inputs = {1}}));
  CHECK_ERROR("neither inputs nor parameters", grad(graph, {}));
}

struct GradHost {
  WICK_MODULE(GradHost, host(twice));
  Tensor twice(const Tensor& x) const { return x * 2; }  // NOLINT(readability-convert-member-functions-to-static)
  Tensor forward(const Tensor& x) const {
    return grad([&](const Tensor& y) { return wick::call<"twice">(*this, y).sum(); })(x);
  }
};

Tensor halved_below_one(const Tensor& x) {
  return while_loop([](const Tensor& z) { return z.sum() > 1; }, [](const Tensor& z) { return z / 2; }, x);
}

TEST_CASE("D11: what has no gradient says so by name, once a gradient arrives") {
  const auto looping = grad([](const Tensor& x) { return halved_below_one(x).sum(); });
  CHECK_ERROR("grad: while_loop has no gradient", looping(floats({4})));
  CHECK_ERROR("grad: while_loop has no gradient", trace(looping, spec<float, 1>));
  CHECK_ERROR("grad.cpp:", trace(looping, spec<float, 1>));
  check_gives(
      [](const Tensor& x) { return grad([](const Tensor& y) { return (halved_below_one(y).detach() * y).sum(); })(x); },
      floats({3}), {{0.75}});

  CHECK_ERROR("the call of twice has no gradient", GradHost{}(floats({1})));
  CHECK_ERROR("the call of twice has no gradient", trace(GradHost{}, spec<float, 1>));

  static constexpr auto copied =
      wrap<"copied">([](View x, Output y) { std::ranges::copy(x.span<float>(), y.span<float>().begin()); },
                     [](ShapeRule&, RuleType x) { return x; });
  const auto custom = grad([](const Tensor& x) { return copied(x); });
  CHECK_ERROR("the custom operator copied has no gradient", custom(floats({1})));
  CHECK_ERROR("the custom operator copied has no gradient", trace(custom, spec<float, 1>));

  Instance model{compile(GradCase{sum_of_cubes}, spec<float, 1>)};
  CHECK_ERROR("a compiled program has no gradient", grad([&](const Tensor& x) { return model.run(x); })(floats({1})));
}

TEST_CASE("D11: what cannot be differentiated is refused, and the module is left as it was") {
  CHECK_ERROR("one floating element, not f32[2]", grad([](const Tensor& x) { return x; })(floats({1, 2})));
  CHECK_ERROR("one floating element, not i64[]", grad([](const Tensor& x) { return x.argmax(); })(floats({1, 2})));
  CHECK_ERROR("only f32 and f64 have gradients, not i64[2]", grad(sum_of_cubes)(arange(2)));
  nn::Linear empty{2, 1};
  CHECK_ERROR("weight: this parameter or buffer is not loaded", grad(empty, [&] { return empty(ones({2})); }));

  GradNet net;
  const void* storage = detail::content_of(net.a).cell.get();
  CHECK_ERROR("do not broadcast", grad(net, [&] { return net(ones({3})); }));
  CHECK(detail::content_of(net.a).cell.get() == storage);
  CHECK(detail::context.observer == nullptr);
}

}  // namespace
