// Parameters that a loss does not use, and parameters that it assigns.
#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {
using namespace wick;
using namespace wick::test;

TEST_CASE("V31: it is an error if no parameter reaches the loss") {
  nn::Linear net{2, 1};
  initialize(net);
  const Tensor x = floats({1, 2});
  const Tensor earlier = net(x);
  const char* const cause = "no parameter of the module reaches the loss";
  CHECK_ERROR(cause, grad(net, [&] { return earlier.sum(); }));
  CHECK_ERROR(cause, grad(net, [=] { return net(x).sum(); }));
  CHECK_ERROR(cause, grad(net, [&] { return net(x).detach().sum(); }));
  CHECK_ERROR(cause, grad(net, [&] { return (net(x) > 0).to(DType::f32).sum(); }));
  CHECK(grad(net, [&] { return net(x).round().sum(); })["weight"] == Elements{{0, 0}, Shape{1, 2}});
  freeze(net);
  CHECK(grad(net, [&] { return net(x).sum(); }).empty());
}

struct CopyingStep {
  nn::Linear net{2, 1};
  WICK_MODULE(CopyingStep, net);
  Tensor forward(const Tensor& x) {
    return grad(net, [copy = net, x] { return copy(x).sum(); })["weight"];
  }
};

TEST_CASE("V31: under tracing, a copy does not reach the loss either") {
  CHECK_ERROR("no parameter of the module reaches the loss", trace(CopyingStep{}, spec<float, 2>));
}

/// How the bias is left out of the loss.
enum class Omission : std::uint8_t { branch, inner_branch, branch_in_scan };

/// The loss has the given gradients, but uses the bias only if it is told to.
template <class Optimizer>
struct PartialDescent {
  nn::Linear layer{3, 2};
  Optimizer optimizer;
  Omission omission;
  WICK_MODULE(PartialDescent, layer, optimizer, omission);

  Tensor bias_term(const Tensor& slope, const Tensor& is_used) const {
    const auto if_used = [&](const Tensor& flag) {
      return cond(flag, [&] { return (layer.bias.value() * slope).sum(); }, [] { return zeros({}); });
    };
    if (omission == Omission::branch) return if_used(is_used);
    if (omission == Omission::inner_branch)
      return cond(isfinite(slope).all(), [&] { return if_used(is_used); }, [] { return zeros({}); });
    const auto step = [&](const Tensor& total, const Tensor& flag) {
      return std::pair{total + if_used(flag), std::tuple{}};
    };
    return scan(step, zeros({}), stack({is_used & false, is_used, is_used & false})).first;
  }

  void forward(const Tensor& weight, const Tensor& bias, const Tensor& is_used) {
    Gradients gradients = grad(layer, [&] { return (layer.weight * weight).sum() + bias_term(bias, is_used); });
    for (auto& [name, gradient] : gradients) gradient = gradient.clamp(-100, 100);
    optimizer.step(layer, gradients);
  }
};

/// In make_training.py the bias has a gradient of None in the first two steps, and the rate is halved after three.
template <class Optimizer, class Options>
void check_skipping(const std::string& name, const Options& options, Omission omission) {
  INFO(name);
  const Checkpoint file = Checkpoint::open(source_folder() / "test/autograd/training.safetensors");
  nn::Linear start{3, 2};
  load_weights(start, file, {.prefix = "start.", .allow_unused = true});
  PartialDescent<Optimizer> eager{start, Optimizer{start, options}, omission};
  PartialDescent<Optimizer> compiled = eager;
  Instance instance{compile(compiled, spec<float, 2, 3>, spec<float, 2>, spec<bool>)};
  for (int step = 0; step < 6; ++step) {
    if (step == 3) {
      eager.optimizer.lr = options.lr / 2;
      REQUIRE(instance.set(*instance.program().slot("optimizer.lr"), options.lr / 2));
    }
    const Tensor weight = file["gradients.weight"].select(0, step);
    const Tensor bias = file["gradients.bias"].select(0, step);
    eager(weight, bias, full({}, step >= 2));
    instance.run<void>(weight, bias, full({}, step >= 2));
  }
  copy_state(instance, compiled);
  for (const nn::Linear& layer : {eager.layer, compiled.layer})
    for (auto&& [member, value] : named_parameters(layer)) CHECK(value == Near{file[name + '.' + member]});
}

