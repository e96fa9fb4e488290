// Stopping a training run and going on with it, from wick's checkpoints and from PyTorch's.
#include <string>
#include <vector>

#include "io/fixtures.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"

namespace {

using namespace wick;
using namespace wick::test;

/// Its first two layers are frozen, so compiling folds them into one.
struct Noisy {
  nn::Linear base{2, 4};
  nn::BatchNorm1d norm{4};
  nn::Dropout dropout{0.5};
  nn::Linear head{4, 1};
  WICK_MODULE(Noisy, base, norm, dropout, head);

  Tensor forward(const Tensor& x) { return head(dropout(norm(base(x)))); }
};

struct Run {
  Noisy net;
  optim::Adam optimizer{net, {.lr = 0.1}};
  Attribute<int> steps{0};
  WICK_MODULE(Run, net, optimizer, steps);

  explicit Run(std::uint64_t seed) {
    initialize(*this, seed);
    train(net.dropout);
    freeze(net.base);
    freeze(net.norm);
  }

  Tensor forward(const Tensor& x) {
    ++steps;
    auto [loss, gradients] = value_and_grad(net, [&] { return square(net(x) - Scalar{steps}).mean(); });
    optimizer.step(net, gradients);
    return loss;
  }
};

struct Fragile {
  Buffer total{spec<float, 1>, 0.0};
  WICK_MODULE(Fragile, total);

  Tensor forward(const Tensor& index) {
    total = total + 1;
    return index_select(total, 0, index);
  }
};

struct Knobs {
  Parameter gain{spec<float, 1>, 2.0};
  Attribute<double> real{0.5};
  Attribute<float> narrow{0.5f};
  Attribute<std::int64_t> wide{1};
  Attribute<int> small{1};
  Attribute<bool> flag{false};
  WICK_MODULE(Knobs, gain, real, narrow, wide, small, flag);
};

/// `Gated` of make_fixtures.py, with its parameters in another order than PyTorch's.
struct Gated {
  nn::Linear fc{2, 2};
  Parameter gain{2};
  Parameter spare{2};
  WICK_MODULE(Gated, fc, gain, spare);
};

template <class Optimizer>
struct Ported {
  Gated net;
  Optimizer optimizer;
  WICK_MODULE(Ported, net, optimizer);

  template <class Options>
  explicit Ported(const Options& options) : optimizer{net, options} {}

  void step() {
    Gradients gradients = grad(net, [&] { return square(net.fc(floats({1, -2})) * net.gain).sum(); });
    optimizer.step(net, gradients);
  }
};

template <class Optimizer, class Options>
void check_goes_on(const std::string& name, const Options& options) {
  CAPTURE(name);
  const Checkpoint file = Checkpoint::open(fixture("optimizers.pt"));
  Ported<Optimizer> trainer{options};
  // The state of a parameter that PyTorch never updated must not survive loading.
  for (auto& [path, buffer] : named_buffers(trainer)) buffer = 7;
  load_weights(trainer, file, {.key = name});
  CHECK(trainer.optimizer.lr.value() == 0.03);
  CHECK(trainer.optimizer.state[3].step.value() == Elements{{0}, Shape{}, DType::i64});
  trainer.step();
  trainer.step();
  for (const auto& [path, parameter] : named_parameters(trainer.net)) {
    if (path != "spare") CHECK(parameter == Near{file[name + "_after." + path]});
  }
}

}  // namespace

TEST_CASE("V8: a resumed run equals the unbroken one, eagerly and compiled") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "last.safetensors";
  const Tensor x = random_tensor({6, 2});

  Run unbroken{1};
  Instance compiled{compile(unbroken, x)};
  for (int step = 0; step < 3; ++step) {
    unbroken(x);
    compiled.run(x);
  }
  unbroken.optimizer.lr = 0.003;
  compiled.set(*compiled.program().slot("optimizer.lr"), 0.003);

  Run eager{2};
  save_weights(unbroken, path);
  load_weights(eager, path);
  CHECK(eager.steps.value() == 3);

  Run loaded{3};
  save_weights(compiled, path);
  load_weights(loaded, path);
  Instance resumed{compile(loaded, x)};

  for (int step = 0; step < 3; ++step) {
    CHECK(equal(eager(x), unbroken(x)));
    CHECK(equal(resumed.run(x), compiled.run(x)));
  }

  // An instance writes the file that its module would, also once its program has been saved and loaded.
  copy_state(compiled, loaded);
  save_weights(loaded, folder.path() / "module");
  save_weights(resumed, path);
  CHECK((read_file(path) == read_file(folder.path() / "module")));
  compile(loaded, x).save(folder.path() / "program", {.debug = false});
  save_weights(Instance{*Program::load(folder.path() / "program")}, path);
  CHECK((read_file(path) == read_file(folder.path() / "module")));
}

