// ResNet-18, with the member names of timm and torchvision.
#pragma once

#include <optional>

#include <wick/wick.hpp>

namespace resnet {

namespace nn = wick::nn;
using wick::Tensor;

struct BasicBlock {
  using Downsample = nn::Sequential<nn::Conv2d, nn::BatchNorm2d>;

  nn::Conv2d conv1;
  nn::BatchNorm2d bn1;
  nn::Conv2d conv2;
  nn::BatchNorm2d bn2;
  std::optional<Downsample> downsample;
  WICK_MODULE(BasicBlock, conv1, bn1, conv2, bn2, downsample);

  constexpr BasicBlock(int in, int out, int stride = 1)
      : conv1{in, out, 3, {.stride = stride, .padding = 1, .bias = false}},
        bn1{out},
        conv2{out, out, 3, {.padding = 1, .bias = false}},
        bn2{out} {
    if (stride != 1 || in != out)
      downsample.emplace(nn::Conv2d{in, out, 1, {.stride = stride, .bias = false}}, nn::BatchNorm2d{out});
  }

  constexpr Tensor forward(Tensor x) {
    const Tensor residual = bn2(conv2(relu(bn1(conv1(x)))));
    if (downsample) x = (*downsample)(x);
    return relu(residual + x);
  }
};

/// Takes normalised [batch, 3, height, width] images and gives [batch, 1000] logits.
struct ResNet18 {
  using Stage = nn::Sequential<BasicBlock, BasicBlock>;

  nn::Conv2d conv1{3, 64, 7, {.stride = 2, .padding = 3, .bias = false}};
  nn::BatchNorm2d bn1{64};
  nn::MaxPool2d maxpool{3, {.stride = 2, .padding = 1}};
  Stage layer1{{64, 64}, {64, 64}};
  Stage layer2{{64, 128, 2}, {128, 128}};
  Stage layer3{{128, 256, 2}, {256, 256}};
  Stage layer4{{256, 512, 2}, {512, 512}};
  nn::AdaptiveAvgPool2d global_pool{1};
  nn::Linear fc{512, 1000};
  WICK_MODULE(ResNet18, conv1, bn1, maxpool, layer1, layer2, layer3, layer4, global_pool, fc);

  constexpr Tensor forward(Tensor x) {
    x = maxpool(relu(bn1(conv1(x))));
    x = layer4(layer3(layer2(layer1(x))));
    return fc(global_pool(x).flatten(1));
  }
};

}  // namespace resnet
