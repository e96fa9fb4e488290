// What frozen parameters cost an optimiser, its program and its checkpoints, and saving only the others.
#include "support/checks.hpp"
#include "support/paths.hpp"

namespace {

using namespace wick;
using namespace wick::test;

struct Tuner {
  nn::Sequential<nn::Linear, nn::Tanh, nn::Linear> net;
  optim::Adam optimizer{net, {.lr = 0.1}};
  WICK_MODULE(Tuner, net, optimizer);

  explicit Tuner(int width) : net{{width, width}, {}, {width, 1}} {
    initialize(*this);
    freeze(net.get<0>());
  }

  Tensor forward(const Tensor& x) {
    auto [loss, gradients] = value_and_grad(net, [&] { return square(net(x) - 1).mean(); });
    optimizer.step(net, gradients);
    return loss;
  }
};

TEST_CASE("a frozen parameter has no state in a program or a checkpoint, and can still be unfrozen") {
  constexpr std::size_t frozen_bytes = sizeof(float) * 128 * 128;
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "last.safetensors";
  const Tensor x = random_tensor({2, 128});
  Tuner eager{128};
  const std::vector<unsigned char> bytes = compile(eager, x).to_bytes();
  CHECK(bytes.size() < frozen_bytes * 3 / 2);
  Instance instance{*Program::from_bytes(bytes.data(), bytes.size())};
  eager(x);
  instance.run(x);
  const auto shares_zeros = [](const Tuner& tuner) {
    const auto& state = tuner.optimizer.state;
    return state[0].exp_avg.value().view().data() == state[1].exp_avg.value().view().data();
  };
  CHECK(shares_zeros(eager));

  for (const bool is_compiled : {false, true}) {
    is_compiled ? save_weights(instance, path) : save_weights(eager, path);
    const std::vector<std::string> names = Checkpoint::open(path).names();
    CHECK(std::ranges::count_if(names, [](const std::string& name) { return name.starts_with("optimizer."); }) == 6);
    CHECK(std::filesystem::file_size(path) < frozen_bytes * 3 / 2);

    Tuner resumed{128};
    for (auto& [name, buffer] : named_buffers(resumed)) buffer = 7;
    load_weights(resumed, path);
    CHECK(shares_zeros(resumed));
    Tuner unbroken = eager;
    unfreeze(resumed);
    unfreeze(unbroken);
    Instance thawed{compile(resumed, x)};
    for (int count = 0; count < 3; ++count) CHECK(thawed.run(x) == Near{unbroken(x)});
    CHECK(!equal(unbroken.net.get<0>().weight, eager.net.get<0>().weight));
    CHECK(resumed.optimizer.state[0].exp_avg.value().abs().sum().item<float>() == 0);
  }

  save_weights(eager.net, path);
  CHECK_ERROR("missing: optimizer.state.0.exp_avg",
              load_weights(eager, path, {.rename = [](const std::string& name) { return "net." + name; }}));
}

TEST_CASE("to_cpp gives an optimiser's state the start value 0") {
  const std::string text = to_cpp(trace(Tuner{3}, ones({2, 3})));
  const std::size_t first = text.find("wick::Buffer exp_avg{");
  REQUIRE(first != std::string::npos);
  CHECK(text.substr(first, text.find(';', first) - first).ends_with(", 0}"));
}

// Release 0.1 saved a Tuner{3} after one step with nothing frozen, and a second with the first layer frozen.
TEST_CASE("a checkpoint of release 0.1 opens whole, with the state of its frozen parameters") {
  const Checkpoint file = Checkpoint::open(source_folder() / "test/autograd/frozen-0.1.safetensors");
  Tuner tuner{3};
  load_weights(tuner, file);
  const TemporaryFolder folder;
  save_weights(Instance{compile(tuner, ones({2, 3}))}, folder.path() / "again.safetensors");
  const Checkpoint again = Checkpoint::open(folder.path() / "again.safetensors");
  REQUIRE(again.names() == file.names());
  for (const std::string& name : file.names()) CHECK(equal(again[name], file[name]));
  CHECK(tuner.optimizer.state[0].step.value().item<std::int64_t>() == 1);
  CHECK(tuner.optimizer.state[2].step.value().item<std::int64_t>() == 2);
}

TEST_CASE("trained_only saves the parameters that are not frozen, which load onto the base model") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "head.safetensors";
  const Tensor x = random_tensor({2, 3});
  Tuner tuner{3};
  Instance instance{compile(tuner, x)};
  instance.run(x);
  copy_state(instance, tuner);
  for (const bool is_compiled : {false, true}) {
    if (is_compiled) save_weights(instance, path, {.trained_only = true});
    else save_weights(tuner, path, {.trained_only = true});
    CHECK(Checkpoint::open(path).names() == std::vector<std::string>{"net.2.bias", "net.2.weight"});
    auto base = Tuner{3}.net;
    CHECK(!equal(base(x), tuner.net(x)));
    load_weights(base, path, {.prefix = "net.", .allow_missing = true});
    CHECK(equal(base(x), tuner.net(x)));
  }
  freeze(tuner);
  CHECK_ERROR("no parameter is trained", save_weights(tuner, path, {.trained_only = true}));
  CHECK(Checkpoint::open(path).names().size() == 2);
}

}  // namespace
