// The standard WaveNet of Neural Amp Modeler (github.com/sdatkinson/NeuralAmpModelerCore), a guitar amplifier.
#pragma once

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include <wick/wick.hpp>

namespace workloads {

namespace nn = wick::nn;
using wick::Tensor;

struct WaveLayer {
  nn::CausalConv1d conv;  ///< Remembers the samples that the next block will need.
  nn::Conv1d mix;
  nn::Conv1d out;
  WICK_MODULE(WaveLayer, conv, mix, out);

  constexpr WaveLayer(int channels, int dilation)
      : conv{channels, channels, 3, {.dilation = dilation}},
        mix{1, channels, 1, {.bias = false}},
        out{channels, channels, 1} {}

  constexpr std::pair<Tensor, Tensor> forward(Tensor x, Tensor dry) {
    const Tensor z = tanh(conv(x) + mix(dry));
    return {x + out(z), z};
  }
};

struct WaveStack {
  nn::Conv1d rechannel;
  std::vector<WaveLayer> layers;
  nn::Conv1d head;
  WICK_MODULE(WaveStack, rechannel, layers, head);

  constexpr WaveStack(int in_channels, int channels, int head_channels, bool head_bias)
      : rechannel{in_channels, channels, 1, {.bias = false}}, head{channels, head_channels, 1, {.bias = head_bias}} {
    for (int dilation = 1; dilation <= 512; dilation *= 2) layers.emplace_back(channels, dilation);
  }

  constexpr std::pair<Tensor, Tensor> forward(Tensor x, Tensor dry, Tensor skip) {
    x = rechannel(x);
    for (WaveLayer& layer : layers) {
      const auto [next, z] = layer(x, dry);
      x = next;
      skip += z;
    }
    return {x, head(skip)};
  }
};

/// Takes the next [1, 1, n] samples from the guitar and gives as many from the amplifier, at 48 kHz.
struct WaveNet {
  std::array<WaveStack, 2> stacks{WaveStack{1, 16, 8, /*head_bias=*/false}, WaveStack{16, 8, 1, /*head_bias=*/true}};
  wick::Parameter scale{1};
  WICK_MODULE(WaveNet, stacks, scale);

  constexpr Tensor forward(Tensor dry) {
    Tensor x = dry;
    Tensor skip = zeros_like(dry);
    for (WaveStack& stack : stacks) std::tie(x, skip) = stack(x, dry, skip);
    return skip * scale;
  }
};

}  // namespace workloads
