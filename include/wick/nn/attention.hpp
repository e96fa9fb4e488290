// Attention with several heads.
#pragma once

#include <wick/nn/linear.hpp>

namespace wick {
namespace nn {

struct MultiheadAttentionOptions {
  double dropout = 0;
  bool bias = true;
  bool add_bias_kv = false;    ///< Appends one learned key and value.
  bool add_zero_attn = false;  ///< Appends one key and value of zeros.
  std::optional<std::int64_t> kdim{};
  std::optional<std::int64_t> vdim{};
  bool batch_first = false;
};

}  // namespace nn

namespace detail {

/// A layer's mask as something to add to the scores. In layers, a bool mask is true where attention is forbidden.
constexpr Tensor additive_mask(const Tensor& mask, DType dtype) {
  if (is_integer(mask.dtype())) reject(mask, {}, "a mask must be bool or floating, not ", mask.dtype());
  if (mask.dtype() != DType::boolean) return mask.to(dtype);
  return where(mask, full({}, -math::infinity, dtype), 0);
}

/// It is an error, which says `rule`, for `x` to have another shape.
constexpr void require_shape(const Tensor& x, const Sizes& shape, const char* rule) {
  if (x.dim() != shape.size()) return reject(x, {}, rule, ": ", raw_shape(x));
  for (int dim = 0; dim < x.dim(); ++dim) require_equal(x, x.size(dim), shape[dim], rule);
}

template <class Projection>
struct AttentionLayer {
  std::optional<Parameter> in_proj_weight;  ///< [3 · embed_dim, embed_dim], unless `kdim` or `vdim` differs.
  std::optional<Parameter> q_proj_weight;   ///< Otherwise [embed_dim, embed_dim],
  std::optional<Parameter> k_proj_weight;   ///< [embed_dim, kdim]
  std::optional<Parameter> v_proj_weight;   ///< and [embed_dim, vdim].
  std::optional<Parameter> in_proj_bias;    ///< [3 · embed_dim]
  std::optional<Parameter> bias_k;          ///< [1, 1, embed_dim]
  std::optional<Parameter> bias_v;          ///< [1, 1, embed_dim]
  Projection out_proj;
  std::int64_t embed_dim;
  std::int64_t num_heads;
  double dropout;
  bool add_zero_attn;
  bool batch_first;
  bool training = false;
  Generator generator;
  WICK_MODULE(AttentionLayer, in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight, in_proj_bias, bias_k, bias_v,
              out_proj, embed_dim, num_heads, dropout, add_zero_attn, batch_first, training, generator,
              method(forward, query, key, value, arg(key_padding_mask, std::nullopt), arg(need_weights, true),
                     arg(attn_mask, std::nullopt), arg(average_attn_weights, true), arg(is_causal, false)));

  constexpr AttentionLayer(Integer features, Integer heads, nn::MultiheadAttentionOptions options = {})
      : in_proj_weight{parameter_if(is_packed(features, options), {3 * features.number, features.number})},
        q_proj_weight{parameter_if(!in_proj_weight, {features.number, features.number})},
        k_proj_weight{parameter_if(!in_proj_weight, {features.number, options.kdim.value_or(features)})},
        v_proj_weight{parameter_if(!in_proj_weight, {features.number, options.vdim.value_or(features)})},
        in_proj_bias{parameter_if(options.bias, {3 * features.number})},
        bias_k{parameter_if(options.add_bias_kv, {1, 1, features.number})},
        bias_v{parameter_if(options.add_bias_kv, {1, 1, features.number})},
        out_proj{features.number, features.number, {.bias = options.bias}},
        embed_dim{features},
        num_heads{heads},
        dropout{options.dropout},
        add_zero_attn{options.add_zero_attn},
        batch_first{options.batch_first} {
    if (embed_dim < 1 || num_heads < 1 || embed_dim % num_heads != 0)
      raise("MultiheadAttention: embed_dim must be a positive multiple of num_heads: ", embed_dim, " against ",
            num_heads);
  }

  /// The query is [queries, batch, embed_dim], or [batch, queries, embed_dim] with `batch_first`, or has no batch, and
  /// so are key and value with their own length. `key_padding_mask` is [batch, keys], and `attn_mask` [queries, keys]
  /// or [batch · num_heads, queries, keys]. `is_causal` promises that `attn_mask` is the causal mask.
  ///
  /// Returns the result, shaped like the query, and the weights: [batch, queries, keys], with the heads after the batch
  /// if they are not averaged. Without `need_weights` they are an undefined tensor, and attention is faster.
  constexpr std::pair<Tensor, Tensor> forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                              const std::optional<Tensor>& key_padding_mask = {},
                                              bool need_weights = true, const std::optional<Tensor>& attn_mask = {},
                                              bool average_attn_weights = true, bool is_causal = false) const {
    const bool is_batched = query.dim() == 3;
    if (query.dim() < 2 || query.dim() > 3 || key.dim() != query.dim() || value.dim() != query.dim()) {
      reject(query, {}, "query, key and value must all have 2 or all have 3 dimensions: ", raw_shape(query), ", ",
             raw_shape(key), " and ", raw_shape(value));
      return {query, query};
    }
    if (is_causal && !attn_mask) reject(query, {}, "is_causal is a hint about attn_mask, which must be given");
    const Tensor q = heads_of(project(query, 0, q_proj_weight));
    Tensor k = heads_of(project(key, 1, k_proj_weight));
    Tensor v = heads_of(project(value, 2, v_proj_weight));
    require_same_size(q, 0, k, 0, "the batches of query and key differ", {});
    require_same_size(k, 0, v, 0, "the batches of key and value differ", {});

    const bool skips_mask = is_causal && !key_padding_mask && !need_weights;
    std::optional<Tensor> mask;
    if (attn_mask && !skips_mask) mask = attention_bias(*attn_mask, q, k);
    if (key_padding_mask && mask) mask = *mask + padding_bias(*key_padding_mask, k, is_batched);
    else if (key_padding_mask) mask = padding_bias(*key_padding_mask, k, is_batched);
    if (bias_k && bias_v) append(k, v, mask, *bias_k, *bias_v);
    if (add_zero_attn) append(k, v, mask, zeros({embed_dim}, k.dtype()), zeros({embed_dim}, k.dtype()));

    Generator& noise = in_training(generator, training && dropout > 0);
    if (!need_weights) {
      const Tensor mixed =
          scaled_dot_product_attention(q, k, v, mask, training ? dropout : 0, skips_mask, std::nullopt, false, noise);
      return {out_proj(merged(mixed, is_batched)), Tensor{}};
    }
    Tensor weights = matmul(q * (1 / wick::sqrt(embed_dim / num_heads)), k.transpose(2, 3));
    if (mask) weights += *mask;
    weights = wick::dropout(softmax(weights, -1), dropout, training, noise);
    const Tensor result = out_proj(merged(matmul(weights, v), is_batched));
    if (average_attn_weights) weights = weights.mean(1);
    if (!is_batched) weights = weights.squeeze(0);
    return {result, weights};
  }

