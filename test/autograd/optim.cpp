// Optimisers, schedules, clipping and the norms' training mode, against what make_training.py recorded of PyTorch.
#include "support/allocations.hpp"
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
  check_descent<RMSprop>("rmsprop", RMSpropOptions{});
  check_descent<RMSprop>(
      "centered",
      RMSpropOptions{.lr = 0.1, .alpha = 0.8, .eps = 0.01, .weight_decay = 0.05, .momentum = 0.7, .centered = true});
}

template <class Schedule>
struct Scheduled {
  Parameter distance{spec<double, 1>, 0.0};
  optim::SGD optimizer{distance, {.lr = 0.3}};
  Schedule schedule;
  WICK_MODULE(Scheduled, distance, optimizer, schedule);

  explicit Scheduled(const typename Schedule::Options& options) : schedule{optimizer, options} {}

  /// The learning rate that the step used.
  Tensor forward() {
    const Tensor before = distance;
    optimizer.step(distance, grad(distance, [&] { return distance.sum(); }));
    schedule.step(optimizer);
    return before - distance;
  }
};

template <class Schedule>
void check_schedule(const std::string& name, const typename Schedule::Options& options) {
  INFO(name);
  const TemporaryFolder folder;
  Scheduled<Schedule> eager{options};
  Instance instance{compile(eager)};
  for (int count = 0; const Tensor& rate : training_reference()["rates." + name].split(1)) {
    CAPTURE(count);
    CHECK(allclose(eager(), rate, 0, 1e-14));
    CHECK(allclose(instance.run(), rate, 0, 1e-14));
    if (++count != 6) continue;
    save_weights(instance, folder.path() / "last.safetensors");
    Scheduled<Schedule> resumed{options};
    load_weights(resumed, folder.path() / "last.safetensors");
    instance = Instance{compile(resumed)};
  }
  CHECK(count_allocations([&] { return instance.invoke({}); }) == 0);
}

TEST_CASE("schedules follow torch.optim.lr_scheduler, eagerly, compiled and after a checkpoint") {
  using namespace optim;
  using WarmCosine = SequentialLR<LinearLR, CosineAnnealingLR>;
  check_schedule<LinearLR>("linear_default", {});
  check_schedule<LinearLR>("linear", {.start_factor = 0.9, .end_factor = 0, .total_iters = 7});
  check_schedule<StepLR>("step", {.step_size = 3, .gamma = 0.5});
  check_schedule<CosineAnnealingLR>("cosine", {.t_max = 8, .eta_min = 0.01});
  check_schedule<WarmCosine>(
      "warm_cosine", {.first = {.start_factor = 0.1, .total_iters = 4}, .second = {.t_max = 12}, .milestone = 4});
  check_schedule<SequentialLR<LinearLR, SequentialLR<StepLR, CosineAnnealingLR>>>(
      "three", {.second = {.first = {.step_size = 2}, .second = {.t_max = 5}, .milestone = 5}, .milestone = 3});

  SGD sgd{Parameter{1}};
  CHECK_ERROR("start_factor must be above 0", LinearLR{sgd, {.start_factor = 0}});
  CHECK_ERROR("step_size must be at least 1, not 0", StepLR{sgd});
  CHECK_ERROR("t_max must be at least 1", WarmCosine{sgd, {.milestone = 1}});
  CHECK_ERROR("milestone must be at least 1", WarmCosine{sgd, {.second = {.t_max = 1}}});
  CHECK(sgd.lr.value() == 1e-3);
}

/// `Descent` with Adam, on parameters that are in no layer.
struct Loose {
  Parameter weight{2, 3};
  std::vector<Parameter> biases{Parameter{2}};
  optim::Adam tied{std::tie(weight, biases)};
  optim::Adam bare{weight};
  optim::Adam listed{biases};
  WICK_MODULE(Loose, weight, biases, tied, bare, listed);

  void forward(const Tensor& for_weight, const Tensor& for_bias, const Tensor& has_bias, const Tensor& is_tied) {
    const auto first = [&] { return (weight * for_weight).sum(); };
    const auto second = [&] { return (biases[0] * for_bias).sum(); };
    const auto both = [&] { return first() + cond(has_bias, second, [] { return zeros({}); }); };
    const auto apart = [&] {
      bare.step(weight, grad(weight, first));
      cond(has_bias, [&] { listed.step(biases, grad(biases, second)); }, [] {});
    };
    cond(is_tied, [&] { tied.step(std::tie(weight, biases), grad(std::tie(weight, biases), both)); }, apart);
  }
};

