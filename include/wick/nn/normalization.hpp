// Normalisation layers.
#pragma once

#include <wick/nn/linear.hpp>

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

}  // namespace nn
}  // namespace wick
