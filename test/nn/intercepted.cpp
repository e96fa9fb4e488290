#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct LowRank {
  nn::Linear down{2, 1, {.bias = false}};
  Parameter up{2, 1};
  WICK_MODULE(LowRank, down, up);
  constexpr Tensor forward(const nn::Linear& layer, const Tensor& x) const { return layer(x) + linear(down(x), up); }
};

struct Chain {
  nn::Linear first{2, 2};
  nn::Sequential<nn::Tanh, nn::Linear, nn::Linear> rest{{}, {2, 2}, {2, 2}};
  WICK_MODULE(Chain, first, rest);
  constexpr Tensor forward(const Tensor& x) const { return rest(first(x)); }
  constexpr Tensor encode(const Tensor& x) const { return first(x); }
};

struct AdaptedChain : Intercepted<Chain, LowRank> {
  WICK_MODULE(AdaptedChain, base(Intercepted<Chain, LowRank>));

  constexpr AdaptedChain()
      : Intercepted{Chain{}, [](std::string_view path, const nn::Linear&) -> std::optional<LowRank> {
                      if (path == "rest.1") return std::nullopt;
                      return LowRank{};
                    }} {}
};

AdaptedChain adapted_chain() {
  AdaptedChain net;
  initialize(net, 1);
  return net;
}

/// The same model with its adapters written out.
Tensor written_out(const AdaptedChain& net, const Tensor& x) {
  const auto adapted = [&](const char* path, const nn::Linear& layer, const Tensor& input) {
    const LowRank& adapter = net.adapters[path];
    return linear(input, layer.weight + matmul(adapter.up, adapter.down.weight), layer.bias);
  };
  const Chain& model = net.model;
  return adapted("rest.2", model.rest.get<2>(), model.rest.get<1>()(tanh(adapted("first", model.first, x))));
}

TEST_CASE("adapters get their layers' calls, eagerly, in programs and under jit") {
  const AdaptedChain net = adapted_chain();
  const Tensor x = random_tensor({3, 2});
  const Near expected{written_out(net, x)};
  CHECK(net(x) == expected);
  CHECK(net.forward(x) == expected);
  CHECK_FALSE(net.model(x) == expected);
  in_every_way(net, [&](auto& run) { CHECK(run(x) == expected); }, x);
  CHECK(jit(net)(x) == expected);
  CHECK(script(net, x)(x) == expected);
  check_tracers_agree<AdaptedChain, spec<float, 3, 2>>();
  CHECK(net.apply([&](const Chain& model) { return model.encode(x); }) ==
        Near{net.adapters["first"](net.model.first, x)});
}

TEST_CASE("adapters are trained, saved and merged apart from the model") {
  AdaptedChain net = adapted_chain();
  const Tensor x = random_tensor({3, 2});
  const Gradients gradients = grad(net.adapters, [&] { return net(x).sum(); });
  const Gradients expected = grad(net.adapters, [&] { return written_out(net, x).sum(); });
  for (const char* name : {"first.down.weight", "first.up", "rest.2.down.weight", "rest.2.up"})
    CHECK(gradients[name] == Near{expected[name]});

  const Tensor before = net(x);
  optim::SGD{net.adapters, {.lr = 0.1}}.step(net.adapters, gradients);
  CHECK(net(x).sum().item<float>() < before.sum().item<float>());

  const TemporaryFolder folder;
  const auto file = folder.path() / "adapters.safetensors";
  save_weights(net.adapters, file);
  CHECK(Checkpoint::open(file).names().size() == 4);
  AdaptedChain loaded = adapted_chain();
  load_weights(loaded.adapters, file);
  CHECK(equal(loaded(x), net(x)));
  CHECK(named_parameters(net).back().first == "adapters.rest.2.up");

  loaded.for_each_adapter([](std::string_view, nn::Linear& layer, const LowRank& adapter) {
    layer.weight += matmul(adapter.up, adapter.down.weight);
  });
  CHECK(loaded.model(x) == Near{net(x)});
}

/// It appends a digit to its input, as `AddsDigit` does to its result.
struct Appending {
  State calls{1};
  WICK_MODULE(Appending, calls, hook(nine));

  Tensor forward(const Tensor& x, const Scalar& digit = 1) {
    calls += 1;
    return x * 10 + digit;
  }
  static Tensor nine(const Tensor& y) { return y * 10 + 9; }
};

struct AddsDigit {
  int own;
  WICK_MODULE(AddsDigit, own);
  Tensor forward(Appending& layer, const Tensor& x, const Scalar& digit = 2) const {
    return layer(x, digit) * 10 + own;
  }
};

struct TakesNoDigit {
  WICK_MODULE(TakesNoDigit);
  static Tensor forward(Appending& layer, const Tensor& x) { return layer(x); }
};

struct AppendsTwice {
  std::vector<Appending> layers{Appending{}};
  WICK_MODULE(AppendsTwice, layers);

  Tensor forward(const Tensor& x, const Scalar& digit) {
    const Tensor by_default = layers[0](x);
    return cat({by_default, layers[0](x, digit), layers[0].calls});
  }
};

TEST_CASE("an adapter goes around hooks and inner adapters, and its layer may have state and defaults") {
  using Inner = Intercepted<AppendsTwice, AddsDigit>;
  const Inner inner{{}, [](auto, auto&) { return AddsDigit{3}; }};
  const Intercepted<Inner, AddsDigit> outer{inner, [](auto, auto&) { return AddsDigit{4}; }};
  in_every_way(outer, [](auto& run) { CHECK(run(zeros({1}), 7) == Elements{{2934, 7934, 2}}); }, spec<float, 1>, 5);
}

struct Copying {
  std::vector<nn::Linear> layers{{2, 2}};
  bool copies = false;
  WICK_MODULE(Copying, layers, copies, host(on_host));

  Tensor on_host(const Tensor& x) const { return layers[0](x); }
  Tensor forward(const Tensor& x) const {
    return copies ? nn::Linear{layers[0]}(x) : layers[0](x) + call<"on_host">(*this, x);
  }
};

TEST_CASE("what an adapter cannot intercept is an error, or the same in every way") {
  Intercepted<Copying, LowRank> net{{}, [](auto, auto&) { return LowRank{}; }};
  initialize(net);
  const Tensor x = random_tensor({3, 2});
  const nn::Linear layer = net.model.layers[0];
  const Near expected{net.adapters["layers.0"](layer, x) + layer(x)};
  in_every_way(net, [&](auto& run) { CHECK(run(x) == expected); }, x);

  CHECK_ERROR("model.layers.0: linear", net(zeros({3})));
  CHECK(net.model(x) == Near{layer(x) * 2});
  net.model.copies = true;
  CHECK_ERROR("calls a copy of 'layers.0'", net(x));
  CHECK_ERROR("calls a copy of 'layers.0'", trace(net, x));
  net.model.layers.clear();
  CHECK_ERROR("'layers.0' has an adapter, but has left its place", net(x));
  CHECK_ERROR("no Linear of the model was given an adapter",
              Intercepted<Chain, LowRank>({}, [](auto, auto&) { return std::nullopt; }));

  Intercepted<AppendsTwice, TakesNoDigit> narrow{{}, [](auto, auto&) { return TakesNoDigit{}; }};
  CHECK_ERROR("'layers.0' is called with arguments that its adapter does not take", narrow(zeros({1}), 7));
}

}  // namespace
