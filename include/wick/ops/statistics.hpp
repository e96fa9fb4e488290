// Products, variances and truth over dimensions; running totals and ordering along one.
#pragma once

#include <wick/ops/reduction.hpp>

#define WICK_STATISTICS_OPERATORS(X) \
  X(prod) X(var) X(logsumexp) X(any) X(all) X(cumsum) X(cumprod) X(recurrence) X(topk)

namespace wick::detail::ops {

constexpr Operator prod() { return reduction<Domain::numeric, true>(); }
constexpr Operator logsumexp() { return reduction<Domain::floating, true>(); }

/// With `root`, the result is the standard deviation, which can be finite where the variance is not.
WICK_HIDDEN inline constexpr AttributeSchema var_attributes[] = {
    {"dims", AttributeKind::dims},
    {"keepdim", AttributeKind::flag},
    {"correction", AttributeKind::real, std::bit_cast<i64>(1.0)},
    {"root", AttributeKind::flag}};

constexpr Operator var() { return {.rule = reduction_rule<Domain::floating, true>, .attributes = var_attributes}; }

constexpr bool truth_rule(const Rule& rule) {
  if (rule.input(0).dtype != DType::boolean) return rule.fail("needs bool, not ", rule.input(0).dtype);
  return reduction_rule<Domain::any, true>(rule);
}

constexpr Operator any() { return {.rule = truth_rule, .attributes = reduction_attributes}; }
constexpr Operator all() { return any(); }

constexpr bool running_rule(const Rule& rule) {
  return unary_rule<Domain::numeric>(rule) && rule.has_dim(rule.input(0).shape, rule.attributes[0]);
}

constexpr Operator cumsum() { return {.rule = running_rule, .attributes = dim_attribute}; }
constexpr Operator cumprod() { return cumsum(); }

WICK_HIDDEN inline constexpr AttributeSchema recurrence_attributes[] = {{"dim"}, {"reverse", AttributeKind::flag}};

constexpr bool recurrence_rule(const Rule& rule) {
  const Shape& shape = rule.input(0).shape;
  if (!unary_rule<Domain::floating>(rule) || !rule.have_same_dtype() || !rule.has_dim(shape, rule.attributes[0]))
    return false;
  const Shape& terms = rule.input(rule.input_count - 1).shape;
  return !rule.differ(terms, shape) || rule.fail("the terms are ", terms, ", and the factors ", shape);
}

/// (x, terms) gives `y[k + 1] = terms[k] + x[k] * y[k]` from `y[0] = 0`. Without terms `y[0]` is 1, so `y[k]` is the
/// product of the elements before `x[k]`. The gradients of products are made of it.
constexpr Operator recurrence() {
  return {.rule = recurrence_rule, .max_inputs = 2, .attributes = recurrence_attributes};
}

WICK_HIDDEN inline constexpr AttributeSchema topk_attributes[] = {
    {"k", AttributeKind::size}, {"dim"}, {"largest", AttributeKind::flag, 1}};

/// (values, indices) of the first `k` elements in a stable order. A sort is this with all of them.
constexpr bool topk_rule(const Rule& rule) {
  const Type& x = rule.input(0);
  const i64 k = rule.attributes[0];
  if (!rule.is_computable(x) || !rule.has_dim(x.shape, rule.attributes[1])) return false;
  const auto dim = static_cast<int>(rule.attributes[1]);
  if (rule.less(k, 0) || rule.less(x.shape[dim], k))
    return rule.fail("cannot take ", ShownSize{k}, " elements along dimension ", dim, " of ", x.shape);
  rule.outputs[0] = {x.dtype, x.shape};
  rule.outputs[0].shape[dim] = k;
  rule.outputs[1] = {DType::i64, rule.outputs[0].shape};
  return true;
}

constexpr Operator topk() { return {.rule = topk_rule, .outputs = 2, .attributes = topk_attributes}; }

}  // namespace wick::detail::ops
