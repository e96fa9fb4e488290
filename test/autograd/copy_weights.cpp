// Handing a learner's weights to an actor. The learner's own module, called eagerly, gives the expected results.
#include "support/allocations.hpp"
#include "support/checks.hpp"

namespace {

using namespace wick;
using namespace wick::test;

using Net = nn::Sequential<nn::Linear, nn::Linear, nn::BatchNorm1d, nn::Linear>;

Net make_net(std::uint64_t seed, int outputs = 2, bool has_bias = true) {
  Net net{{64, 64}, {64, 4}, nn::BatchNorm1d{4}, {4, outputs, {.bias = has_bias}}};
  initialize(net, seed);
  return net;
}

struct Learner {
  Net net = make_net(1);
  optim::SGD optimizer{net, {.lr = 0.1}};
  WICK_MODULE(Learner, net, optimizer);

  Learner() {
    freeze(net.get<0>());
    train(net);
  }
  void forward(const Tensor& x) {
    optimizer.step(net, grad(net, [&] { return square(net(x) - 1).mean(); }));
  }
};

TEST_CASE("an actor gets a learner's weights, running statistics and frozen weights without tracing again") {
  const Tensor x = random_tensor({5, 64});
  Learner learner;
  Net net = make_net(2);
  const Graph graph = trace(net, x);
  const Program program = compile(learner, x);
  const std::vector<unsigned char> bytes = program.to_bytes();
  const std::vector<unsigned char> acting = compile(net, graph, CompileOptions{.live_weights = true}).to_bytes();
  for (const bool is_loaded : {false, true}) {
    Instance step{is_loaded ? *Program::from_bytes(bytes.data(), bytes.size()) : program};
    Instance actor{*Program::from_bytes(acting.data(), acting.size())};
    for (int round = 0; round < 2; ++round) {
      step.run<void>(x);
      copy_state(step, learner);
      net = learner.net;
      eval(net);
      CHECK(!allclose(actor.run(x), net(x), 1e-3, 1e-3));
      Status status;
      const std::size_t allocations = count_allocations([&] { status = copy_weights(step, actor, {.from = "net"}); });
      REQUIRE(status);
      if (!is_loaded || round > 0) CHECK(allocations == 0);
      CHECK(actor.run(x) == Near{net(x)});
    }
    actor.reset();
    copy_weights(net, actor);
    CHECK(actor.run(x) == Near{net(x)});
  }
}

TEST_CASE("a graph is compiled with new weights without tracing again") {
  const Tensor x = random_tensor({5, 64});
  const Graph graph = trace(make_net(1), x);
  const Net other = make_net(2);
  CHECK(Instance{compile(other, graph)}.run(x) == Near{other(x)});
}

TEST_CASE("weights that do not fit an actor are refused, and nothing changes") {
  const Tensor x = random_tensor({5, 64});
  const Learner learner;
  const Instance step{compile(learner, x)};
  const auto refuses = [&](std::string_view cause, const Net& net, bool is_live, const CopyWeightsOptions& options) {
    Instance actor{compile(net, x, CompileOptions{.live_weights = is_live})};
    const Tensor before = actor.run(x);
    Status status;
    CHECK(count_allocations([&] { status = copy_weights(step, actor, options); }) == 0);
    INFO(status.message());
    CHECK(std::string_view{status.message()}.find(cause) != std::string_view::npos);
    if (options.from == "net") CHECK_ERROR(std::string{cause}.c_str(), copy_weights(learner.net, actor, options.to));
    CHECK(equal(actor.run(x), before));
  };
  refuses("3.weight is f32[2, 4] in the source and f32[3, 4] in the target", make_net(2, 3), true, {.from = "net"});
  refuses("the target lacks the source's", make_net(2, 2, false), true, {.from = "net"});
  refuses("compile that with {.live_weights = true}", make_net(2), false, {.from = "net"});
  refuses("the source has net.0.weight where the target has 0.weight", make_net(2), true, {});
  refuses("the source has no weights at 'nut'", make_net(2), true, {.from = "nut"});
  refuses("the target has no weights at 'net'", make_net(2), true, {.from = "net", .to = "net"});

  Instance actor{compile(make_net(2), x, CompileOptions{.live_weights = true})};
  CHECK_ERROR("the source lacks the target's 3.bias", copy_weights(make_net(2, 2, false), actor));
  CHECK_ERROR("reduced precision",
              compile(make_net(2), x, CompileOptions{.weights = WeightType::i8, .live_weights = true}));
  const Instance taken = std::move(actor);
  CHECK(!copy_weights(taken, actor));  // NOLINT(bugprone-use-after-move)
}

}  // namespace
