// Operators that reduce dimensions away.
#pragma once

#include <wick/ops/pointwise.hpp>

#define WICK_REDUCTION_OPERATORS(X) X(sum) X(mean) X(amax) X(amin) X(argmax) X(argmin)

namespace wick::detail::ops {

WICK_HIDDEN inline constexpr AttributeSchema reduction_attributes[] = {{"dims", AttributeKind::dims},
                                                                       {"keepdim", AttributeKind::flag}};

/// `HasIdentity` says that reducing no elements has an answer.
template <Domain Takes, bool HasIdentity>
constexpr bool reduction_rule(const Rule& rule) {
  const Type& x = rule.input(0);
  const i64 dims = rule.attributes[0];
  if (dims < 0 || dims >> x.shape.rank != 0) return rule.fail("a dimension is out of range for ", x.shape);
  Type& result = rule.outputs[0] = {x.dtype};
  for (int dim = 0; dim < x.shape.rank; ++dim) {
    const bool reduced = (dims >> dim & 1) != 0;
    if (reduced && !HasIdentity && x.shape[dim] == 0) return rule.fail("dimension ", dim, " is empty in ", x.shape);
    if (!reduced || rule.attributes[1] != 0) result.shape[result.shape.rank++] = reduced ? 1 : x.shape[dim];
  }
  return is_in(Takes, rule, x);
}

WICK_HIDDEN inline constexpr AttributeSchema position_attributes[] = {{"dim"}, {"keepdim", AttributeKind::flag}};

constexpr bool position_rule(const Rule& rule) {
  if (!rule.has_dim(rule.input(0).shape, rule.attributes[0])) return false;
  const i64 attributes[] = {i64{1} << rule.attributes[0], rule.attributes[1]};
  Rule reduction = rule;
  reduction.attributes = attributes;
  if (!reduction_rule<Domain::numeric, false>(reduction)) return false;
  rule.outputs[0].dtype = DType::i64;
  return true;
}

template <Domain Takes, bool HasIdentity>
constexpr Operator reduction() {
  return {.rule = reduction_rule<Takes, HasIdentity>, .attributes = reduction_attributes};
}

constexpr Operator sum() { return reduction<Domain::numeric, true>(); }
constexpr Operator mean() { return reduction<Domain::floating, true>(); }
constexpr Operator amax() { return reduction<Domain::any, false>(); }
constexpr Operator amin() { return reduction<Domain::any, false>(); }
constexpr Operator argmax() { return {.rule = position_rule, .attributes = position_attributes}; }
constexpr Operator argmin() { return argmax(); }

}  // namespace wick::detail::ops
