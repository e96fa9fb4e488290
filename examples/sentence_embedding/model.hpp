// all-MiniLM-L6-v2: a small BERT, with the member names of transformers, and the pooling of sentence-transformers.
#pragma once

#include <array>

#include <wick/wick.hpp>

namespace minilm {

namespace nn = wick::nn;
using wick::Tensor;

inline constexpr int width = 384;
inline constexpr int heads = 12;
inline constexpr int largest_batch = 8;
inline constexpr int most_tokens = 256;

struct Embeddings {
  nn::Embedding word_embeddings{30522, width};
  nn::Embedding position_embeddings{512, width};
  nn::Embedding token_type_embeddings{2, width};
  nn::LayerNorm norm{width, {.eps = 1e-12}};
  WICK_MODULE(Embeddings, word_embeddings, position_embeddings, token_type_embeddings, named(norm, "LayerNorm"));

  constexpr Tensor forward(Tensor ids) const {
    const Tensor x = word_embeddings(ids) + token_type_embeddings(zeros_like(ids));
    return norm(x + position_embeddings(wick::arange(ids.size(1))));
  }
};

struct SelfAttention {
  nn::Linear query{width, width};
  nn::Linear key{width, width};
  nn::Linear value{width, width};
  WICK_MODULE(SelfAttention, query, key, value);

  constexpr Tensor forward(Tensor x, Tensor mask) const {
    const auto split = [](Tensor y) { return y.view({y.size(0), y.size(1), heads, width / heads}).transpose(1, 2); };
    const Tensor y = scaled_dot_product_attention(split(query(x)), split(key(x)), split(value(x)), mask);
    return y.transpose(1, 2).flatten(2);
  }
};

/// Ends both halves of a layer.
struct Output {
  nn::Linear dense;
  nn::LayerNorm norm{width, {.eps = 1e-12}};
  WICK_MODULE(Output, dense, named(norm, "LayerNorm"));

  constexpr Tensor forward(Tensor x, Tensor residual) const { return norm(dense(x) + residual); }
};

struct Attention {
  SelfAttention self;
  Output output{{width, width}};
  WICK_MODULE(Attention, self, output);

  constexpr Tensor forward(Tensor x, Tensor mask) const { return output(self(x, mask), x); }
};

struct Intermediate {
  nn::Linear dense{width, 4 * width};
  WICK_MODULE(Intermediate, dense);

  constexpr Tensor forward(Tensor x) const { return gelu(dense(x)); }
};

struct Layer {
  Attention attention;
  Intermediate intermediate;
  Output output{{4 * width, width}};
  WICK_MODULE(Layer, attention, intermediate, output);

  constexpr Tensor forward(Tensor x, Tensor mask) const {
    x = attention(x, mask);
    return output(intermediate(x), x);
  }
};

/// Takes [batch, tokens] ids and a mask that is 0 at padding, and gives [batch, 384] vectors of length one.
struct SentenceEncoder {
  Embeddings embeddings;
  std::array<Layer, 6> layers;
  WICK_MODULE(SentenceEncoder, embeddings, named(layers, "encoder.layer"));

  constexpr Tensor forward(Tensor ids, Tensor attention_mask) const {
    const Tensor visible = (attention_mask != 0).unsqueeze(1).unsqueeze(1);  // For every head and query.
    Tensor x = embeddings(ids);
    for (const Layer& layer : layers) x = layer(x, visible);

    const Tensor weights = attention_mask.unsqueeze(-1).to(x.dtype());
    return normalize((x * weights).sum(1) / clamp(weights.sum(1), 1e-9));
  }
};

inline constexpr auto tokens =
    wick::spec<std::int64_t, wick::dim("batch", largest_batch), wick::dim("tokens", most_tokens)>;

}  // namespace minilm
