// Saves the digit classifier, and a model that needs one operator more, for size_run.cpp. Prints the former's
// operators.
#include <iostream>

#include <wick/wick.hpp>

namespace {

using namespace wick;

struct Digits {
  nn::Linear fc1{64, 32};
  nn::Linear fc2{32, 10};
  double temperature = 1.0;
  WICK_MODULE(Digits, fc1, fc2, temperature);

  constexpr Tensor forward(const Tensor& x) const { return softmax(fc2(relu(fc1(x))) / temperature, -1); }
};

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string folder = argv[1];
  constexpr const auto& graph = static_trace<Digits, spec<float, 1, 64>>;
  constexpr Selection needed = operators_of(graph);
  Digits net;
  load_weights(net, "examples/digits/digits.safetensors");
  compile(net, graph).save(folder + "/digits.wick");
  compile([](const Tensor& x) { return tanh(x); }, spec<float, 1, 64>).save(folder + "/tanh.wick");
  std::cout << needed;
}
