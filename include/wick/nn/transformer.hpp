// The encoder of a transformer.
#pragma once

#include <wick/nn/attention.hpp>
#include <wick/nn/containers.hpp>
#include <wick/nn/dropout.hpp>
#include <wick/nn/normalization.hpp>

namespace wick {
namespace nn {

struct TransformerEncoderLayerOptions {
  std::int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  std::string_view activation = "relu";  ///< Or "gelu".
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  bool norm_first = false;  ///< Normalises what goes into each block, and not the sum that comes out.
  bool bias = true;
};

struct TransformerEncoderOptions {
  std::optional<LayerNorm> norm{};  ///< Applied after the last layer.
};

}  // namespace nn

namespace detail {

template <class Attention, class Linear, class Dropout, class LayerNorm>
struct EncoderLayer {
  Attention self_attn;
  Linear linear1;
  Dropout dropout;
  Linear linear2;
  LayerNorm norm1;
  LayerNorm norm2;
  Dropout dropout1;
  Dropout dropout2;
  bool norm_first;
  bool uses_gelu;
  WICK_MODULE(EncoderLayer, self_attn, linear1, dropout, linear2, norm1, norm2, dropout1, dropout2, norm_first,
              uses_gelu,
              method(forward, src, arg(src_mask, std::nullopt), arg(src_key_padding_mask, std::nullopt),
                     arg(is_causal, false)));

  constexpr EncoderLayer(const Size& d_model, const Size& nhead, nn::TransformerEncoderLayerOptions options = {})
      : self_attn{d_model,
                  nhead,
                  {.dropout = options.dropout, .bias = options.bias, .batch_first = options.batch_first}},
        linear1{d_model, options.dim_feedforward, {.bias = options.bias}},
        dropout{options.dropout},
        linear2{options.dim_feedforward, d_model, {.bias = options.bias}},
        norm1{d_model, {.eps = options.layer_norm_eps, .bias = options.bias}},
        norm2{d_model, {.eps = options.layer_norm_eps, .bias = options.bias}},
        dropout1{options.dropout},
        dropout2{options.dropout},
        norm_first{options.norm_first},
        uses_gelu{options.activation == "gelu"} {
    if (!uses_gelu && options.activation != "relu")
      raise("TransformerEncoderLayer: the activation is \"relu\" or \"gelu\", not \"", options.activation, '"');
  }

  /// `src` and the masks are as for `MultiheadAttention`. The result has the shape of `src`.
  constexpr Tensor forward(const Tensor& src, const std::optional<Tensor>& src_mask = {},
                           const std::optional<Tensor>& src_key_padding_mask = {}, bool is_causal = false) const {
    const auto attend = [&](const Tensor& x) {
      return dropout1(self_attn(x, x, x, src_key_padding_mask, false, src_mask, true, is_causal).first);
    };
    if (norm_first) {
      const Tensor x = src + attend(norm1(src));
      return x + feed_forward(norm2(x));
    }
    const Tensor x = norm1(src + attend(src));
    return norm2(x + feed_forward(x));
  }

 private:
  constexpr Tensor feed_forward(const Tensor& x) const {
    Tensor hidden = linear1(x);
    if (uses_gelu) hidden = gelu(hidden);
    else hidden = relu(hidden);
    return dropout2(linear2(dropout(hidden)));
  }
};

template <class Layer, class LayerNorm>
struct EncoderStack {
  nn::ModuleList<Layer> layers;
  std::optional<LayerNorm> norm;
  WICK_MODULE(EncoderStack, layers, norm,
              method(forward, src, arg(mask, std::nullopt), arg(src_key_padding_mask, std::nullopt),
                     arg(is_causal, false)));

  constexpr EncoderStack(const Layer& encoder_layer, Integer num_layers,
                         const nn::TransformerEncoderOptions& options = {})
      : layers{num_layers, encoder_layer}, norm{options.norm} {}

  constexpr Tensor forward(const Tensor& src, const std::optional<Tensor>& mask = {},
                           const std::optional<Tensor>& src_key_padding_mask = {}, bool is_causal = false) const {
    Tensor x = src;
    for (const Layer& layer : layers) x = layer(x, mask, src_key_padding_mask, is_causal);
    if (norm) x = (*norm)(x);
    return x;
  }
};

}  // namespace detail

namespace nn {

/// Self-attention and a feed-forward block, each with a residual connection and a layer norm.
WICK_LAYER(TransformerEncoderLayer, EncoderLayer, MultiheadAttention, Linear, Dropout, LayerNorm);

/// Copies of one encoder layer, in a row. Padded positions are computed like any other, as PyTorch does with
/// `enable_nested_tensor=False`.
WICK_LAYER(TransformerEncoder, EncoderStack, TransformerEncoderLayer, LayerNorm);

}  // namespace nn
}  // namespace wick
