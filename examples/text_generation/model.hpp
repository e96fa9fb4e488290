// DistilGPT2, with the member names of transformers and a key-value cache.
#pragma once

#include <array>
#include <string>

#include <wick/wick.hpp>

namespace gpt2 {

namespace nn = wick::nn;
using wick::Size;
using wick::Tensor;

inline constexpr int width = 768;
inline constexpr int heads = 12;
inline constexpr int context = 1024;
inline constexpr int end_of_text = 50256;

/// What transformers calls Conv1D: a linear layer whose weight is [in, out].
struct Projection {
  wick::Parameter weight;
  wick::Parameter bias;
  WICK_MODULE(Projection, weight, bias);

  constexpr Projection(int in, int out) : weight{in, out}, bias{out} {}

  constexpr Tensor forward(Tensor x) const { return matmul(x, weight) + bias; }
};

struct Attention {
  Projection c_attn{width, 3 * width};
  Projection c_proj{width, width};
  wick::State keys{heads, context, width / heads};
  wick::State values{heads, context, width / heads};
  WICK_MODULE(Attention, c_attn, c_proj, keys, values);

  /// `x` is the last of the tokens so far, and `visible` is [new tokens, tokens so far].
  constexpr Tensor forward(Tensor x, Tensor visible) {
    const Size count = x.size(0);
    const Size filled = visible.size(1);
    const auto [q, k, v] = c_attn(x).view({count, 3 * heads, width / heads}).transpose(0, 1).chunk<3>(0);

    keys = slice_scatter(keys, k, 1, filled - count, filled);
    values = slice_scatter(values, v, 1, filled - count, filled);
    const Tensor y = scaled_dot_product_attention(q, keys.narrow(1, 0, filled), values.narrow(1, 0, filled), visible);
    return c_proj(y.transpose(0, 1).flatten(1));
  }
};

struct Mlp {
  Projection c_fc{width, 4 * width};
  Projection c_proj{4 * width, width};
  WICK_MODULE(Mlp, c_fc, c_proj);

  constexpr Tensor forward(Tensor x) const { return c_proj(gelu(c_fc(x), "tanh")); }
};

struct Block {
  nn::LayerNorm ln_1{width};
  Attention attn;
  nn::LayerNorm ln_2{width};
  Mlp mlp;
  WICK_MODULE(Block, ln_1, attn, ln_2, mlp);

  constexpr Tensor forward(Tensor x, Tensor visible) {
    x += attn(ln_1(x), visible);
    return x + mlp(ln_2(x));
  }
};

/// Takes the next token ids, a whole prompt or only one, and gives the [50257] logits of the token after them.
struct LanguageModel {
  nn::Embedding wte{end_of_text + 1, width};
  nn::Embedding wpe{context, width};
  std::array<Block, 6> h;
  nn::LayerNorm ln_f{width};
  wick::State length{wick::spec<std::int64_t>};  ///< How many tokens the caches hold.
  WICK_MODULE(LanguageModel, wte, wpe, h, ln_f, length);

  constexpr Tensor forward(Tensor ids) {
    const Tensor positions = length + wick::arange(ids.size(0));
    const Size filled = wick::to_size(length + ids.size(0), context);
    // `is_causal` would align the first query with the first key, which is wrong once the cache holds any.
    const Tensor visible = wick::arange(filled) <= positions.unsqueeze(1);

    Tensor x = wte(ids) + wpe(positions);
    for (Block& block : h) x = block(x, visible);
    length = length + ids.size(0);
    return linear(ln_f(x.select(0, -1)), wte.weight);
  }
};

inline constexpr auto tokens = wick::spec<std::int64_t, wick::dim("tokens", context)>;

inline void load(LanguageModel& net, const std::string& folder) {
  // The file also has a causal mask for each block, `attn.bias`, which the model computes instead.
  wick::load_weights(net, folder + "/model.safetensors", {.prefix = "transformer.", .allow_unused = true});
}

}  // namespace gpt2
