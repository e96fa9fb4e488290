// Small random .nam models of the kinds that no published capture covers, each with its output from plain loops.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include <nlohmann/json.hpp>

namespace amp::test {

using Row = std::vector<double>;
using Rows = std::vector<Row>;  ///< [channels][samples]

inline double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// Draws each weight when the computation first needs it, which is the order of the file.
struct PlainModel {
  nlohmann::json file = {{"version", "0.5.4"}, {"weights", nlohmann::json::array()}};
  Row output;
  std::mt19937 random{1};

  Row draw(std::size_t count) {
    Row values(count);
    for (double& value : values) file["weights"].push_back(value = std::uniform_real_distribution{-0.7f, 0.7f}(random));
    return values;
  }

  Rows convolve(const Rows& x, std::size_t channels, bool bias, std::size_t taps = 1, std::size_t dilation = 1) {
    Rows y(channels, Row(x[0].size()));
    for (Row& to : y)
      for (const Row& from : x)
        for (std::size_t tap = 0; tap < taps; ++tap) {
          const double weight = draw(1)[0];
          const std::size_t delay = (taps - 1 - tap) * dilation;
          for (std::size_t time = delay; time < to.size(); ++time) to[time] += weight * from[time - delay];
        }
    for (Row& to : y) {
      const double offset = bias ? draw(1)[0] : 0;
      for (double& value : to) value += offset;
    }
    return y;
  }
};

inline PlainModel plain_wavenet(const Row& dry, const nlohmann::json& activation,
                                const std::function<double(double)>& activate, bool gated) {
  constexpr std::size_t channels = 3;
  const std::vector<std::size_t> dilations{1, 5, 2};
  PlainModel model;
  model.file["architecture"] = "WaveNet";
  model.file["config"]["layers"][0] = {{"input_size", 1},  {"condition_size", 1},      {"channels", channels},
                                       {"kernel_size", 2}, {"dilations", dilations},   {"gated", gated},
                                       {"head_size", 1},   {"activation", activation}, {"head_bias", true}};
  Rows x = model.convolve({dry}, channels, false);
  Rows skip(channels, Row(dry.size()));
  const auto add = [](Rows& to, const Rows& from) {
    for (std::size_t row = 0; row < to.size(); ++row)
      std::ranges::transform(to[row], from[row], to[row].begin(), std::plus{});
  };
  for (const std::size_t dilation : dilations) {
    Rows z = model.convolve(x, gated ? 2 * channels : channels, true, 2, dilation);
    add(z, model.convolve({dry}, z.size(), false));
    for (std::size_t row = 0; row < channels; ++row)
      for (std::size_t time = 0; time < dry.size(); ++time)
        z[row][time] = activate(z[row][time]) * (gated ? logistic(z[channels + row][time]) : 1);
    z.resize(channels);
    add(skip, z);
    add(x, model.convolve(z, channels, true));
  }
  model.output = model.convolve(model.convolve(skip, 1, true), 1, false)[0];
  return model;
}

/// Two layers. The first cell of each never forgets or learns, so its initial state outlasts the warm-up.
inline PlainModel plain_lstm(const Row& dry) {
  constexpr std::size_t hidden = 4;
  PlainModel model;
  model.file["architecture"] = "LSTM";
  model.file["config"] = {{"input_size", 1}, {"hidden_size", hidden}, {"num_layers", 2}};
  Rows x{dry};
  for (int layer = 0; layer < 2; ++layer) {
    const std::size_t columns = x.size() + hidden;
    const Row weight = model.draw(4 * hidden * columns);
    const std::size_t first_bias = model.file["weights"].size();
    Row bias = model.draw(4 * hidden), h = model.draw(hidden), c = model.draw(hidden);
    model.file["weights"][first_bias] = bias[0] = -40;
    model.file["weights"][first_bias + hidden] = bias[hidden] = 40;
    Rows y(hidden);
    for (std::size_t time = 0; time < dry.size(); ++time) {
      Row gates = bias;
      for (std::size_t row = 0; row < gates.size(); ++row)
        for (std::size_t column = 0; column < columns; ++column)
          gates[row] += weight[row * columns + column] * (column < x.size() ? x[column][time] : h[column - x.size()]);
      for (std::size_t cell = 0; cell < hidden; ++cell) {
        c[cell] =
            logistic(gates[hidden + cell]) * c[cell] + logistic(gates[cell]) * std::tanh(gates[2 * hidden + cell]);
        y[cell].push_back(h[cell] = logistic(gates[3 * hidden + cell]) * std::tanh(c[cell]));
      }
    }
    x = y;
  }
  model.output = model.convolve(x, 1, true)[0];
  return model;
}

}  // namespace amp::test
