// Normalisation layers.
#pragma once

#include <wick/nn/construction.hpp>

namespace wick {
namespace detail {

/// The identity: a scale of one and a shift of zero.
inline void reset_affine(std::optional<Parameter>& weight, std::optional<Parameter>& bias) {
  if (weight) *weight = 1;
  if (bias) *bias = 0;
}

}  // namespace detail

namespace nn {

struct LayerNormOptions {
  double eps = 1e-5;
  bool elementwise_affine = true;
  bool bias = true;
};

/// Normalises over the last dimensions, whose sizes are `normalized_shape`.
struct LayerNorm {
  std::optional<Parameter> weight;
  std::optional<Parameter> bias;
  Shape normalized_shape;
  double eps;
  WICK_MODULE(LayerNorm, weight, bias, normalized_shape, eps);

  /// `LayerNorm{384}`, or `LayerNorm{{4, 5}}` for several dimensions.
  constexpr LayerNorm(const detail::Sizes& shape, LayerNormOptions options = {})
      : weight{detail::parameter_if(options.elementwise_affine, shape.shape())},
        bias{detail::parameter_if(options.elementwise_affine && options.bias, shape.shape())},
        normalized_shape{shape.shape()},
        eps{options.eps} {}

  constexpr Tensor forward(const Tensor& x) const { return layer_norm(x, normalized_shape, weight, bias, eps); }
  void reset_parameters(Random&) { detail::reset_affine(weight, bias); }
};

struct RMSNormOptions {
  std::optional<double> eps{};  ///< That of the element type, unless it is given.
  bool elementwise_affine = true;
};

/// Divides by the root mean square of the last dimensions, whose sizes are `normalized_shape`.
struct RMSNorm {
  std::optional<Parameter> weight;
  Shape normalized_shape;
  std::optional<double> eps;
  WICK_MODULE(RMSNorm, weight, normalized_shape, eps);

  constexpr RMSNorm(const detail::Sizes& shape, RMSNormOptions options = {})
      : weight{detail::parameter_if(options.elementwise_affine, shape.shape())},
        normalized_shape{shape.shape()},
        eps{options.eps} {}

  constexpr Tensor forward(const Tensor& x) const { return rms_norm(x, normalized_shape, weight, eps); }
  void reset_parameters(Random&) {
    if (weight) *weight = 1;
  }
};

struct GroupNormOptions {
  double eps = 1e-5;
  bool affine = true;
};

/// Normalises each group of channels in each item of [batch, num_channels, ...].
struct GroupNorm {
  std::optional<Parameter> weight;  ///< [num_channels]
  std::optional<Parameter> bias;    ///< [num_channels]
  std::int64_t num_groups;
  double eps;
  WICK_MODULE(GroupNorm, weight, bias, num_groups, eps);

  constexpr GroupNorm(detail::Integer groups, detail::Integer num_channels, GroupNormOptions options = {})
      : weight{detail::parameter_if(options.affine, {num_channels.number})},
        bias{detail::parameter_if(options.affine, {num_channels.number})},
        num_groups{groups},
        eps{options.eps} {
    if (groups < 1 || num_channels % groups != 0)
      detail::raise("a group norm's ", num_channels.number, " channels do not divide into ", num_groups, " groups");
  }

  constexpr Tensor forward(const Tensor& x) const { return group_norm(x, num_groups, weight, bias, eps); }
  void reset_parameters(Random&) { detail::reset_affine(weight, bias); }
};

struct BatchNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = true;
  bool track_running_stats = true;
};

struct InstanceNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = false;
  bool track_running_stats = false;
};

}  // namespace nn

namespace detail {

/// The members that batch norm and instance norm have in common. Each tensor is [num_features].
template <class Options>
struct ChannelNorm {
  std::optional<Parameter> weight;
  std::optional<Parameter> bias;
  std::optional<Buffer> running_mean;
  std::optional<Buffer> running_var;
  std::optional<Buffer> num_batches_tracked;  ///< A scalar, which a checkpoint may lack.
  double eps;
  double momentum;
  bool training = false;  ///< Normalises by the input's statistics, and moves the running ones towards them.
  WICK_MODULE(ChannelNorm, weight, bias, running_mean, running_var, num_batches_tracked, eps, momentum, training);

