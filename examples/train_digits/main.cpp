// Trains a convolutional network on handwritten digits, from random weights.
#include <iomanip>
#include <numbers>

#include "../support.hpp"
#include "model.hpp"

namespace {

using train_digits::batch;
using wick::Tensor;

constexpr const char* usage =
    "train_digits EXAMPLES WEIGHTS [EPOCHS]\n"
    "  EXAMPLES  the folder of the examples, with the images and PyTorch's first losses\n"
    "  WEIGHTS   the .safetensors file to write\n"
    "  EPOCHS    20 unless given; 0 writes the starting weights\n";

/// One step for each whole batch, in order. It appends their losses.
void run_epoch(wick::Instance& step, const Tensor& images, const Tensor& labels, std::vector<float>& losses) {
  for (std::int64_t row = 0; row + batch <= labels.size(0).value(); row += batch) {
    // The views borrow the rows, so a step allocates nothing.
    const wick::View some_images{images.span<float>().data() + row * 64, {batch, 1, 8, 8}};
    const wick::View some_labels{labels.span<std::int64_t>().data() + row, {batch}};
    if (const wick::Status status = step.invoke({some_images, some_labels}); !status)
      throw std::runtime_error{std::string{status.message()}};
    losses.push_back(step.output(0).span<float>()[0]);
  }
}

void learn(const std::vector<std::string>& arguments) {
  const std::string& folder = arguments[0];
  const int epochs = arguments.size() > 2 ? examples::read_number(arguments[2], 0, 1000) : 20;
  auto [images, labels] = examples::training_digits(folder);

  train_digits::Trainer trainer;
  wick::initialize(trainer, /*seed=*/0);
  wick::Instance step{compile_step(trainer)};
  const wick::Slot rate = *step.program().slot("optimizer.lr");

  wick::Generator shuffler;
  std::vector<float> losses;
  for (int epoch = 0; epoch < epochs; ++epoch) {
    // The learning rate falls along half a cosine, in the same program.
    step.set(rate, trainer.optimizer.lr.value() * (1 + std::cos(std::numbers::pi * epoch / epochs)) / 2);
    losses.clear();
    run_epoch(step, images, labels, losses);
    if (epoch == 0) examples::compare_losses(losses, folder + "/train_digits/losses.npy");
    std::cout << "\repoch " << epoch + 1 << " of " << epochs << ": loss " << std::fixed << std::setprecision(4)
              << wick::tensor(losses).mean().item<float>() << (epoch + 1 == epochs ? "\n" : "") << std::flush;

    const Tensor order = randperm(labels.size(0), shuffler);
    images = images.index_select(0, order);
    labels = labels.index_select(0, order);
  }

  wick::copy_state(step, trainer);
  wick::save_weights(trainer.net, arguments[1]);
  const Tensor held_out = wick::load_npy(folder + "/digits/images.npy").reshape({-1, 1, 8, 8});
  examples::print_accuracy(trainer.net(held_out).argmax(-1), wick::load_npy(folder + "/digits/labels.npy"),
                           "held-out digits");
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 2, 3, usage, learn); }