  /// Xavier's distributions, and biases of zero.
  void reset_parameters(Random& random) {
    for (std::optional<Parameter>* weight : {&in_proj_weight, &q_proj_weight, &k_proj_weight, &v_proj_weight}) {
      if (!*weight) continue;
      const Shape shape = (*weight)->shape();
      const double bound = wick::sqrt(6 / static_cast<double>(shape[0] + shape[1]));
      **weight = random.uniform(**weight, -bound, bound);
    }
    for (std::optional<Parameter>* bias : {&bias_k, &bias_v})
      if (*bias) **bias = random.normal(**bias, 0, 1 / wick::sqrt(embed_dim));
    if (in_proj_bias) *in_proj_bias = 0;
    if (out_proj.bias) *out_proj.bias = 0;
  }

 private:
  static constexpr bool is_packed(std::int64_t features, const nn::MultiheadAttentionOptions& options) {
    return options.kdim.value_or(features) == features && options.vdim.value_or(features) == features;
  }

  /// Applies one of the three projections. Compiling folds the cuts of the packed weights away.
  constexpr Tensor project(const Tensor& x, int part, const std::optional<Parameter>& separate) const {
    std::optional<Tensor> bias;
    if (in_proj_bias) bias = in_proj_bias->narrow(0, part * embed_dim, embed_dim);
    if (in_proj_weight) return linear(x, in_proj_weight->narrow(0, part * embed_dim, embed_dim), bias);
    return linear(x, separate.value(), bias);
  }

  /// From the caller's layout to [batch, heads, length, features of a head].
  constexpr Tensor heads_of(const Tensor& x) const {
    const Tensor split = x.unflatten(-1, {num_heads, embed_dim / num_heads});
    if (x.dim() == 2) return split.transpose(0, 1).unsqueeze(0);
    if (batch_first) return split.transpose(1, 2);
    return split.permute({1, 2, 0, 3});
  }

  /// The inverse of `heads_of`.
  constexpr Tensor merged(const Tensor& heads, bool is_batched) const {
    if (!is_batched) return heads.squeeze(0).transpose(0, 1).flatten(1);
    if (batch_first) return heads.transpose(1, 2).flatten(2);
    return heads.permute({2, 0, 1, 3}).flatten(2);
  }

  constexpr Tensor attention_bias(const Tensor& mask, const Tensor& q, const Tensor& k) const {
    constexpr const char* rule = "attn_mask must be [queries, keys] or [batch * num_heads, queries, keys]";
    const Tensor bias = additive_mask(mask, q.dtype());
    if (mask.dim() == 2) {
      require_shape(mask, {q.size(2), k.size(2)}, rule);
      return bias;
    }
    require_shape(mask, {q.size(0) * num_heads, q.size(2), k.size(2)}, rule);
    return bias.reshape({q.size(0), num_heads, q.size(2), k.size(2)});
  }

  static constexpr Tensor padding_bias(const Tensor& mask, const Tensor& k, bool is_batched) {
    if (is_batched) require_shape(mask, {k.size(0), k.size(2)}, "key_padding_mask must be [batch, keys]");
    else require_shape(mask, {k.size(2)}, "key_padding_mask must be [keys]");
    return additive_mask(mask, k.dtype()).reshape({k.size(0), 1, 1, k.size(2)});
  }

  /// Adds one key and value, which every query may see.
  constexpr void append(Tensor& k, Tensor& v, std::optional<Tensor>& mask, const Tensor& key,
                        const Tensor& value) const {
    const auto extended = [this](const Tensor& heads, const Tensor& last) {
      return cat({heads, last.reshape({num_heads, 1, -1}).expand({heads.size(0), -1, -1, -1})}, 2);
    };
    k = extended(k, key);
    v = extended(v, value);
    if (mask) mask = pad(*mask, {0, 1});
  }
};

}  // namespace detail

namespace nn {

/// Projects query, key and value, attends with each head, and projects the heads' results together.
WICK_LAYER(MultiheadAttention, AttentionLayer, Linear);

}  // namespace nn
}  // namespace wick
