// Attention, as one primitive so that its scores never exist all at once.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_ATTENTION_OPERATORS(X) X(scaled_dot_product_attention)

namespace wick::detail::ops {

/// Without `has_scale`, the scale is one over the root of the query's last size.
WICK_HIDDEN inline constexpr AttributeSchema attention_attributes[] = {{"is_causal", AttributeKind::flag},
                                                                       {"has_scale", AttributeKind::flag},
                                                                       {"scale", AttributeKind::real},
                                                                       {"enable_gqa", AttributeKind::flag}};

/// Gives `shared`, the shape of a key or value, as many heads as the query has.
constexpr bool share_heads(const Rule& rule, Shape& shared) {
  const Shape& query = rule.input(0).shape;
  if (query.rank < 3 || shared.rank < 3)
    return rule.fail("grouped heads need 3 dimensions or more: ", query, " against ", shared);
  const i64 heads = query[query.rank - 3];
  i64& groups = shared[shared.rank - 3];
  const bool are_plain = !rule.is_symbolic(heads) && !rule.is_symbolic(groups);
  if (are_plain && heads != groups && (groups == 0 || heads % groups != 0))
    return rule.fail("the query's heads are no multiple of the key's or value's: ", query, " against ", shared);
  groups = heads;
  return true;
}

constexpr bool mask_fits(const Rule& rule, const Shape& scores) {
  const Type& mask = rule.input(3);
  if (mask.dtype != DType::boolean && mask.dtype != rule.input(0).dtype)
    return rule.fail("the mask must be bool or ", rule.input(0).dtype, ", not ", mask.dtype);
  bool fits = mask.shape.rank <= scores.rank;
  for (int back = 1; fits && back <= mask.shape.rank; ++back) {
    const i64 size = mask.shape[mask.shape.rank - back];
    fits = !rule.differ(size, 1) || !rule.differ(size, scores[scores.rank - back]);
  }
  return fits || rule.fail("the mask does not broadcast to the scores: ", mask.shape, " against ", scores);
}

/// (query [..., queries, depth], key [..., keys, depth], value [..., keys, width], [mask [..., queries, keys]])
/// -> [..., queries, width], where the leading dimensions broadcast.
constexpr bool attention_rule(const Rule& rule) {
  const Shape& query = rule.input(0).shape;
  Shape key = rule.input(1).shape;
  Shape value = rule.input(2).shape;
  Rule unmasked = rule;
  unmasked.input_count = 3;
  if (!unmasked.have_same_dtype() || !rule.is_floating(rule.input(0))) return false;
  if (query.rank < 2 || key.rank < 2 || value.rank < 2)
    return rule.fail("query, key and value need 2 dimensions or more: ", query, ", ", key, " and ", value);
  if (rule.differ(query[query.rank - 1], key[key.rank - 1]))
    return rule.fail("the features of query and key differ: ", query, " against ", key);
  if (rule.differ(key[key.rank - 2], value[value.rank - 2]))
    return rule.fail("the lengths of key and value differ: ", key, " against ", value);
  if (rule.attributes[3] != 0 && (!share_heads(rule, key) || !share_heads(rule, value))) return false;
  Shape scores;
  Shape& result = (rule.outputs[0] = {rule.input(0).dtype}).shape;
  if (!rule.broadcast(query, key, scores, 2)) return false;
  scores[scores.rank - 2] = query[query.rank - 2];
  scores[scores.rank - 1] = key[key.rank - 2];
  if (!rule.broadcast(scores, value, result, 2)) return false;
  result[result.rank - 2] = query[query.rank - 2];
  result[result.rank - 1] = value[value.rank - 1];
  return rule.input_count < 4 || mask_fits(rule, scores);
}

constexpr Operator scaled_dot_product_attention() {
  return {.rule = attention_rule, .min_inputs = 3, .max_inputs = 4, .attributes = attention_attributes};
}

}  // namespace wick::detail::ops