TEST_CASE("V31: optimisers skip a parameter in a branch that is not taken, as PyTorch does") {
  using namespace optim;
  for (const Omission omission : {Omission::branch, Omission::inner_branch, Omission::branch_in_scan})
    check_skipping<AdamW>("adamw", AdamWOptions{.lr = 0.1}, omission);
  check_skipping<SGD>("momentum", SGDOptions{.lr = 0.1, .momentum = 0.9, .dampening = 0.3, .weight_decay = 0.05},
                      Omission::branch);
}

struct WithoutSecondGradient : Function<WithoutSecondGradient> {
  static Tensor forward(Context&, const Tensor& a, const Tensor& b) { return a + b; }
  static auto backward(Context&, const Tensor& gradient) { return std::tuple{gradient, std::nullopt}; }
};

/// Six parameters of 1, of which a step takes a tenth off each that it does not skip.
struct Decaying {
  struct Net {
    std::vector<Parameter> p = std::vector<Parameter>(6, Parameter{spec<float>, 1.0});
    WICK_MODULE(Net, p);
  } net;
  optim::SGD optimizer{net, {.lr = 1, .weight_decay = 0.1}};
  WICK_MODULE(Decaying, net, optimizer);

  Tensor forward(const Tensor& x) {
    std::vector<Parameter>& p = net.p;
    Gradients gradients = grad(net, [&] {
      const Tensor taken = cond(x == 0, [&] { return p[4] * x; }, [&] { return x; });
      return WithoutSecondGradient::apply(p[0] * x, p[1]) + floor(p[2]) + detach(p[3]) + taken;
    });
    gradients["p.5"] += 0.5;
    optimizer.step(net, gradients);
    return stack({p[0], p[1], p[2], p[3], p[4], p[5]});
  }
};

TEST_CASE("V31: a gradient that is merely zero is not skipped, nor one that was added to") {
  const Elements expected{{0.9, 1, 0.9, 1, 0.9, 0.4}};
  in_every_way(Decaying{}, [&](auto& run) { CHECK(run(zeros({})) == expected); }, spec<float>);
}

/// As torch.nn.utils.prune does it, a pre-hook computes the weight from the original one.
struct PrunedScale {
  Parameter weight{spec<float, 2>, 0.0};
  Parameter original{spec<float, 2>, 3.0};
  WICK_MODULE(PrunedScale, weight, original, pre_hook(apply_mask));

  void apply_mask(const Tensor&) { weight = original * floats({2, 0}); }
  Tensor forward(const Tensor& x) const { return x * weight; }
};

struct PrunedStep {
  PrunedScale net;
  WICK_MODULE(PrunedStep, net);

  /// The layer is called if the first element is positive. Otherwise its stale weight is used.
  Tensor forward(const Tensor& x) {
    const Gradients gradients = grad(net, [&] {
      const auto step = [&](const Tensor& total, const Tensor& row) {
        return std::pair{total + cond(
                                     row.select(0, 0) > 0, [&] { return net(row); }, [&] { return row * net.weight; }),
                         std::tuple{}};
      };
      return scan(step, zeros({2}), x).first.sum();
    });
    return cat({gradients["original"], gradients["weight"], net.weight});
  }
};

TEST_CASE("V46: a pre-hook may assign a parameter under grad, also inside cond and scan") {
  const auto check = [](auto& run) {
    CHECK(run(floats({-1, 5, 3, 7, -4, 9}).reshape({3, 2})) == Elements{{-2, 0, -1, 5, 6, 0}});
    CHECK(run(floats({1, 5, 3, 7, 4, 9}).reshape({3, 2})) == Elements{{16, 0, 0, 0, 6, 0}});
    CHECK(run(-ones({3, 2})) == Elements{{0, 0, -3, -3, 6, 0}});
  };
  in_every_way(PrunedStep{}, check, spec<float, 3, 2>);
}

}  // namespace
