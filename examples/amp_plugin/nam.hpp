// Reads a .nam file of Neural Amp Modeler into a wick model. Whatever it does not implement, it refuses by name.
//
//   const wick::Program program = nam::compile("A2.nam", 64, nam::Quality::lite);
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <variant>

#include "fields.hpp"
#include "model.hpp"

namespace nam {

/// One network of a file.
struct Capture {
  std::variant<WaveNet, Lstm> net;
  double sample_rate;
  std::int64_t warm_up;  ///< How many samples of silence it needs to settle.

  /// A program from [1, 1, n] to [1, 1, n], for any n up to `longest_block`. It is not warmed up.
  wick::Program compile(int longest_block) {
    const wick::Spec block{wick::DType::f32, {1, 1, wick::dim("samples", longest_block)}};
    return std::visit([&](auto& module) { return wick::compile(module, block); }, net);
  }
};

namespace detail {

// These limits are far beyond what plays in real time. They keep a damaged file from exhausting time or memory.
inline constexpr std::uintmax_t most_bytes = 64 << 20;
inline constexpr std::int64_t most_channels = 512;
inline constexpr std::int64_t most_taps = 256;
inline constexpr std::int64_t most_delay = 1 << 18;    ///< Samples, through the whole network.
inline constexpr std::int64_t most_history = 1 << 24;  ///< Samples times channels, in the whole network.
inline constexpr std::size_t most_layers = 64;
inline constexpr std::size_t most_stacks = 8;
inline constexpr std::size_t most_submodels = 16;

/// Hands out a network's flat list of weights in order.
class Weights {
 public:
  explicit Weights(Field list) : list_{std::move(list)}, count_{list_.length(most_bytes)} {}

  Tensor take(std::int64_t count) {
    if (std::cmp_greater(count, count_ - used_))
      list_.refuse("has " + std::to_string(count_) + " numbers, but the network needs more");
    std::vector<float> values(static_cast<std::size_t>(count));
    for (float& value : values) value = list_.item(used_++).real();
    return wick::tensor(values);
  }
  /// Fills a layer's weight, and then its bias.
  template <class Module>
  Module fill(Module layer) {
    layer.weight = take(layer.weight.numel().value()).reshape(layer.weight.shape());
    if (layer.bias) *layer.bias = take(layer.bias->numel().value());
    return layer;
  }
  void finish() const {
    if (used_ != count_)
      list_.refuse("has " + std::to_string(count_) + " numbers, but the network needs " + std::to_string(used_));
  }

 private:
  Field list_;
  std::size_t count_;
  std::size_t used_ = 0;
};

/// From a name, or from an object with the name as its type.
inline Activation read_activation(Field field) {
  static const std::map<std::string, Activation> plain{
      {"Tanh", [](const Tensor& x) { return tanh(x); }},
      {"Hardtanh", [](const Tensor& x) { return hardtanh(x); }},
      {"ReLU", [](const Tensor& x) { return relu(x); }},
      {"Sigmoid", [](const Tensor& x) { return sigmoid(x); }},
      {"SiLU", [](const Tensor& x) { return silu(x); }},
      {"Hardswish", [](const Tensor& x) { return hardswish(x); }},
      {"Softsign", [](const Tensor& x) { return x / (abs(x) + 1); }},
  };
  const bool has_options = field.json().is_object();
  const Field type = has_options ? field["type"] : field;
  const std::string name = type.text();
  Activation activation;
  if (name == "LeakyReLU" || name == "PReLU") {
    const double slope = has_options && field["negative_slope"] ? field["negative_slope"].real() : 0.01;
    activation = [slope](const Tensor& x) { return leaky_relu(x, slope); };
  } else {
    if (!plain.contains(name)) type.unsupported();
    activation = plain.at(name);
  }
  if (has_options) field.finish();
  return activation;
}

/// The gate of one of a stack's layers, or nothing. Older files have one flag for the whole stack.
inline Activation read_gate(Field& stack, std::size_t layer, std::size_t layers) {
  const Field flag = stack["gated"];
  const Field mode = stack["gating_mode"].each(layer, layers);
  const Field secondary = stack["secondary_activation"].each(layer, layers);
  if (mode && mode.text() != "none" && mode.text() != "gated") mode.unsupported();
  if (mode ? mode.text() == "none" : !flag || !flag.boolean()) return {};
  return mode && secondary ? read_activation(secondary) : [](const Tensor& x) { return sigmoid(x); };
}

/// Newer files list every optional part of a stack, in use or not.
inline void refuse_optional_parts(Field& stack) {
  for (const char* key : {"condition_size", "groups_input", "groups_input_mixin"}) stack[key].allow_only(1);
  stack["slimmable"].allow_only(nullptr);
  if (Field part = stack["layer1x1"]) {
    part["active"].allow_only(true);
    part["groups"].allow_only(1);
    part.finish();
  }
  for (const char* key : {"head1x1", "conv_pre_film", "conv_post_film", "input_mixin_pre_film", "input_mixin_post_film",
                          "activation_pre_film", "activation_post_film", "layer1x1_post_film", "head1x1_post_film"}) {
    Field part = stack[key];
    if (!part || part.json() == false) continue;
    if (part["active"].json() != false) part.unsupported();
    part.allow({"out_channels", "shift", "groups"});
    part.finish();
  }
}

/// Builds the stacks of a WaveNet in order, and checks that each fits the one before.
struct StackReader {
  Weights& weights;
  std::int64_t inputs = 1;  ///< The channels that the last stack passes on.
  std::int64_t skips = 0;   ///< The channels of its head, or 0 before the first.
  std::int64_t delay = 0;
  std::int64_t history = 0;

