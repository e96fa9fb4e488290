// A digit classifier that stops at the first of its three exits that is sure enough. The later stages then do not run.
#include "../support.hpp"

namespace {

namespace nn = wick::nn;
using wick::Tensor;

constexpr const char* usage =
    "early_exit WEIGHTS DIGITS [EXPECTED]\n"
    "  WEIGHTS   the file that train.py wrote\n"
    "  DIGITS    a folder that holds images.npy and labels.npy\n"
    "  EXPECTED  an .npy file of the probabilities to compare with\n";

struct Stage {
  nn::Linear body;
  nn::Linear exit;
  WICK_MODULE(Stage, body, exit);

  constexpr Stage(int inputs, int width) : body{inputs, width}, exit{width, 10} {}

  /// The new features, and the probability of each digit.
  constexpr std::pair<Tensor, Tensor> forward(const Tensor& x) const {
    const Tensor features = relu(body(x));
    return {features, softmax(exit(features), -1)};
  }
};

struct Answer {
  BOOST_HANA_DEFINE_STRUCT(Answer, (Tensor, probabilities), (Tensor, exit));
};

struct EarlyExit {
  static constexpr std::size_t exits = 3;
  std::array<Stage, exits> stages{{{64, 8}, {72, 16}, {88, 48}}};  ///< Each sees the image and all earlier features.
  wick::Attribute<double> threshold{0.95};
  WICK_MODULE(EarlyExit, stages, threshold);

  constexpr Answer forward(const Tensor& image) const { return from_stage(0, image); }

  constexpr Answer from_stage(std::size_t index, const Tensor& x) const {
    const std::pair<Tensor, Tensor> result = stages[index](x);
    const auto leave = [&] { return Answer{result.second, wick::full({}, index, wick::DType::i64)}; };
    const auto go_on = [&] { return from_stage(index + 1, wick::cat({x, result.first}, -1)); };
    // The `if` is decided while tracing, and the `cond` for each image.
    if (index + 1 == exits) return leave();
    return wick::cond(result.second.amax() >= threshold, leave, go_on);
  }
};

void classify(const std::vector<std::string>& arguments) {
  EarlyExit net;
  wick::load_weights(net, arguments[0]);
  wick::Instance model{wick::compile(net, wick::spec<float, 64>)};

  std::array<int, EarlyExit::exits> left{};
  std::vector<Tensor> rows;
  const std::vector<Tensor> images = wick::load_npy(arguments[1] + "/images.npy").unbind();
  examples::save_if_asked(model.program(), {images.at(0)});
  for (const Tensor& image : images) {
    const auto answer = model.run<Answer>(image);
    ++left.at(static_cast<std::size_t>(answer.exit.item<std::int64_t>()));
    rows.push_back(answer.probabilities);
  }

  const Tensor probabilities = wick::stack(rows, 0);
  for (std::size_t index = 0; index < left.size(); ++index)
    std::cout << "exit " << index + 1 << ": " << left[index] << " rows\n";
  examples::print_accuracy(probabilities.argmax(-1), wick::load_npy(arguments[1] + "/labels.npy"), "digits");
  if (arguments.size() > 2) examples::compare(probabilities, arguments[2]);
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 2, 3, usage, classify); }
