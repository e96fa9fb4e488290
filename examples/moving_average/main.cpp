// Fits a line to noisy samples, and keeps a moving average of the weights inside the compiled training step.
#include <iostream>

#include <wick/wick.hpp>

namespace {

namespace nn = wick::nn;
using wick::Tensor;

/// Moves each parameter of `average` towards that of `net`, and copies the other tensors.
template <class Net>
void update_average(Net& average, const Net& net, double decay) {
  wick::for_each_tensor(average, net, [decay]<class Member>(std::string_view, Member& to, const Member& from) {
    if constexpr (std::is_same_v<Member, wick::Parameter>) to = decay * to + (1 - decay) * from;
    else to = from;
  });
}

struct Trainer {
  nn::Linear net{16, 1};
  nn::Linear average = net;
  wick::optim::SGD optimizer{net, {.lr = 0.05}};
  WICK_MODULE(Trainer, net, average, optimizer);

  Tensor forward(const Tensor& x, const Tensor& y) {
    const auto [loss, gradients] = wick::value_and_grad(net, [&] { return mse_loss(net(x), y); });
    optimizer.step(net, gradients);
    update_average(average, net, 0.98);
    return loss;
  }
};

}  // namespace

int main() {
  nn::Linear truth{16, 1};
  wick::initialize(truth, /*seed=*/1);
  Trainer trainer;
  wick::initialize(trainer, /*seed=*/2);
  trainer.average = trainer.net;

  wick::Instance step{wick::compile(trainer, wick::spec<float, 4, 16>, wick::spec<float, 4, 1>)};
  wick::Generator generator;
  for (int count = 0; count < 500; ++count) {
    const Tensor x = wick::randn({4, 16}, generator);
    step.run(x, truth(x) + 0.5 * wick::randn({4, 1}, generator));
  }
  wick::copy_state(step, trainer);

  const auto last = mse_loss(trainer.net.weight, truth.weight).item<float>();
  const auto averaged = mse_loss(trainer.average.weight, truth.weight).item<float>();
  std::cout << "squared error of the last weights: " << last << "\nof their moving average: " << averaged << '\n';
  return averaged < last / 2 ? 0 : 1;
}
