// Fully connected layers and lookup tables.
#pragma once

#include <wick/nn/construction.hpp>

namespace wick::nn {

struct LinearOptions {
  bool bias = true;
};

/// Applies `x · weightᵀ + bias` to the last dimension: [..., in] -> [..., out].
struct Linear {
  Parameter weight;               ///< [out, in]
  std::optional<Parameter> bias;  ///< [out]
  WICK_MODULE(Linear, weight, bias);

  constexpr Linear(const Size& in_features, const Size& out_features, LinearOptions options = {})
      : weight{out_features, in_features}, bias{detail::parameter_if(options.bias, {out_features.value()})} {}

  constexpr Tensor forward(const Tensor& x) const { return linear(x, weight, bias); }
  void reset_parameters(Random& random) { detail::reset_by_fan_in(random, weight, bias); }
};

struct EmbeddingOptions {
  std::optional<std::int64_t> padding_idx{};  ///< A row that is initialised to zero and gets no gradient.
};

/// Looks rows up: indices [...] -> [..., embedding_dim].
struct Embedding {
  Parameter weight;  ///< [num_embeddings, embedding_dim]
  std::optional<std::int64_t> padding_idx;
  WICK_MODULE(Embedding, weight, padding_idx);

  constexpr Embedding(const Size& num_embeddings, const Size& embedding_dim, EmbeddingOptions options = {})
      : weight{num_embeddings, embedding_dim}, padding_idx{options.padding_idx} {
    if (const std::int64_t rows = num_embeddings.value(); padding_idx && (*padding_idx < -rows || *padding_idx >= rows))
      detail::raise("padding_idx ", *padding_idx, " is out of range for ", rows, " embeddings");
  }

  constexpr Tensor forward(const Tensor& indices) const {
    if (!padding_idx) return embedding(weight, indices);
    return embedding(weight, indices, *padding_idx < 0 ? *padding_idx + weight.size(0).value() : *padding_idx);
  }
  void reset_parameters(Random& random) {
    weight = random.normal(weight);
    const Size rows = weight.size(0);
    if (padding_idx) weight = masked_fill(weight, arange(rows).unsqueeze(1) == (rows + *padding_idx) % rows, 0);
  }
};

}  // namespace wick::nn
