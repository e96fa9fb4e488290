// `vjp` and `jacobian`, against derivatives that were worked out on paper.
#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// For y = tanh(W x), dy/dx = (1 - y²) W and dy[i]/dW[j][k] = (i == j) (1 - y[i]²) x[k].
Tensor layer(const Tensor& x, const Tensor& weight) { return tanh(linear(x, weight)); }

struct Derivatives {
  WICK_MODULE(Derivatives);

  std::vector<Tensor> forward(const Tensor& x, const Tensor& weight, const Tensor& vector) const {
    const auto [for_x, for_weight] = jacobian<0, 1>(layer)(x, weight);
    const auto [y, multiply] = vjp(layer, x, weight);
    const auto [first, of_weight] = multiply(vector);
    return {for_x, for_weight, y, first, of_weight, std::get<0>(multiply(2 * vector))};
  }
};

TEST_CASE("vjp and jacobian work eagerly and compiled, with a dynamic argument") {
  const Tensor vector = floats({1, -2, 0.5f});
  const Spec x_spec{DType::f32, {dim("features", 5)}};
  const Spec weight_spec{DType::f32, {3, dim("features", 5)}};
  const auto check_derivatives = [&](auto& run) {
    for (const int features : {1, 4}) {
      const Tensor x = random_tensor({features});
      const Tensor weight = random_tensor({3, features}, 2);
      const Tensor slope = 1 - square(layer(x, weight));
      const auto found = run.template run<std::vector<Tensor>>(x, weight, vector);
      CHECK(found[0] == Near{slope.unsqueeze(1) * weight});
      CHECK(found[1] == Near{(eye(3) * slope).unsqueeze(2) * x});
      CHECK(found[2] == Near{layer(x, weight)});
      CHECK(found[3] == Near{matmul(slope * vector, weight)});
      CHECK(found[4] == Near{outer(slope * vector, x)});
      CHECK(found[5] == Near{2 * found[3]});
    }
  };
  in_every_way(Derivatives{}, check_derivatives, x_spec, weight_spec, vector);

  Instance compiled{compile(Derivatives{}, x_spec, weight_spec, vector)};
  const Tensor weight = random_tensor({3, 3});
  CHECK(count_allocations([&] { REQUIRE(compiled.invoke({vector.view(), weight.view(), vector.view()})); }) == 0);
}

TEST_CASE("vjp takes nested arguments and results, which may be repeated, passed through or constant") {
  const auto function = [](const std::vector<Tensor>& list, const Tensor&) {
    const Tensor product = list[0] * list[1];
    return std::vector{product, product, list[0], ones({1})};
  };
  const auto [results, multiply] = vjp(function, std::vector{floats({2}), floats({3})}, zeros({2}));
  CHECK(results[0] == Elements{{6}});
  const auto [for_list, unused] = multiply({floats({1}), floats({10}), floats({100}), floats({1000})});
  CHECK(for_list[0] == Elements{{133}});
  CHECK(for_list[1] == Elements{{22}});
  CHECK(unused == Elements{{0, 0}});

  const auto& pull = multiply;
  CHECK_ERROR("not nested as the result is", pull({ones({1})}));
  CHECK_ERROR("a cotangent has the shape of its result", pull({ones({2}), ones({1}), ones({1}), ones({1})}));
  CHECK_ERROR("vjp: only f32 and f64 have gradients", vjp([](const Tensor& x) { return x * 0.5; }, arange(2)));
  CHECK_ERROR("jacobian: only f32 and f64 have gradients", jacobian([](const Tensor& x) { return x > 0; })(ones({2})));
}

struct Doubled : Function<Doubled> {
  static Tensor forward(Context& ctx, const Tensor& x) {
    ctx.save_for_backward(x);
    return x;
  }
  static Tensor backward(Context& ctx, const Tensor& gradient) { return 2 * ctx.saved_tensors<1>()[0] * gradient; }
};

TEST_CASE("jacobian nests with grad and itself, and passes control flow and a Function") {
  const auto all_of_them = [](const Tensor& x) {
    const auto cubes = [](const Tensor& v) { return v * v * v; };
    const auto chosen = [&](const Tensor& v) {
      return cond(v.sum() > 0, [&] { return cubes(v); }, [&] { return -v; });
    };
    return stack({jacobian(grad([&](const Tensor& v) { return cubes(v).sum(); }))(x),
                  jacobian(jacobian(cubes))(x).sum(0),
                  grad([&](const Tensor& v) { return jacobian(cubes)(v).sum(); })(x) * eye(2), jacobian(chosen)(x),
                  jacobian([](const Tensor& v) { return Doubled::apply(v); })(x)});
  };
  const Tensor x = floats({1, 2});
  const Elements expected{{6, 0, 0, 12, 6, 0, 0, 12, 6, 0, 0, 12, 3, 0, 0, 12, 2, 0, 0, 4}, {5, 2, 2}};
  CHECK(all_of_them(x) == expected);
  CHECK(Instance{compile(all_of_them, x)}.run(x) == expected);
}

TEST_CASE("a Jacobian may be empty or a gradient, and keeps the function's refusals") {
  const Tensor x = floats({1, 2});
  CHECK(jacobian([](const Tensor& v) { return v.narrow(0, 0, 0); })(x).shape() == Shape{0, 2});
  CHECK(jacobian([](const Tensor& v) { return square(v).sum(); })(x) == Elements{{2, 4}});
  const auto shifted = jacobian([](const Tensor& v, const Tensor& at) { return v + arange(2.0).index_select(0, at); });
  CHECK_ERROR("out of range", Instance{compile(shifted, x, arange(2))}.run(x, arange(2) + 1));
  CHECK_ERROR("a dynamic size", compile(jacobian([](const Tensor& v) { return -v; }), Spec{DType::f32, {dim("n", 4)}}));
}

}  // namespace
