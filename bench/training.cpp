// Times the training step of examples/train_digits, for training.py, which times PyTorch's between the rounds.
//
//   training EXAMPLES     for each line of input, runs a round of steps and prints the CPU seconds that one took
#include <ctime>

#include "../examples/support.hpp"
#include "../examples/train_digits/model.hpp"

namespace {

void time_rounds(const std::vector<std::string>& arguments) {
  constexpr std::size_t steps = 20;
  const auto [images, labels] = examples::training_digits(arguments[0]);
  const std::vector<wick::Tensor> inputs = images.reshape({-1, 1, 8, 8}).split(train_digits::batch);
  const std::vector<wick::Tensor> targets = labels.split(train_digits::batch);
  train_digits::Trainer trainer;
  wick::initialize(trainer);
  wick::Instance step{compile_step(trainer)};

  for (std::string line; std::getline(std::cin, line);) {
    std::vector<float> losses(steps);
    step.reset();
    const std::clock_t start = std::clock();
    for (std::size_t index = 0; index < steps; ++index)
      losses[index] = step.run(inputs[index], targets[index]).item<float>();
    const double elapsed = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    if (!allclose(wick::tensor(losses), wick::load_npy(arguments[0] + "/train_digits/losses.npy"), 0, 1e-4))
      throw std::runtime_error{"the losses differ from PyTorch's"};
    std::cout << elapsed / steps << '\n' << std::flush;
  }
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 1, 1, "training EXAMPLES\n", time_rounds); }
