// When `jit` reuses a program, when it compiles again, and what it says about that.
#include <sstream>

#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Tempered {
  double temperature = 1;
  WICK_MODULE(Tempered, temperature);
};

struct Guarded : Tempered {
  nn::Linear layer{3, 2};
  std::optional<Buffer> shift = Buffer{spec<float, 2>, 5.0};
  std::vector<int> factors{2};
  std::string activation = "relu";
  Attribute<double> gain{1.0};
  std::shared_ptr<int> runs = std::make_shared<int>();
  WICK_MODULE(Guarded, base(Tempered), layer, shift, factors, activation, gain, ignore(runs));

  Guarded() { initialize(layer, 1); }

  Tensor forward(const Tensor& x, int power = 1, const std::string& mode = "plain") const {
    ++*runs;
    Tensor y = layer(x.to(DType::f32)) * gain / temperature;
    if (shift) y = y + *shift;
    for (const int factor : factors) y = y * factor;
    y = activation == "relu" ? relu(y) : tanh(y);
    return pow(mode == "negated" ? -y : y, power);
  }
};

/// Whether the call gave the eager result and needed `traces` more paths, and then none when it was made again.
template <class Fast, class... Arguments>
bool agrees_after(int traces, Fast& fast, const Arguments&... arguments) {
  const Tensor expected = fast.module()(arguments...);
  const Explanation before = fast.explain();
  const Tensor first = fast(arguments...);
  const Tensor second = fast(arguments...);
  const Explanation after = fast.explain();
  CHECK(after.graph_count() - before.graph_count() == traces);
  CHECK(after.compiled_calls - before.compiled_calls == 2);
  return first.shape() == expected.shape() && allclose(first, expected, 1e-5, 1e-6) && equal(first, second);
}

TEST_CASE("D1: the first call compiles, and later ones do not run forward") {
  Guarded net;
  auto fast = wick::jit(net, {.pure = true});
  CHECK(fast.explain().paths.empty());
  for (unsigned seed = 0; seed < 3; ++seed) fast(random_tensor({4, 3}, seed));
  CHECK(*net.runs == 1);
  CHECK(agrees_after(0, fast, random_tensor({4, 3}, 9)));
}

TEST_CASE("D1: types, shapes and arguments are guarded, and each miss has its cause") {
  auto fast = wick::jit(Guarded{});
  const auto cause = [&] { return fast.explain().paths.back().cause; };
  const Tensor x = random_tensor({4, 3});
  CHECK(agrees_after(1, fast, x, 1, "plain"));
  CHECK(cause() == "the first call");
  CHECK(agrees_after(1, fast, x.to(DType::f64), 1, "plain"));
  CHECK(cause() == "input 0 changed from f32[4, 3] to f64[4, 3]");
  CHECK(agrees_after(1, fast, x.unsqueeze(0), 1, "plain"));
  CHECK(agrees_after(1, fast, x, 3, "plain"));
  CHECK(cause() == "argument 1 is 3, but before, argument 1 is 1");
  CHECK(agrees_after(1, fast, x, 3, "negated"));
  CHECK_CONTAINS(cause(), "argument 2 is \"negated\"");
  CHECK(agrees_after(0, fast, x, 1, "plain"));
}

TEST_CASE("D1: every reflected constant is guarded, and an attribute needs no guard") {
  Guarded net;
  auto fast = wick::jit(net);
  const auto cause = [&] { return fast.explain().paths.back().cause; };
  const Tensor x = random_tensor({4, 3});
  CHECK(agrees_after(1, fast, x));
  net.gain = 3;
  CHECK(agrees_after(0, fast, x));
  net.temperature = 20;
  CHECK(agrees_after(1, fast, x));
  CHECK_CONTAINS(cause(), "temperature changed from 1");
  net.shift.reset();
  CHECK(agrees_after(1, fast, x));
  CHECK(cause() == "shift changed from Buffer f32[2] to None");
  net.factors.push_back(3);
  CHECK(agrees_after(1, fast, x));
  net.activation = "tanh";
  CHECK(agrees_after(1, fast, x));
  net.layer = nn::Linear{3, 5};
  initialize(net.layer, 2);
  CHECK(agrees_after(1, fast, x));
}

TEST_CASE("D1: new weights are linked in without a trace") {
  Guarded net;
  auto fast = wick::jit(net, {.pure = true});
  const Tensor x = random_tensor({4, 3});
  const Tensor before = fast(x);
  initialize(net.layer, 7);
  CHECK(!allclose(fast(x), before));
  CHECK(*net.runs == 1);
  *net.shift = floats({8, 9});
  CHECK(agrees_after(0, fast, x));
  CHECK(fast.explain().paths[0].relinks == 2);
}

TEST_CASE("D1: a weight that is not loaded is the eager error, until it is") {
  nn::Linear layer{3, 2};
  auto fast = wick::jit(layer);
  CHECK_ERROR("weight: ", fast(zeros({1, 3})));
  CHECK(fast.explain().paths.empty());
  initialize(layer, 0);
  CHECK(agrees_after(1, fast, ones({1, 3})));
}

TEST_CASE("D1: a size that changes becomes dynamic, and its bound grows") {
  auto fast = wick::jit(Guarded{});
  CHECK(agrees_after(1, fast, random_tensor({2, 3})));
  CHECK(agrees_after(1, fast, random_tensor({3, 3})));
  for (int rows = 2; rows <= 16; ++rows) CHECK(agrees_after(0, fast, random_tensor({rows, 3})));
  CHECK(agrees_after(1, fast, random_tensor({17, 3})));
  CHECK(agrees_after(0, fast, random_tensor({64, 3})));
  CHECK(agrees_after(1, fast, random_tensor({1, 3})));
}

