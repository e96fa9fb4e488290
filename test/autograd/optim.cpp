// Optimisers, clipping and the norms' training mode, against what make_training.py recorded of PyTorch.
#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

Checkpoint training_reference() { return Checkpoint::open(source_folder() / "test/autograd/training.safetensors"); }

Gradients layer_gradients(const Tensor& weight, const Tensor& bias) {
  return Gradients{{{"weight", weight}, {"bias", bias}}};
}

/// A layer whose gradients are given.
template <class Optimizer>
struct Descent {
  nn::Linear layer{3, 2};
  Optimizer optimizer;
  WICK_MODULE(Descent, layer, optimizer, method(weight_only, weight));

  template <class Options>
  Descent(const Checkpoint& file, const Options& options) : optimizer{layer, options} {
    load_weights(layer, file, {.prefix = "start.", .allow_unused = true});
  }
  void forward(const Tensor& weight, const Tensor& bias) { optimizer.step(layer, layer_gradients(weight, bias)); }
  void weight_only(const Tensor& weight) { optimizer.step(layer, Gradients{{{"weight", weight}}}); }
};

template <class Optimizer, class Options>
void check_descent(const std::string& name, const Options& options) {
  INFO(name);
  const Checkpoint file = training_reference();
  const std::vector<Tensor> weights = file["gradients.weight"].unbind();
  const std::vector<Tensor> biases = file["gradients.bias"].unbind();
  Descent<Optimizer> eager{file, options};
  Descent<Optimizer> compiled = eager;
  Instance instance{compile(compiled, method<"forward">(weights[0], biases[0]), method<"weight_only">(weights[0]))};
  for (std::size_t step = 0; step < weights.size(); ++step) {
    if (step == 3) {
      eager.optimizer.lr = options.lr / 2;
      REQUIRE(instance.set(*instance.program().slot("optimizer.lr"), options.lr / 2));
    }
    if (step < 2) {
      eager.weight_only(weights[step]);
      instance.run<void>("weight_only", weights[step]);
    } else {
      eager(weights[step], biases[step]);
      instance.run<void>(weights[step], biases[step]);
    }
  }
  copy_state(instance, compiled);
  for (const nn::Linear& layer : {eager.layer, compiled.layer})
    for (auto&& [member, value] : named_parameters(layer))
      CHECK(allclose(value, file[name + '.' + member], 1e-6, 1e-6));
}

TEST_CASE("optimisers follow torch.optim, with a parameter that joins late and a learning rate that changes") {
  using namespace optim;
  check_descent<SGD>("sgd", SGDOptions{.lr = 0.1});
  check_descent<SGD>("momentum", SGDOptions{.lr = 0.1, .momentum = 0.9, .dampening = 0.3, .weight_decay = 0.05});
  check_descent<SGD>("nesterov", SGDOptions{.lr = 0.1, .momentum = 0.8, .nesterov = true});
  check_descent<Adam>("adam", AdamOptions{});
  check_descent<Adam>("amsgrad",
                      AdamOptions{.lr = 0.1, .betas = {0.8, 0.5}, .eps = 0.01, .weight_decay = 0.05, .amsgrad = true});
  check_descent<AdamW>("adamw", AdamWOptions{.lr = 0.1});
}

TEST_CASE("an optimiser's state is in its checkpoint, and initialize clears it") {
  const Checkpoint file = training_reference();
  const Descent<optim::Adam> fresh{file, optim::AdamOptions{.lr = 0.1}};
  auto first = fresh;
  auto resumed = fresh;
  first(ones({2, 3}), ones({2}));
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "trainer.safetensors";
  save_weights(first, path);
  load_weights(resumed, path);
  for (auto* descent : {&first, &resumed}) (*descent)(-ones({2, 3}), ones({2}));
  CHECK(equal(resumed.layer.weight, first.layer.weight));
  CHECK(resumed.optimizer.state[1].step.value() == Elements{{2}, Shape{}, DType::i64});
  initialize(resumed);
  CHECK(resumed.optimizer.state[1].exp_avg.value() == Elements{{0, 0}});
}

