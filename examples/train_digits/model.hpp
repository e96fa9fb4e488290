// A small convolutional network, and its training step as a module.
#pragma once

#include <wick/wick.hpp>

namespace train_digits {

namespace nn = wick::nn;
using wick::Tensor;

inline constexpr std::int64_t batch = 32;

/// Images [batch, 1, 8, 8] -> logits [batch, 10].
struct Net {
  nn::Conv2d conv1{1, 8, 3, {.padding = 1}};
  nn::Conv2d conv2{8, 16, 3, {.padding = 1}};
  nn::Linear fc{16 * 4 * 4, 10};
  WICK_MODULE(Net, conv1, conv2, fc);

  Tensor forward(const Tensor& images) const {
    const Tensor features = max_pool2d(relu(conv1(images)), 2);
    return fc(relu(conv2(features)).flatten(1));
  }
};

/// Each call learns from one batch, and gives the loss that it had before.
struct Trainer {
  Net net;
  wick::optim::Adam optimizer{net, {.lr = 1e-2}};
  nn::CrossEntropyLoss criterion{{.label_smoothing = 0.1}};
  WICK_MODULE(Trainer, net, optimizer, criterion);

  Tensor forward(const Tensor& images, const Tensor& labels) {
    const auto [loss, gradients] = wick::value_and_grad(net, [&] { return criterion(net(images), labels); });
    optimizer.step(net, gradients);
    return loss;
  }
};

/// Forward, backward and the optimiser's step as one program.
inline wick::Program compile_step(const Trainer& trainer) {
  return wick::compile(trainer, wick::spec<float, batch, 1, 8, 8>, wick::spec<std::int64_t, batch>);
}

}  // namespace train_digits
