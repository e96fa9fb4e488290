// The README's program in libtorch. It is only compiled, to time that.
#include <iostream>

#include <torch/torch.h>

struct DigitsImpl : torch::nn::Module {
  torch::nn::Linear fc1 = register_module("fc1", torch::nn::Linear{64, 32});
  torch::nn::Linear fc2 = register_module("fc2", torch::nn::Linear{32, 10});

  torch::Tensor forward(torch::Tensor x) { return torch::softmax(fc2(torch::relu(fc1(x))), -1); }
};
TORCH_MODULE(Digits);

int main() {
  Digits net;
  torch::load(net, "digits.pt");
  std::cout << net(torch::ones({1, 64})).argmax(-1) << '\n';
}