Tensor by_length(const Tensor& x) {
  if (x.size(0) > 8) return x * x.size(0);
  return x + static_cast<double>(x.size(0).value());
}

TEST_CASE("D1: a dynamic size that C++ compares or reads is a guard") {
  auto fast = wick::jit(by_length);
  CHECK(agrees_after(1, fast, ones({2})));
  CHECK(agrees_after(1, fast, ones({3})));
  CHECK(agrees_after(1, fast, ones({4})));
  CHECK(agrees_after(1, fast, ones({9})));
  CHECK(agrees_after(0, fast, ones({12})));
  CHECK(agrees_after(0, fast, ones({3})));
}

TEST_CASE("D1: nested arguments and results, and a Scalar that is an input") {
  auto fast = wick::jit([](const std::vector<Tensor>& xs, const std::optional<Tensor>& extra, const Scalar& scale) {
    return std::tuple{cat(xs, 0) * scale, extra, static_cast<int>(xs.size())};
  });
  const std::vector<Tensor> two{floats({1}), floats({2})};
  for (const float scale : {2.F, 3.F}) {
    const auto [joined, extra, count] = fast(two, std::optional<Tensor>{}, Scalar{scale});
    CHECK(equal(joined, floats({scale, 2 * scale})));
    CHECK(!extra);
    CHECK(count == 2);
  }
  const auto [joined, extra, count] = fast(std::vector{two[0]}, std::optional{two[1]}, Scalar{4.0});
  CHECK(equal(joined, floats({4})));
  CHECK(equal(extra.value(), two[1]));
  CHECK(count == 1);
  CHECK(fast.explain().graph_count() == 2);
  CHECK(fast.explain().eager_calls == 0);
}

TEST_CASE("D1: a braced second argument") {
  nn::LSTMCell cell{2, 3};
  initialize(cell, 0);
  auto fast = wick::jit(cell);
  const Tensor x = random_tensor({1, 2});
  const Tensor h = random_tensor({1, 3});
  CHECK(allclose(std::get<1>(fast(x, {h, h})), std::get<1>(cell(x, {h, h})), 1e-5, 1e-6));
  CHECK(fast.explain().compiled_calls == 1);
}

TEST_CASE("D1: an argument that cannot be compared is never baked in") {
  auto fast = wick::jit([](const Tensor& x, const double* scale) { return x * *scale; });
  for (const double scale : {2.0, 3.0}) CHECK(fast(floats({1}), &scale).item<double>() == scale);
  CHECK_CONTAINS(fast.explain().text(), "cannot be guarded");
}

TEST_CASE("D2: explain lists graphs and guards, and clear forgets them") {
  auto fast = wick::jit(Guarded{});
  fast(random_tensor({4, 3}), 2);
  std::ostringstream text;
  text << fast.explain();
  CHECK_CONTAINS(text.str(), "graphs: 1, breaks: 0, compiled calls: 1, eager calls: 0");
  CHECK_CONTAINS(text.str(), "guard: argument 1 is 2\n  guard: input 0 is f32[4, 3]\n");
  CHECK_CONTAINS(text.str(), "guard: activation is \"relu\"");
  CHECK(fast.explain().paths[0].graph.value().count("linear") == 1);
  fast.clear();
  CHECK(fast.explain().paths.empty());
}

TEST_CASE("D2: past the cache limit it warns once and runs eagerly") {
  std::vector<std::string> warnings;
  Guarded net;
  auto fast = wick::jit(net, {.cache_limit = 2, .warn = [&](std::string_view text) { warnings.emplace_back(text); }});
  const Tensor x = random_tensor({4, 3});
  for (int power = 1; power <= 4; ++power) CHECK(allclose(fast(x, power), net(x, power)));
  REQUIRE(warnings.size() == 1);
  CHECK_CONTAINS(warnings[0], "the cache limit of 2 paths is reached: argument 1 is 3");
  CHECK(fast.explain().eager_calls == 2);
  CHECK(agrees_after(0, fast, x, 1));

  auto strict = wick::jit(net, {.cache_limit = 1, .full_graph = true});
  strict(x, 1);
  CHECK_ERROR("the cache limit of 1", strict(x, 2));
  CHECK_ERROR("cannot be negative", wick::jit(net, {.cache_limit = -1}));
}

TEST_CASE("D2: the checking mode reports a value that no guard covers") {
  double scale = 2;
  const int line = __LINE__ + 1;
  auto fast = wick::jit([&scale](const Tensor& x) { return x * scale; }, {.check = true});
  fast(floats({1}));
  CHECK(equal(fast(floats({4})), floats({8})));
  scale = 3;
  const std::string message = error_of([&] { fast(floats({1})); });
  CHECK_CONTAINS(message, "a value that no guard covers");
  CHECK_CONTAINS(message, ("guards.cpp:" + std::to_string(line)).c_str());
}

TEST_CASE("D1: the type of an argument that is not loaded is guarded") {
  auto fast = wick::jit([](const Tensor& like) { return ones(like.sizes(), like.dtype()); });
  CHECK(fast(Parameter{2}).shape() == Shape{2});
  CHECK(fast(Parameter{3}).shape() == Shape{3});
  CHECK(fast(Parameter{spec<double, 3>}).dtype() == DType::f64);
}

}  // namespace
