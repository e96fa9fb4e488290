// Saves the network that examples/train_digits trains as a program for the page.
#include "../support.hpp"
#include "../train_digits/model.hpp"

namespace {

/// Images [batch, 1, 8, 8] -> probabilities [batch, 10].
struct Classifier {
  train_digits::Net net;
  WICK_MODULE(Classifier, net);

  wick::Tensor forward(const wick::Tensor& images) const { return softmax(net(images), -1); }
};

void save(const std::vector<std::string>& arguments) {
  Classifier classifier;
  wick::load_weights(classifier.net, arguments[0]);
  wick::compile(classifier, wick::spec<float, wick::dim("batch", 16), 1, 8, 8>).save(arguments[1]);
}

}  // namespace

int main(int argc, char** argv) { return examples::run(argc, argv, 2, 2, "save WEIGHTS PROGRAM\n", save); }