  nn::CausalConv1d causal(const Field& stack, std::int64_t in, std::int64_t out, std::int64_t taps,
                          std::int64_t dilation, bool bias) {
    delay += (taps - 1) * dilation;
    history += (taps - 1) * dilation * in;
    if (delay > most_delay || history > most_history) stack.refuse("has too long a receptive field");
    return weights.fill(nn::CausalConv1d{in, out, taps, {.dilation = dilation, .bias = bias}});
  }
  nn::Conv1d pointwise(std::int64_t in, std::int64_t out, bool bias) {
    return weights.fill(nn::Conv1d{in, out, 1, {.bias = bias}});
  }

  Stack read(Field config) {
    refuse_optional_parts(config);
    config["input_size"].allow_only(inputs);
    const std::int64_t channels = config["channels"].integer(1, most_channels);
    const std::int64_t inner = config["bottleneck"] ? config["bottleneck"].integer(1, most_channels) : channels;
    if (skips != 0 && skips != inner) config.refuse("does not have the channels of the head before it");

    Stack stack{pointwise(inputs, channels, false), {}, {}, {}};
    const Field dilations = config["dilations"];
    const Field kernels = config["kernel_sizes"] ? config["kernel_sizes"] : config["kernel_size"];
    if (config["kernel_sizes"] && config["kernel_size"]) config.refuse("has both kernel_size and kernel_sizes");
    const std::size_t count = dilations.length(most_layers);
    for (std::size_t index = 0; index < count; ++index) {
      const Activation gate = read_gate(config, index, count);
      const std::int64_t width = gate ? 2 * inner : inner;
      const std::int64_t taps = kernels.each(index, count).integer(1, most_taps);
      const std::int64_t dilation = dilations.item(index).integer(1, most_delay);
      // Braces evaluate in order, which is the order of the weights.
      stack.layers.push_back({causal(config, channels, width, taps, dilation, true), pointwise(1, width, false),
                              pointwise(inner, channels, true),
                              read_activation(config["activation"].each(index, count)), gate});
    }
    read_head(config, inner, stack);
    config.finish();
    inputs = channels;
    return stack;
  }

