// MobileNetV2, most of whose time goes to pointwise and depthwise convolutions.
#pragma once

#include <optional>
#include <vector>

#include <wick/wick.hpp>

namespace workloads {

/// A convolution and its batch norm.
struct Normed {
  wick::nn::Conv2d conv;
  wick::nn::BatchNorm2d norm;
  WICK_MODULE(Normed, conv, norm);

  constexpr Normed(int in, int out, int kernel = 1, int stride = 1, int groups = 1)
      : conv{in, out, kernel, {.stride = stride, .padding = kernel / 2, .groups = groups, .bias = false}}, norm{out} {}

  constexpr wick::Tensor forward(wick::Tensor x) { return norm(conv(x)); }
};

struct InvertedResidual {
  std::optional<Normed> expand;
  Normed depthwise;
  Normed project;
  bool residual;
  WICK_MODULE(InvertedResidual, expand, depthwise, project, residual);

  constexpr InvertedResidual(int in, int hidden, int out, int stride)
      : depthwise{hidden, hidden, 3, stride, hidden}, project{hidden, out}, residual{stride == 1 && in == out} {
    if (hidden != in) expand.emplace(in, hidden);
  }

  constexpr wick::Tensor forward(wick::Tensor x) {
    wick::Tensor y = x;
    if (expand) y = relu6((*expand)(y));
    y = project(relu6(depthwise(y)));
    if (residual) y += x;
    return y;
  }
};

/// Takes [batch, 3, height, width] images and gives [batch, 1000] logits.
struct MobileNetV2 {
  Normed stem{3, 32, 3, 2};
  std::vector<InvertedResidual> blocks;
  Normed top{320, 1280};
  wick::nn::AdaptiveAvgPool2d pool{1};
  wick::nn::Linear classifier{1280, 1000};
  WICK_MODULE(MobileNetV2, stem, blocks, top, pool, classifier);

  constexpr MobileNetV2() {
    constexpr int stages[][4] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                                 {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
    int in = 32;
    for (const auto& [expansion, out, count, stride] : stages) {
      for (int block = 0; block < count; ++block, in = out)
        blocks.emplace_back(in, in * expansion, out, block == 0 ? stride : 1);
    }
  }

  constexpr wick::Tensor forward(wick::Tensor x) {
    x = relu6(stem(x));
    for (InvertedResidual& block : blocks) x = block(x);
    return classifier(pool(relu6(top(x))).flatten(1));
  }
};

inline constexpr auto image = wick::spec<float, 1, 3, 224, 224>;

}  // namespace workloads
