// Prints the five ImageNet classes that a picture most likely shows.
#include <fstream>
#include <iomanip>

#include "../support.hpp"
#include "image.hpp"
#include "model.hpp"

namespace {

constexpr const char* usage =
    "resnet18 FOLDER CLASSES IMAGE [EXPECTED]\n"
    "  FOLDER    holds model.safetensors of timm/resnet18.a1_in1k\n"
    "  CLASSES   a text file with the name of a class on each line\n"
    "  IMAGE     a JPEG or PNG\n"
    "  EXPECTED  an .npy file of logits to compare with\n";

std::vector<std::string> read_classes(const std::string& path) {
  std::ifstream file{path};
  std::vector<std::string> names;
  for (std::string line; std::getline(file, line);) names.push_back(line);
  if (names.size() != 1000) throw std::runtime_error{path + " is not a file of 1000 class names"};
  return names;
}

void classify(const std::vector<std::string>& arguments) {
  const std::vector<std::string> classes = read_classes(arguments[1]);
  const wick::Tensor image = resnet::preprocess(resnet::read_image(arguments[2]));

  resnet::ResNet18 net;
  wick::load_weights(net, arguments[0] + "/model.safetensors");
  wick::Instance model{wick::compile(net, image)};
  const wick::Tensor logits = model.run(image);
  examples::save_if_asked(model.program(), {image});

  const auto [probabilities, indices] = topk(softmax(logits, -1), 5);
  std::cout << std::fixed << std::setprecision(1);
  for (std::size_t rank = 0; rank < 5; ++rank) {
    const auto index = static_cast<std::size_t>(indices.span<std::int64_t>()[rank]);
    std::cout << std::setw(5) << 100 * probabilities.span<float>()[rank] << "% " << classes[index] << '\n';
  }
  if (arguments.size() > 3) examples::compare(logits, arguments[3]);
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 3, 4, usage, classify); }
