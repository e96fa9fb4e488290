// A classifier of handwritten digits. The compiler traces it, and its bytecode is generated at start-up.
//
//   digits [FOLDER]     FOLDER holds the files that train.py wrote
#include <iomanip>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include <wick/wick.hpp>

#include "../saving.hpp"

namespace {

namespace nn = wick::nn;
using wick::Tensor;

struct Digits {
  nn::Linear fc1{64, 32};
  nn::Linear fc2{32, 10};
  double temperature = 1.0;
  WICK_MODULE(Digits, fc1, fc2, temperature);

  constexpr Tensor forward(Tensor x) const { return softmax(fc2(relu(fc1(x))) / temperature, -1); }
};

// Change a size above, and this is a compile error that names the layer and the line.
constexpr auto graph = wick::static_trace<Digits, wick::spec<float, 1, 64>>;
static_assert(graph.output_shape(0) == wick::Shape{1, 10});

struct Answer {
  Tensor image;  ///< [1, 64]: eight rows of eight pixels, from 0 to 1.
  std::int64_t digit;
  float probability;
};

/// Draws the images side by side, each above what the model made of it.
void draw(std::span<const Answer> answers) {
  const char* shades[] = {"  ", "░░", "▒▒", "▓▓", "██"};
  for (std::size_t row = 0; row < 8; ++row) {
    for (const Answer& answer : answers)
      for (const float ink : answer.image.span<float>().subspan(8 * row, 8))
        std::cout << shades[(ink > 0.125f) + (ink > 0.375f) + (ink > 0.625f) + (ink > 0.875f)];
    std::cout << '\n';
  }
  for (const Answer& answer : answers)
    std::cout << "   " << answer.digit << " (" << std::setw(5) << 100 * answer.probability << "%)   ";
  std::cout << '\n';
}

int classify(const std::string& folder) {
  Digits net;
  wick::load_weights(net, folder + "/digits.safetensors");
  const wick::Program program = wick::compile(net, graph);
  std::cout << "The graph, traced by the compiler:\n\n" << graph << '\n';
  std::cout << "The bytecode, generated at start-up:\n\n" << program << '\n';

  const Tensor images = wick::load_npy(folder + "/images.npy");
  const Tensor labels = wick::load_npy(folder + "/labels.npy");
  const std::int64_t count = images.size(0).value();
  examples::save_if_asked(program, {images.slice(0, 0, 1)});

  wick::Instance model{program};
  std::vector<Answer> answers;
  int right = 0;
  for (std::int64_t row = 0; row < count; ++row) {
    const Tensor image = images.slice(0, row, row + 1);
    const Tensor probabilities = model.run(image);
    const auto digit = probabilities.argmax(-1).item<std::int64_t>();
    right += digit == labels.select(0, row).item<std::int64_t>();
    if (answers.size() < 5) answers.push_back({image, digit, probabilities.select(1, digit).item<float>()});
  }

  const double accuracy = 100.0 * right / static_cast<double>(count);
  std::cout << std::fixed << std::setprecision(1);
  draw(answers);
  std::cout << "\nAccuracy: " << accuracy << "% (" << right << " of " << count << " held-out digits)\n";
  return accuracy >= 95 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return classify(argc > 1 ? argv[1] : ".");
  } catch (const wick::Error& error) {
    std::cerr << "digits: " << error.what() << '\n';
    return 1;
  }
}