TEST_CASE("V8: an instance that has no whole checkpoint leaves the old file") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("last.safetensors", "precious");
  Noisy net;
  initialize(net);
  Instance folded{compile(net, spec<float, 1, 2>)};
  CHECK_ERROR("norm.running_mean is not in the program", save_weights(folded, path));
  const Instance taken = std::move(folded);
  CHECK_ERROR("moved from", save_weights(folded, path));  // NOLINT(bugprone-use-after-move)
  Instance spoiled{compile(Fragile{}, spec<std::int64_t, 1>, CompileOptions{.optimize = false})};
  CHECK_THROWS_AS(spoiled.run(tensor({std::int64_t{5}})), Error);
  CHECK_ERROR("failed half-way", save_weights(spoiled, path));
  CHECK(read_file(path) == "precious");
}

TEST_CASE("V8: attributes are saved exactly and are no tensors, and a file without them loads") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "knobs";
  for (const double real : {0.1, -0.0, 5e-324, detail::math::infinity, detail::math::not_a_number}) {
    Knobs saved;
    saved.real = real;
    saved.narrow = 0.1f;
    saved.wide = std::numeric_limits<std::int64_t>::min() + 1;
    saved.small = -7;
    saved.flag = true;
    save_weights(saved, path);
    Knobs knobs;
    load_weights(knobs, path);
    CHECK(std::bit_cast<std::uint64_t>(knobs.real.value()) == std::bit_cast<std::uint64_t>(real));
    CHECK(knobs.narrow.value() == 0.1f);
    CHECK(knobs.wide.value() == saved.wide.value());
    CHECK(knobs.small.value() == -7);
    CHECK(knobs.flag.value());
  }
  // PyTorch's strict loading would refuse any other.
  CHECK(Checkpoint::open(path).names() == std::vector<std::string>{"gain"});

  Knobs knobs;
  load_weights(knobs, path, {.skip = {"small"}});
  CHECK(knobs.small.value() == 1);
  const auto file_with = [](const std::string& metadata) {
    return checkpoint_in(safetensors_file(R"({"__metadata__":{"format":"pt")" + metadata +
                                              R"(},"gain":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})",
                                          bytes_of({3.f})));
  };
  load_weights(knobs, file_with(""));
  CHECK(knobs.gain == Elements{{3}});
  CHECK(knobs.narrow.value() == 0.1f);
  load_weights(knobs, file_with(R"(,"wick:real":"F64 3f50624dd2f1a9fc","wick:other":"I64 1")"));
  CHECK(knobs.real.value() == 0.001);
  CHECK_ERROR("wrong type: small", load_weights(knobs, file_with(R"(,"wick:small":"I64 100000000")")));
  CHECK_ERROR("wrong type: wide", load_weights(knobs, file_with(R"(,"wick:wide":"F64 3fe0000000000000")")));
  for (const std::string text : {"", "F64", "F64 x", "F32 0", "BOOL 2", "I64 1 "})
    CHECK_ERROR("real is damaged", load_weights(knobs, file_with(R"(,"wick:real":")" + text + '"')));
}

TEST_CASE("V27: training goes on from the state of PyTorch's optimisers") {
  check_goes_on<optim::Adam>("adam", optim::AdamOptions{});
  check_goes_on<optim::Adam>("old_adam", optim::AdamOptions{});
  check_goes_on<optim::AdamW>("adamw", optim::AdamWOptions{.betas = {0.8, 0.5}, .amsgrad = true});
  check_goes_on<optim::SGD>("sgd", optim::SGDOptions{.momentum = 0.9, .dampening = 0.5});
  check_goes_on<optim::RMSprop>("rmsprop", optim::RMSpropOptions{.alpha = 0.9, .momentum = 0.5, .centered = true});

  const Checkpoint file = Checkpoint::open(fixture("optimizers.pt"));
  Ported<optim::Adam> other{optim::AdamOptions{.betas = {0.9, 0.5}}};
  CHECK_ERROR("optimizer.betas.1 is 0.999 in the file and 0.5 in the module",
              load_weights(other, file, {.key = "adam"}));
  load_weights(other, file, {.key = "adam", .skip = {"optimizer.betas"}});
  CHECK_ERROR("2 parameter groups", load_weights(other, file, {.key = "groups"}));
  load_weights(other, file, {.key = "groups", .skip = {"optimizer"}});
  CHECK_ERROR("unused: optimizer.state.0.momentum_buffer", load_weights(other, file, {.key = "sgd"}));
}
