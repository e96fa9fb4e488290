// The digit classifier, with its linear layers run by CBLAS and its softmax by wick.
#include "../support.hpp"
#include "compiler.hpp"

namespace {

namespace nn = wick::nn;
using wick::Tensor;

struct Layers {
  nn::Linear fc1{64, 32};
  nn::Linear fc2{32, 10};
  WICK_MODULE(Layers, fc1, fc2);

  Tensor forward(const Tensor& x) const { return fc2(relu(fc1(x))); }
};

struct Digits {
  wick::ProgramModule layers;
  WICK_MODULE(Digits, layers);

  Tensor forward(const Tensor& x) const { return softmax(layers(x), -1); }
};

constexpr auto images = wick::spec<float, wick::dim("batch", 512), 64>;

void show_refusal() {
  nn::Sequential<nn::Linear, nn::Tanh> other{{64, 10}, {}};
  wick::initialize(other, /*seed=*/0);
  try {
    wick::to_backend(blas::Compiler{}, other, images);
  } catch (const wick::Error& error) {
    std::cout << "A model with a tanh: " << error.what() << '\n';
  }
}

void classify(const std::vector<std::string>& arguments) {
  const std::string& folder = arguments[0];
  const std::string& file = arguments[1];

  Layers layers;
  wick::load_weights(layers, folder + "/digits.safetensors");
  const Digits net{wick::ProgramModule{wick::to_backend(blas::Compiler{}, layers, images)}};
  wick::compile(net, images).save(file);

  std::cout << "Without the back end: " << wick::Program::load(file).status().message() << '\n';
  show_refusal();

  const wick::Result<wick::Program> program =
      wick::Program::load(file, {.objects = {wick::backend_loader<blas::Runner>()}});
  if (!program) throw wick::Error{program.status().message()};

  const Tensor probabilities = wick::Instance{*program}.run(wick::load_npy(folder + "/images.npy"));
  examples::print_accuracy(probabilities.argmax(-1), wick::load_npy(folder + "/labels.npy"), "digits");
  examples::compare(probabilities, folder + "/expected.npy");
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(argc, argv, 2, 2, "blas_backend DIGITS_FOLDER OUTPUT.wick\n", classify);
}
