// Whole training steps: forward, backward and the optimiser together.
#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/paths.hpp"
#include "train_digits/model.hpp"

namespace {

using namespace wick;
using namespace wick::test;

TEST_CASE("the digits' training step allocates nothing, from the first on") {
  train_digits::Trainer trainer;
  initialize(trainer);
  Instance step{compile_step(trainer)};
  const Tensor images = random_tensor({train_digits::batch, 1, 8, 8});
  const Tensor labels = arange(train_digits::batch) % 10;
  std::array<float, 3> losses{};
  const auto learn = [&] {
    for (float& loss : losses)
      if (step.invoke({images.view(), labels.view()})) loss = step.output(0).span<float>()[0];
  };
  CHECK(count_allocations(learn) == 0);
  CHECK(losses[2] > 0);
  CHECK(losses[2] < losses[0]);
}

struct NoisyTrainer {
  nn::Sequential<nn::Linear, nn::BatchNorm1d, nn::Dropout, nn::Linear> net{{3, 8}, {8}, {0.25}, {8, 2}};
  optim::SGD optimizer{net, {.lr = 0.1, .momentum = 0.5, .weight_decay = 0.1}};
  WICK_MODULE(NoisyTrainer, net, optimizer);

  Tensor forward(const Tensor& x, const Tensor& labels) {
    const auto [loss, gradients] = value_and_grad(net, [&] { return cross_entropy(net(x), labels); });
    optimizer.step(net, gradients);
    optimizer.lr *= 0.9;
    return loss;
  }
};

TEST_CASE("a step with dropout, batch norm, a frozen layer and a schedule is the same eagerly and from a saved file") {
  NoisyTrainer eager;
  initialize(eager);
  train(eager);
  freeze(eager.net.get<0>());
  const Tensor frozen = eager.net.get<0>().weight;
  NoisyTrainer compiled = eager;
  constexpr auto batch = dim("batch", 8);
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "step.wick";
  compile(compiled, spec<float, batch, 3>, spec<std::int64_t, batch>).save(path);
  const Result<Program> program = Program::load(path);
  REQUIRE(program);
  Instance step{*program};
  for (const int rows : {8, 5, 6}) {
    const Tensor x = random_tensor({rows, 3});
    const Tensor labels = arange(rows) % 2;
    CHECK(step.run(x, labels) == Near{eager(x, labels)});
  }
  copy_state(step, compiled);
  for (const NoisyTrainer& trainer : {eager, compiled}) {
    CHECK(equal(trainer.net.get<0>().weight, frozen));
    CHECK(trainer.net.get<1>().num_batches_tracked.value() == Elements{{3}, Shape{}, DType::i64});
    CHECK(trainer.net.get<2>().generator.offset.value() == 3);
    CHECK(trainer.optimizer.lr.value() == doctest::Approx(0.0729));
  }
  CHECK(compiled.net.get<1>().running_var.value() == Near{eager.net.get<1>().running_var.value()});
  CHECK(compiled.net.get<3>().weight == Near{eager.net.get<3>().weight});
}

}  // namespace
