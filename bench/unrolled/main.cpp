// Times small models, unrolled and as bytecode, in turns with fixed-size Eigen, after checking that they agree. It
// fails if an unrolled model is slower. Inputs differ from call to call, so that no branch on them can be learnt.
#include <cmath>
#include <cstdio>
#include <memory>
#include <random>

#include <wick/unrolled.hpp>
#include <wick/wick.hpp>

#include "contest.hpp"

namespace {

namespace nn = wick::nn;
using bench::Calls;
using wick::Tensor;

template <int Hidden>
struct Lstm {
  nn::LSTM layer{1, Hidden};
  nn::Linear head{Hidden, 1};
  wick::State h{1, Hidden};
  wick::State c{1, Hidden};
  WICK_MODULE(Lstm, layer, head, h, c);

  constexpr Tensor forward(const Tensor& x) {
    const auto [y, next] = layer(x, {h, c});
    h = std::get<0>(next);
    c = std::get<1>(next);
    return head(y);
  }
};

template <int Hidden>
struct Gru {
  nn::GRU layer{1, Hidden};
  nn::Linear head{Hidden, 1};
  wick::State h{1, Hidden};
  WICK_MODULE(Gru, layer, head, h);

  constexpr Tensor forward(const Tensor& x) {
    const auto [y, next] = layer(x, h);
    h = next;
    return head(y);
  }
};

template <int... Sizes>
struct Mlp {
  std::vector<nn::Linear> layers;
  WICK_MODULE(Mlp, layers);

  constexpr Mlp() {
    constexpr int sizes[] = {Sizes...};
    for (std::size_t at = 1; at < sizeof...(Sizes); ++at) layers.emplace_back(sizes[at - 1], sizes[at]);
  }

  constexpr Tensor forward(Tensor x) const {
    for (std::size_t at = 0; at + 1 < layers.size(); ++at) x = relu(layers[at](x));
    return layers.back()(x);
  }
};

std::vector<float> random_floats(std::size_t count, float bound) {
  static std::mt19937 engine{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp): every run times the same numbers.
  std::vector<float> numbers(count);
  for (float& number : numbers) number = std::uniform_real_distribution<float>{-bound, bound}(engine);
  return numbers;
}

/// Prints a row, and gives the ratio of the unrolled model. That comes first in `all`, and the bytecode second.
double race(const char* name, std::size_t samples, std::size_t inputs, std::size_t results, std::vector<Calls> all) {
  const std::size_t calls = 2048 / samples;
  const std::vector<float> x = random_floats(calls * inputs, 1);
  std::vector<float> ours(calls * results);
  std::vector<float> y = ours;
  all[0](x.data(), ours.data(), calls);
  for (std::size_t peer = 1; peer < all.size(); ++peer) {
    all[peer](x.data(), y.data(), calls);
    for (std::size_t at = 0; at < y.size(); ++at)
      if (!(std::abs(y[at] - ours[at]) < 1e-5F)) throw std::runtime_error{std::string{name} + ": the results differ"};
  }
  std::vector<double> best(all.size(), 1);
  for (int round = 0; round < 60; ++round)
    for (std::size_t at = 0; at < all.size(); ++at)
      best[at] = std::min(best[at], bench::seconds_of([&] { all[at](x.data(), y.data(), calls); }));
  const double peer = *std::min_element(best.begin() + 2, best.end());
  const double scale = 1e9 / static_cast<double>(calls);
  std::printf("%-20s %7zu %10.1f %12.1f %7.2f %12.1f %7.2f\n", name, samples, peer * scale, best[0] * scale,
              peer / best[0], best[1] * scale, peer / best[1]);
  return peer / best[0];
}

template <class Module, int Samples, int Features>
double contest(const char* name, std::vector<Calls> (*eigen)(const bench::Weights&)) {
  constexpr auto graph = wick::static_trace<Module, wick::spec<float, Samples, Features>>;
  constexpr std::size_t inputs = std::size_t{Samples} * Features;
  constexpr auto results = static_cast<std::size_t>(graph.output_shape(0).numel());
  Module net;
  bench::Weights weights;
  for (auto&& [path, weight] : wick::named_parameters(net)) {
    const std::string key = path.starts_with("layer.") ? path.substr(6, path.size() - 9) : path;
    const auto bound = static_cast<float>(1 / std::sqrt(weight.size(-1).value() + 8));
    weights[key] = random_floats(static_cast<std::size_t>(weight.shape().numel()), bound);
    weight = wick::tensor(wick::View{weights[key].data(), weight.shape()});
  }
  std::vector<Calls> all = eigen(weights);
  const auto instance = std::make_shared<wick::Instance>(wick::compile(net, graph));
  all.insert(all.begin(), bench::repeated<inputs, results>([instance](const float* x, float* y) {
               if (!instance->invoke({wick::View{x, {Samples, Features}}})) throw std::runtime_error{"the call failed"};
               std::copy_n(static_cast<const float*>(instance->output(0).data()), results, y);
             }));
  all.insert(all.begin(), bench::repeated<inputs, results>([model = std::make_shared<wick::Unrolled<graph>>(net)](
                                                               const float* x, float* y) {
               (*model)(std::span<const float, inputs>{x, inputs}, std::span<float, results>{y, results});
             }));
  return race(name, Samples, inputs, results, all);
}

template <int Samples>
double least_ratio() {
  return std::min(
      {contest<Lstm<8>, Samples, 1>("LSTM of 8", bench::eigen_lstm<8, Samples>),
       contest<Lstm<32>, Samples, 1>("LSTM of 32", bench::eigen_lstm<32, Samples>),
       contest<Gru<16>, Samples, 1>("GRU of 16", bench::eigen_gru<16, Samples>),
       contest<Mlp<8, 16, 4>, Samples, 8>("mlp 8-16-4", bench::eigen_mlp<Samples, 8, 16, 4>),
       contest<Mlp<64, 128, 128, 10>, Samples, 64>("mlp 64-128-128-10", bench::eigen_mlp<Samples, 64, 128, 128, 10>)});
}

}  // namespace

int main() {
  std::printf("%-20s %7s %10s %12s %7s %12s %7s\n", "model", "samples", "Eigen, ns", "unrolled, ns", "ratio",
              "bytecode, ns", "ratio");
  const double one = least_ratio<1>();
  return std::min(one, least_ratio<64>()) < 1 ? 1 : 0;
}
