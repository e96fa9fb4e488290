// Teaches a new head to tell odd digits from even ones, on the frozen first layer of the digit classifier.
#include "../support.hpp"

namespace {

namespace nn = wick::nn;
using wick::Tensor;

constexpr const char* usage =
    "fine_tune EXAMPLES WEIGHTS [EPOCHS]\n"
    "  EXAMPLES  the folder of the examples, with the images, the backbone and PyTorch's first losses\n"
    "  WEIGHTS   the .safetensors file to write\n"
    "  EPOCHS    20 unless given; 0 writes the starting weights\n";

/// Images [batch, 64] -> the logit of being odd, [batch].
struct Parity {
  nn::Linear backbone{64, 32};
  nn::Sequential<nn::Linear, nn::Tanh, nn::Linear> head{{32, 16}, {}, {16, 1}};
  WICK_MODULE(Parity, backbone, head);

  Tensor forward(const Tensor& images) const { return head(relu(backbone(images))).squeeze(1); }
};

struct Tuner {
  Parity net;
  wick::optim::SGD optimizer{net, {.lr = 0.05, .momentum = 0.9}};
  WICK_MODULE(Tuner, net, optimizer);

  Tensor forward(const Tensor& images, const Tensor& is_odd) {
    auto [loss, gradients] =
        wick::value_and_grad(net, [&] { return binary_cross_entropy_with_logits(net(images), is_odd); });
    wick::clip_grad_norm(gradients, 0.5);
    optimizer.step(net, gradients);
    return loss;
  }
};

void tune(const std::vector<std::string>& arguments) {
  const std::string& folder = arguments[0];
  const int epochs = arguments.size() > 2 ? examples::read_number(arguments[2], 0, 1000) : 20;
  const auto [images, labels] = examples::training_digits(folder);
  const std::vector<Tensor> inputs = images.split(32);
  const std::vector<Tensor> targets = (labels % 2).to(wick::DType::f32).split(32);

  Tuner tuner;
  wick::initialize(tuner, /*seed=*/0);
  wick::load_weights(tuner.net.backbone, folder + "/digits/digits.safetensors",
                     {.prefix = "fc1.", .allow_unused = true});
  wick::freeze(tuner.net.backbone);

  // The last batch is smaller, so its size is dynamic.
  constexpr auto batch = wick::dim("batch", 32);
  wick::Instance step{wick::compile(tuner, wick::spec<float, batch, 64>, wick::spec<float, batch>)};
  for (int epoch = 0; epoch < epochs; ++epoch) {
    std::vector<float> losses;
    for (std::size_t index = 0; index < inputs.size(); ++index)
      losses.push_back(step.run(inputs[index], targets[index]).item<float>());
    if (epoch == 0) examples::compare_losses(losses, folder + "/fine_tune/losses.npy");
    std::cout << "epoch " << epoch + 1 << ": loss " << wick::tensor(losses).mean().item<float>() << '\n';
  }

  wick::copy_state(step, tuner);
  wick::save_weights(tuner.net, arguments[1]);
  const Tensor is_odd = tuner.net(wick::load_npy(folder + "/digits/images.npy")) > 0;
  examples::print_accuracy(is_odd, wick::load_npy(folder + "/digits/labels.npy") % 2, "held-out parities");
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 2, 3, usage, tune); }