TEST_CASE("an optimiser refuses wrong options, modules and gradients, and then has changed nothing") {
  nn::Linear layer{3, 2};
  CHECK_ERROR("SGD: lr must be at least 0, not -1", optim::SGD{layer, {.lr = -1}});
  CHECK_ERROR("nesterov needs a momentum", optim::SGD{layer, {.nesterov = true}});
  CHECK_ERROR("AdamW: betas must be", optim::AdamW{layer, {.betas = {0.9, 1}}});
  CHECK_ERROR("has no parameters", optim::Adam{nn::ReLU{}});

  optim::Adam adam{layer};
  const Tensor weight = ones({2, 3});
  CHECK_ERROR("weight: this parameter or buffer is not loaded", adam.step(layer, layer_gradients(weight, ones({2}))));
  initialize(layer);
  const Tensor before = layer.weight;
  CHECK_ERROR("the gradient of bias is f32[1], not f32[2]", adam.step(layer, layer_gradients(weight, ones({1}))));
  CHECK_ERROR("the gradient fc.bias", adam.step(layer, Gradients{{{"weight", weight}, {"fc.bias", ones({2})}}}));
  CHECK_ERROR("given twice", adam.step(layer, Gradients{{{"weight", weight}, {"weight", weight}}}));
  for (nn::Linear other : {nn::Linear{4, 2}, nn::Linear{3, 2, {.bias = false}}})
    CHECK_ERROR("was made for another module", adam.step(other, {}));
  CHECK(equal(layer.weight, before));
  CHECK(adam.state[0].step.value() == Elements{{0}, Shape{}, DType::i64});
}

struct NormClipper {
  Attribute<double> limit{0.5};
  double norm_type = 2;
  WICK_MODULE(NormClipper, limit, norm_type);

  std::array<Tensor, 3> forward(const Tensor& weight, const Tensor& bias) const {
    Gradients gradients = layer_gradients(weight, bias);
    const Tensor total = clip_grad_norm(gradients, limit, norm_type);
    return {total, gradients["weight"], gradients["bias"]};
  }
};

TEST_CASE("gradients are clipped as PyTorch clips them") {
  const Checkpoint file = training_reference();
  const Tensor weight = file["gradients.weight"].select(0, 0);
  const Tensor bias = file["gradients.bias"].select(0, 0);
  for (const std::string name : {"1", "2", "inf"}) {
    const auto check_way = [&](Runner<NormClipper>& clip) {
      const auto results = clip.run<std::array<Tensor, 3>>(weight, bias);
      CHECK(results[0] == Near{file["clip_" + name + ".norm"]});
      CHECK(results[1] == Near{file["clip_" + name + ".weight"]});
      CHECK(results[2] == Near{file["clip_" + name + ".bias"]});
    };
    in_every_way(NormClipper{.norm_type = std::stod(name)}, check_way, weight, bias);
  }
  CHECK(equal(NormClipper{.limit = 100}(weight, bias)[1], weight));

  Gradients gradients = layer_gradients(weight, floats({-3, 0.25, 3}));
  clip_grad_value(gradients, 0.5);
  CHECK(gradients["bias"] == Elements{{-0.5, 0.25, 0.5}});
  CHECK_ERROR("max_norm must be at least 0", clip_grad_norm(gradients, -1));
  CHECK_ERROR("clip_value must be at least 0", clip_grad_value(gradients, -1));
}

template <class Norm>
void check_running_statistics(const std::string& name, Norm eager) {
  INFO(name);
  const Checkpoint file = training_reference();
  const std::vector<Tensor> inputs = file[name + ".inputs"].unbind();
  initialize(eager);
  train(eager);
  Norm compiled = eager;
  Instance instance{compile(compiled, inputs[0])};
  for (std::size_t step = 0; step < inputs.size(); ++step) {
    const Near expected{file[name + ".outputs"].select(0, step)};
    CHECK(eager(inputs[step]) == expected);
    CHECK(instance.run(inputs[step]) == expected);
  }
  copy_state(instance, compiled);
  for (const Norm& norm : {eager, compiled})
    for (auto&& [member, value] : named_buffers(norm)) CHECK(value == Near{file[name + '.' + member]});
}

TEST_CASE("norms in training mode update their running statistics as PyTorch does") {
  check_running_statistics("batch1d", nn::BatchNorm1d{3});
  check_running_statistics("batch2d", nn::BatchNorm2d{3, {.momentum = 0.3}});
  check_running_statistics("instance1d", nn::InstanceNorm1d{3, {.track_running_stats = true}});
}

TEST_CASE("a batch that has no statistics leaves the running ones alone") {
  nn::BatchNorm1d norm{3, {.affine = false}};
  initialize(norm);
  train(norm);
  CHECK_ERROR("batch_norm", norm(ones({1, 3})));
  CHECK_ERROR("channels differ from num_features", norm(ones({4, 1})));
  Instance instance{compile(norm, spec<float, dim("batch", 4), 3>)};
  CHECK(instance.run(ones({0, 3})).size(0) == 0);
  copy_state(instance, norm);
  CHECK(norm.running_mean.value() == Elements{{0, 0, 0}});
  CHECK(norm.running_var.value() == Elements{{1, 1, 1}});
}

}  // namespace