  void read_head(Field& config, std::int64_t inner, Stack& stack) {
    Field head = config["head"];
    skips = (head ? head["out_channels"] : config["head_size"]).integer(1, most_channels);
    const bool bias = (head ? head["bias"] : config["head_bias"]).boolean();
    const std::int64_t taps = head ? head["kernel_size"].integer(1, most_taps) : 1;
    const std::int64_t dilation = head && head["head_dilation"] ? head["head_dilation"].integer(1, most_delay) : 1;
    if (head) head.finish();
    if (taps == 1) stack.head.emplace(pointwise(inner, skips, bias));
    else stack.long_head.emplace(causal(config, inner, skips, taps, dilation, bias));
  }
};

inline Capture read_wavenet(Field& config, Weights& weights, double sample_rate) {
  config["head"].allow_only(nullptr);
  config["condition_dsp"].allow_only(nullptr);
  config.allow({"head_scale"});  // The last weight takes its place.
  WaveNet net;
  StackReader reader{weights};
  const Field stacks = config["layers"];
  const std::size_t count = stacks.length(most_stacks);
  for (std::size_t index = 0; index < count; ++index) net.stacks.push_back(reader.read(stacks.item(index)));
  if (reader.skips != 1)
    stacks.refuse("ends in " + std::to_string(reader.skips) + " channels, but only 1 is supported");
  net.scale = weights.take(1);
  return {std::move(net), sample_rate, reader.delay + 1};
}

inline Capture read_lstm(Field& config, Weights& weights, double sample_rate) {
  config["input_size"].allow_only(1);
  const std::int64_t hidden = config["hidden_size"].integer(1, most_channels);
  const std::int64_t layers = config["num_layers"].integer(1, most_layers);
  nn::LSTM lstm{1, hidden, {.num_layers = layers}};
  std::vector<Tensor> h, c;
  std::int64_t inputs = 1;
  for (auto& layer : lstm.weights.sweeps) {
    // The file has one matrix for the input and h side by side, and the sum of the two biases.
    const Tensor both = weights.take(4 * hidden * (inputs + hidden)).reshape({4 * hidden, inputs + hidden});
    layer.ih = narrow(both, 1, 0, inputs);
    layer.hh = narrow(both, 1, inputs, hidden);
    *layer.bias_ih = weights.take(4 * hidden);
    layer.bias_hh.reset();
    h.push_back(weights.take(hidden).reshape({1, hidden}));
    c.push_back(weights.take(hidden).reshape({1, hidden}));
    inputs = hidden;
  }
  return {Lstm{lstm, weights.fill(nn::Linear{hidden, 1}), wick::State{wick::stack(h)}, wick::State{wick::stack(c)}},
          sample_rate, static_cast<std::int64_t>(sample_rate / 2)};
}

/// Checks the fields that every architecture has, and gives the sample rate, or `usual` if the model states none.
inline double read_header(Field& model, double usual) {
  const Field version = model["version"];
  const std::string series = version.text().substr(0, 4);
  if (series != "0.5." && series != "0.6." && series != "0.7.") version.unsupported();
  model.allow({"metadata"});
  const Field rate = model["sample_rate"];
  if (!rate || rate.real() == -1) return usual;
  if (rate.real() < 1000 || rate.real() > 768'000) rate.unsupported();
  return rate.real();
}

inline Capture read_network(Field model, double usual_rate) {
  const Field architecture = model["architecture"];
  if (architecture.text() != "WaveNet" && architecture.text() != "LSTM") architecture.unsupported();
  const double sample_rate = read_header(model, usual_rate);
  Field config = model["config"];
  for (const char* key : {"in_channels", "out_channels"}) config[key].allow_only(1);
  Weights weights{model["weights"]};
  Capture capture = (architecture.text() == "LSTM" ? read_lstm : read_wavenet)(config, weights, sample_rate);
  config.finish();
  weights.finish();
  model.finish();
  return capture;
}

inline std::vector<Capture> read_model(Field model) {
  constexpr double usual_rate = 48'000;
  if (model["architecture"].text() != "SlimmableContainer") return {read_network(model, usual_rate)};
  const double sample_rate = read_header(model, usual_rate);
  model["weights"].allow_only(nlohmann::json::array());
  Field config = model["config"];
  const Field submodels = config["submodels"];
  const std::size_t count = submodels.length(most_submodels);
  std::vector<Capture> captures;
  float below = -std::numeric_limits<float>::infinity();
  for (std::size_t index = 0; index < count; ++index) {
    Field entry = submodels.item(index);
    const Field size = entry["max_value"];
    if (size.real() <= std::exchange(below, size.real())) size.refuse("must be greater than the one before");
    captures.push_back(read_network(entry["model"], sample_rate));
    if (captures.back().sample_rate != captures.front().sample_rate) entry.refuse("has another sample rate");
    entry.finish();
  }
  config.finish();
  model.finish();
  return captures;
}

}  // namespace detail

/// The networks of a file, from the smallest to the largest. Most files have one. It throws a `std::runtime_error` that
/// names the file and the fault.
inline std::vector<Capture> read(const std::string& path) {
  try {
    std::error_code error;
    const std::uintmax_t bytes = std::filesystem::file_size(path, error);
    if (error) throw std::runtime_error{"the file cannot be read: " + error.message()};
    if (bytes > detail::most_bytes) throw std::runtime_error{"the file is too large to be a model"};
    std::ifstream file{path, std::ios::binary};
    if (!file) throw std::runtime_error{"the file cannot be opened"};
    const nlohmann::json document = nlohmann::json::parse(file);
    return detail::read_model({document, ""});
  } catch (const nlohmann::json::exception& error) {
    // The message ends by quoting the file, which may be binary.
    const std::string message = error.what();
    throw std::runtime_error{path + ": the file is not valid JSON: " + message.substr(0, message.find("; last read"))};
  } catch (const std::exception& error) {
    throw std::runtime_error{path + ": " + error.what()};
  }
}

enum class Quality { lite, full };

/// The program of a file's smallest or largest network. See `Capture::compile`.
inline wick::Program compile(const std::string& path, int longest_block, Quality quality = Quality::full) {
  std::vector<Capture> captures = read(path);
  return (quality == Quality::lite ? captures.front() : captures.back()).compile(longest_block);
}

}  // namespace nam
