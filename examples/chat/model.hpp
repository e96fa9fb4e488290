// A Llama of SmolLM2-135M's size, with the member names of transformers and a key-value cache in f16.
#pragma once

#include <array>
#include <string>

#include <wick/wick.hpp>

namespace smollm {

namespace nn = wick::nn;
using wick::Size;
using wick::Tensor;

inline constexpr int vocabulary = 49152;
inline constexpr int width = 576;
inline constexpr int hidden = 1536;
inline constexpr int heads = 9;
inline constexpr int cached_heads = 3;
inline constexpr int depth = width / heads;
inline constexpr double norm_epsilon = 1e-5;
inline constexpr int rope_theta = 100'000;
inline constexpr int context = 2048;
inline constexpr int most_tokens = 128;  ///< In one call.

/// Where the new tokens are, for every layer to share.
struct Places {
  Tensor cos;      ///< [new tokens, 1, 1, depth / 2]
  Tensor sin;      ///< [new tokens, 1, 2, depth / 2], and negative in the first half.
  Tensor visible;  ///< [new tokens, tokens so far]

  /// Splits `x` into heads, and turns each by the angles of its position.
  Tensor rotate(const Tensor& x) const {
    const Tensor halves = x.view({x.size(0), x.size(1) / depth, 2, depth / 2});
    return (halves * cos + halves.flip(2) * sin).flatten(2).transpose(0, 1);
  }
};

struct Attention {
  nn::Linear q_proj{width, width, {.bias = false}};
  nn::Linear k_proj{width, cached_heads* depth, {.bias = false}};
  nn::Linear v_proj = k_proj;
  nn::Linear o_proj = q_proj;
  wick::State keys{wick::Spec{wick::DType::f16, {cached_heads, context, depth}}};
  wick::State values = keys;
  WICK_MODULE(Attention, q_proj, k_proj, v_proj, o_proj, keys, values);

  Tensor forward(const Tensor& x, const Places& places) {
    const Size count = x.size(0);
    const Size filled = places.visible.size(1);
    const auto remember = [&](wick::State& cache, const Tensor& latest) {
      cache = slice_scatter(cache, latest.to(cache.dtype()), 1, filled - count, filled);
      return cache.narrow(1, 0, filled).to(x.dtype());
    };
    const Tensor k = remember(keys, places.rotate(k_proj(x)));
    const Tensor v = remember(values, v_proj(x).view({count, cached_heads, depth}).transpose(0, 1));
    const Tensor y =
        scaled_dot_product_attention(places.rotate(q_proj(x)), k, v, places.visible, 0, false, {}, /*enable_gqa=*/true);
    return o_proj(y.transpose(0, 1).flatten(1));
  }
};

struct Mlp {
  nn::Linear gate_proj{width, hidden, {.bias = false}};
  nn::Linear up_proj = gate_proj;
  nn::Linear down_proj{hidden, width, {.bias = false}};
  WICK_MODULE(Mlp, gate_proj, up_proj, down_proj);

  Tensor forward(const Tensor& x) const { return down_proj(silu(gate_proj(x)) * up_proj(x)); }
};

struct Layer {
  nn::RMSNorm input_layernorm{width, {.eps = norm_epsilon}};
  Attention self_attn;
  nn::RMSNorm post_attention_layernorm = input_layernorm;
  Mlp mlp;
  WICK_MODULE(Layer, input_layernorm, self_attn, post_attention_layernorm, mlp);

  Tensor forward(Tensor x, const Places& places) {
    x += self_attn(input_layernorm(x), places);
    return x + mlp(post_attention_layernorm(x));
  }
};

/// Takes the next token ids, and gives the logits of the token after them.
struct LanguageModel {
  nn::Embedding embed_tokens{vocabulary, width};
  std::array<Layer, 30> layers;
  nn::RMSNorm norm{width, {.eps = norm_epsilon}};
  wick::State length{wick::spec<std::int64_t>};  ///< How many tokens the caches hold.
  WICK_MODULE(LanguageModel, embed_tokens, layers, norm, length);

  Tensor forward(const Tensor& ids) {
    const Tensor positions = length + wick::arange(ids.size(0));
    const Size filled = wick::to_size(length + ids.size(0), context);
    const Tensor angles =
        positions.view({ids.size(0), 1, 1, 1}) * (1 / pow(double{rope_theta}, wick::arange(0, depth, 2) / depth));
    const Places places{angles.cos(), wick::cat({-angles.sin(), angles.sin()}, 2),
                        wick::arange(filled) <= positions.unsqueeze(1)};
    Tensor x = embed_tokens(ids);
    for (Layer& layer : layers) x = layer(x, places);
    length = length + ids.size(0);
    return linear(norm(x.select(0, -1)), embed_tokens.weight);
  }
};

inline constexpr auto tokens = wick::spec<std::int64_t, wick::dim("tokens", most_tokens)>;

inline LanguageModel load(const std::string& folder) {
  LanguageModel net;
  wick::load_weights(net, folder + "/model.safetensors", {.prefix = "model."});
  return net;
}

/// For weights of 4, 8 or 32 bits.
inline wick::CompileOptions options_for(int bits) {
  using enum wick::WeightType;
  constexpr auto integers = wick::ActivationType::i8;
  if (bits == 32) return {};
  wick::CompileOptions options{.weights = bits == 4 ? i4 : i8, .activations = integers};
  // These write features that are hundreds of times the rest, and so pass their errors on to every token.
  for (const std::string layer : {"0", "1", "2", "11", "28", "29"})
    options.layers.push_back({"layers." + layer + ".mlp.down_proj", i8, integers});
  return options;
}

}  // namespace smollm