TEST_CASE("grad and optimisers take a bare parameter, a list and a tie") {
  const Checkpoint file = training_reference();
  const std::vector<Tensor> weights = file["gradients.weight"].unbind();
  const std::vector<Tensor> biases = file["gradients.bias"].unbind();
  for (const Tensor& is_tied : {zeros({}), ones({})}) {
    Loose eager;
    eager.weight = file["start.weight"];
    eager.biases[0] = file["start.bias"];
    Loose compiled = eager;
    Instance instance{compile(compiled, weights[0], biases[0], is_tied, is_tied)};
    for (std::size_t step = 0; step < weights.size(); ++step) {
      if (step == 3) {
        eager.tied.lr = eager.bare.lr = eager.listed.lr = 5e-4;
        for (const char* path : {"tied.lr", "bare.lr", "listed.lr"}) instance.set(*instance.program().slot(path), 5e-4);
      }
      const Tensor has_bias = step < 2 ? zeros({}) : ones({});
      eager(weights[step], biases[step], has_bias, is_tied);
      instance.run<void>(weights[step], biases[step], has_bias, is_tied);
    }
    copy_state(instance, compiled);
    for (const Loose* loose : {&eager, &compiled}) {
      CHECK(allclose(loose->weight, file["adam.weight"], 1e-6, 1e-6));
      CHECK(allclose(loose->biases[0], file["adam.bias"], 1e-6, 1e-6));
    }
    CHECK_ERROR("was made for another module", eager.bare.step(eager.biases, {}));
  }
}

struct Accumulating {
  nn::Linear layer{3, 2};
  optim::AdamW optimizer{layer, {.lr = 0.1, .eps = 0.5}};
  optim::GradientAccumulator accumulator{layer};
  Attribute<int> batches;
  WICK_MODULE(Accumulating, layer, optimizer, accumulator, batches);

  Gradients gradients(const Tensor& weight, const Tensor& bias, const Scalar& has_bias) {
    const auto of_bias = [&] { return square(layer.bias.value() * bias).sum(); };
    return grad(
        layer, [&] { return square(layer.weight * weight).sum() + cond(has_bias, of_bias, [] { return zeros({}); }); });
  }

  void forward(const Tensor& weight, const Tensor& bias) {
    accumulator.add(layer, gradients(weight, bias, Scalar{batches} == 1));
    const auto update = [&] { optimizer.step(layer, accumulator.take(layer) /= 2); };
    cond(Scalar{++batches} % 2 == 0, update, [] {});
  }
};

TEST_CASE("gradients add up over batches as PyTorch's do, and a parameter that no batch used is skipped") {
  const Checkpoint file = training_reference();
  const std::vector<Tensor> weights = file["gradients.weight"].unbind();
  const std::vector<Tensor> biases = file["gradients.bias"].unbind();
  Accumulating eager;
  load_weights(eager.layer, file, {.prefix = "start.", .allow_unused = true});
  Accumulating compiled = eager;
  Accumulating plain = eager;
  Instance instance{compile(compiled, weights[0], biases[0])};
  Gradients sum;
  for (std::size_t step = 0; step < weights.size(); ++step) {
    eager(weights[step], biases[step]);
    instance.run<void>(weights[step], biases[step]);
    sum += plain.gradients(weights[step], biases[step], step == 1);
    if (step % 2 == 1) plain.optimizer.step(plain.layer, std::exchange(sum, {}) *= 0.5);
  }
  copy_state(instance, compiled);
  for (const nn::Linear& layer : {eager.layer, compiled.layer, plain.layer})
    for (auto&& [name, value] : named_parameters(layer))
      CHECK(allclose(value, file["accumulated." + name], 1e-6, 1e-6));

  sum = layer_gradients(ones({2}), ones({2}));
  CHECK_ERROR("bias cannot be added: f32[2] and f32[1]", sum += layer_gradients(ones({2}), ones({1})));
  CHECK(sum["weight"] == Elements{{1, 1}});
  CHECK_ERROR("GradientAccumulator: was made for another module", eager.accumulator.take(nn::Linear{4, 2}));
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
  CHECK_ERROR("RMSprop: alpha must be at least 0", optim::RMSprop{layer, {.alpha = -1}});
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
