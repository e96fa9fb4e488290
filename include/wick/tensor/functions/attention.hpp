// Attention.
#pragma once

#include <wick/tensor/functions/pointwise.hpp>

namespace wick {

/// `softmax(query · keyᵀ · scale + attn_mask) · value`: [..., queries, depth], [..., keys, depth] and
/// [..., keys, width] give [..., queries, width], where the leading dimensions broadcast.
///
/// The mask broadcasts to [..., queries, keys]. A bool one is true where a query may see a key, and a floating one is
/// added. With `is_causal`, query `i` sees keys 0 to `i`, whatever their number. A query that sees no key gives zeros.
/// The scale defaults to `1 / sqrt(depth)`. With `enable_gqa`, runs of query heads (dimension -3) share one head of key
/// and value. A `dropout_p` above 0 takes the overload that has a `Generator`.
constexpr Tensor scaled_dot_product_attention(detail::Input query, const Tensor& key, const Tensor& value,
                                              detail::OptionalInput attn_mask = {}, double dropout_p = 0,
                                              detail::Flag is_causal = false, const std::optional<Scalar>& scale = {},
                                              detail::Flag enable_gqa = false) {
  const detail::Composite composite{"scaled_dot_product_attention", query};
  if (dropout_p != 0)
    detail::reject(*query, {}, "a dropout_p of ", dropout_p, " needs a wick::Generator as the last argument");
  if (attn_mask && is_causal)
    detail::reject(*query, {}, "takes attn_mask or is_causal, not both: put the causal part into the mask");
  if (attn_mask && attn_mask->dtype() == DType::f32 && query->dtype() == DType::f64)
    return scaled_dot_product_attention(query, key, value, attn_mask->to(DType::f64), 0, is_causal, scale, enable_gqa);
  if (scale && scale->is_symbolic())
    return scaled_dot_product_attention(query * *scale, key, value, attn_mask, 0, is_causal, 1, enable_gqa);
  return detail::bind(detail::Op::scaled_dot_product_attention, query.where, {query, key, value, attn_mask},
                      {is_causal, scale.has_value(), scale ? scale->value() : 0.0, enable_gqa});
}

}  // namespace wick