  constexpr ChannelNorm(const Size& num_features, const Options& options = {})
      : weight{parameter_if(options.affine, {num_features.value()})},
        bias{weight},
        eps{options.eps},
        momentum{options.momentum} {
    if (!options.track_running_stats) return;
    running_mean.emplace(num_features);
    running_var.emplace(num_features);
    num_batches_tracked.emplace(Spec{DType::i64, Shape{}}, 0);
  }

  void reset_parameters(Random&) {
    reset_affine(weight, bias);
    if (running_mean) *running_mean = 0;
    if (running_var) *running_var = 1;
    if (num_batches_tracked) *num_batches_tracked = 0;
  }

 protected:
  constexpr bool uses_input_statistics() const { return training || !running_mean; }

  constexpr bool tracks() const { return training && running_mean && running_var; }

  /// Moves the running statistics towards those measured on `x`. An empty batch has none.
  constexpr void track(const Tensor& x, const Tensor& measured_mean, const Tensor& measured_var) const {
    const auto blend = [&](const Buffer& running, Tensor measured) {
      require_same_size(x, 1, running, 0, "the input's channels differ from num_features", {});
      measured *= momentum;
      measured += running * (1 - momentum);
      return where(full({}, Scalar{x.numel()} > 0), measured, running);
    };
    const Tensor next_mean = blend(*running_mean, measured_mean);
    const Tensor next_var = blend(*running_var, measured_var);
    in_training(*running_mean) = next_mean;
    in_training(*running_var) = next_var;
  }
};

template <int Axes>
struct BatchNorm : ChannelNorm<nn::BatchNormOptions> {
  using ChannelNorm::ChannelNorm;
  WICK_MODULE(BatchNorm, base(ChannelNorm));

  constexpr Tensor forward(const Tensor& x) const {
    if (x.dim() != Axes + 2 && (Axes != 1 || x.dim() != 2))
      reject(x, {"batch_norm"}, "the input needs ", Axes == 1 ? "2 or " : "", Axes + 2, " dimensions: ", raw_shape(x));
    if (!uses_input_statistics()) return batch_norm(x, weight, bias, running_mean, running_var, false, momentum, eps);
    const std::array<Tensor, 3> measured = use_batch_statistics(x, weight, bias, eps);
    if (tracks()) {
      const Size count = values_per_channel(x);
      const Tensor squares = measured[2] * count;
      track(x, measured[1], squares / (count - 1));
    }
    if (training && num_batches_tracked) in_training(*num_batches_tracked) = *num_batches_tracked + 1;
    return measured[0];
  }
};

template <int Axes>
struct InstanceNorm : ChannelNorm<nn::InstanceNormOptions> {
  using ChannelNorm::ChannelNorm;
  WICK_MODULE(InstanceNorm, base(ChannelNorm));

  constexpr Tensor forward(const Tensor& x) const {
    if (x.dim() == Axes + 1) return squeeze(forward(unsqueeze(x, 0)), 0);
    if (x.dim() != Axes + 2)
      reject(x, {"instance_norm"}, "the input needs ", Axes + 1, " or ", Axes + 2, " dimensions: ", raw_shape(x));
    if (!uses_input_statistics())
      return instance_norm(x, weight, bias, running_mean, running_var, false, momentum, eps);
    const Tensor y = instance_norm(x, weight, bias, {}, {}, true, momentum, eps);
    if (tracks()) {
      const Tensor items = flatten(x, 2);
      const Tensor centre = mean(mean(items, 2), 0);
      track(x, centre, mean(var(items, 2), 0));
    }
    return y;
  }
};

}  // namespace detail

namespace nn {

/// Normalises each channel of [batch, num_features, ...] by its running statistics, or by the batch's in training
/// or if it tracks none. One dimension also takes [batch, num_features].
WICK_LAYER(BatchNorm1d, BatchNorm, 1);
WICK_LAYER(BatchNorm2d, BatchNorm, 2);

/// Normalises each channel in each item of [batch, num_features, ...]. The batch may be left out.
WICK_LAYER(InstanceNorm1d, InstanceNorm, 1);
WICK_LAYER(InstanceNorm2d, InstanceNorm, 2);

}  // namespace nn
}  // namespace wick
