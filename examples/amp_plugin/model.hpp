// The networks of Neural Amp Modeler (github.com/sdatkinson/NeuralAmpModelerCore), with sizes chosen at run time.
// Each takes the next [1, 1, n] samples from the guitar and gives as many from the amplifier.
#pragma once

#include <functional>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <wick/wick.hpp>

namespace nam {

namespace nn = wick::nn;
using wick::Tensor;

using Activation = std::function<Tensor(const Tensor&)>;

struct Layer {
  nn::CausalConv1d conv;  ///< Remembers the samples that the next block will need.
  nn::Conv1d mix;
  nn::Conv1d out;
  Activation activation;
  Activation gate;  ///< If there is one, it takes the second half of the channels.
  WICK_MODULE(Layer, conv, mix, out, ignore(activation), ignore(gate));

  /// The next layer's input, and this layer's share of the skip connection.
  std::pair<Tensor, Tensor> forward(const Tensor& x, const Tensor& dry) {
    const Tensor z = activate(conv(x) + mix(dry));
    return {x + out(z), z};
  }

  Tensor activate(const Tensor& z) const {
    if (!gate) return activation(z);
    const std::int64_t half = z.size(1).value() / 2;
    return activation(narrow(z, 1, 0, half)) * gate(narrow(z, 1, half, half));
  }
};

struct Stack {
  nn::Conv1d rechannel;
  std::vector<Layer> layers;
  std::optional<nn::Conv1d> head;  ///< A head of one tap needs no history. A stack has this head or the next.
  std::optional<nn::CausalConv1d> long_head;
  WICK_MODULE(Stack, rechannel, layers, head, long_head);

  std::pair<Tensor, Tensor> forward(Tensor x, const Tensor& dry, Tensor skip) {
    x = rechannel(x);
    for (Layer& layer : layers) {
      const auto [next, z] = layer(x, dry);
      x = next;
      skip += z;
    }
    return {x, head ? (*head)(skip) : (*long_head)(skip)};
  }
};

struct WaveNet {
  std::vector<Stack> stacks;
  wick::Parameter scale{1};
  WICK_MODULE(WaveNet, stacks, scale);

  Tensor forward(const Tensor& dry) {
    Tensor x = dry;
    Tensor skip = zeros_like(dry);
    for (Stack& stack : stacks) std::tie(x, skip) = stack(x, dry, skip);
    return skip * scale;
  }
};

struct Lstm {
  nn::LSTM lstm;
  nn::Linear head;
  wick::State h;  ///< [layers, 1, hidden]
  wick::State c;
  WICK_MODULE(Lstm, lstm, head, h, c);

  Tensor forward(const Tensor& dry) {
    const wick::Size samples = dry.size(2);
    const auto [output, last] = lstm(dry.reshape({samples, 1, 1}), std::tuple<Tensor, Tensor>{h, c});
    h = std::get<0>(last);
    c = std::get<1>(last);
    return head(output).reshape({1, 1, samples});
  }
};

}  // namespace nam
