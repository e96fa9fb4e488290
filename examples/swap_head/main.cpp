// One backbone with two heads. A running instance reads digits, then odd or even, then digits again.
#include "../support.hpp"

namespace {

namespace nn = wick::nn;
using wick::Tensor;

constexpr const char* usage =
    "swap_head DIGITS PARITY\n"
    "  DIGITS  the folder of the digits example, with its weights, images, labels and PyTorch's results\n"
    "  PARITY  the folder where train.py wrote the second head and PyTorch's results\n";

/// For each image, the likeliest class and its probability. Every head's results must have the same shapes.
using Verdict = std::pair<Tensor, Tensor>;

/// All that the classifier knows of its head.
struct Head {
  Verdict forward(const Tensor& features) const;
  WICK_INTERFACE(Head, forward);
};

template <class Layers>
struct Chooser {
  Layers layers;
  WICK_MODULE(Chooser, layers);

  Verdict forward(const Tensor& features) const {
    const Tensor probabilities = softmax(layers(features), -1);
    return {probabilities.argmax(-1), probabilities.amax(-1)};
  }
};

struct Classifier {
  nn::Linear backbone{64, 32};
  wick::Interface<Head> head;
  WICK_MODULE(Classifier, backbone, head);

  Verdict forward(const Tensor& images) const { return head(relu(backbone(images))); }
};

void classify(const std::vector<std::string>& arguments) {
  const std::string& digits = arguments[0];
  const std::string& parity = arguments[1];
  const Tensor images = wick::load_npy(digits + "/images.npy");
  const Tensor labels = wick::load_npy(digits + "/labels.npy");

  // The digit classifier's two layers become the backbone and the first head.
  const wick::Checkpoint file = wick::Checkpoint::open(digits + "/digits.safetensors");
  Chooser<nn::Linear> digit_head{{32, 10}};
  wick::load_weights(digit_head.layers, file, {.prefix = "fc2.", .allow_unused = true});
  Classifier net{.head = digit_head};
  wick::load_weights(net.backbone, file, {.prefix = "fc1.", .allow_unused = true});
  wick::Instance model{wick::compile(net, images)};

  const auto report = [&](const char* what, const Tensor& truth, const std::string& folder) {
    const auto [answers, confidence] = model.run<Verdict>(images);
    examples::print_accuracy(answers, truth, what);
    examples::compare(confidence, wick::load_npy(folder + "/expected.npy").amax(-1));
  };
  report("digits", labels, digits);

  Chooser<nn::Sequential<nn::Linear, nn::Tanh, nn::Linear>> parity_head{{{32, 16}, {}, {16, 2}}};
  wick::load_weights(parity_head.layers, parity + "/parity.safetensors");
  wick::swap_child<Head>(model, "head", parity_head);
  report("parities", labels % 2, parity);
  examples::save_if_asked(model.program(), {images});

  wick::swap_child<Head>(model, "head", digit_head);
  report("digits", labels, digits);
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 2, 2, usage, classify); }
