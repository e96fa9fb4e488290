// Operators that make a tensor from attributes alone, and those that move between tensors and sizes.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_FACTORY_OPERATORS(X) X(full) X(arange) X(size) X(to_size) X(expect) X(check)

namespace wick::detail::ops {

WICK_HIDDEN inline constexpr AttributeSchema full_attributes[] = {{"dtype", AttributeKind::dtype},
                                                                  {"value", AttributeKind::element}};

constexpr bool full_rule(const Rule& rule) {
  if (!rule.has_dtype(rule.attributes[0])) return false;
  rule.outputs[0].dtype = static_cast<DType>(rule.attributes[0]);
  return rule.is_computable(rule.outputs[0]) && rule.read_shape(2, rule.outputs[0].shape);
}

constexpr Operator full() {
  return {.rule = full_rule, .min_inputs = 0, .attributes = full_attributes, .list = "shape"};
}

WICK_HIDDEN inline constexpr AttributeSchema arange_attributes[] = {{"count", AttributeKind::size}};

/// 0, 1, ... count - 1, as i64.
constexpr bool arange_rule(const Rule& rule) {
  rule.outputs[0] = {DType::i64, Shape{rule.attributes[0]}};
  return true;
}

constexpr Operator arange() { return {.rule = arange_rule, .min_inputs = 0, .attributes = arange_attributes}; }

/// The size of one dimension, as an i64 scalar. Sizes are values like any other, and arithmetic on them is `add`.
constexpr bool size_rule(const Rule& rule) {
  rule.outputs[0] = {DType::i64};
  return rule.has_dim(rule.input(0).shape, rule.attributes[0]);
}

constexpr Operator size() { return {.rule = size_rule, .attributes = dim_attribute}; }

WICK_HIDDEN inline constexpr AttributeSchema to_size_attributes[] = {{"bound"}};

/// One i64 element as a scalar. The kernel fails unless it lies from 0 to the bound.
constexpr bool to_size_rule(const Rule& rule) {
  const Type& x = rule.input(0);
  rule.outputs[0] = {DType::i64};
  if (rule.attributes[0] < 0 || rule.attributes[0] > max_elements)
    return rule.fail("the bound is out of range: ", rule.attributes[0]);
  return (x.dtype == DType::i64 && !rule.differ(rule.numel(x.shape), 1)) || rule.fail("needs one integer, not ", x);
}

constexpr Operator to_size() { return {.rule = to_size_rule, .attributes = to_size_attributes}; }

WICK_HIDDEN inline constexpr AttributeSchema expect_attributes[] = {{"value", AttributeKind::element}};

/// Has no result: the kernel fails unless the bool, i64 or f64 scalar has the attribute's bits.
constexpr bool expect_rule(const Rule& rule) {
  const Type& x = rule.input(0);
  const bool is_scalar =
      x.shape.rank == 0 && (x.dtype == DType::boolean || x.dtype == DType::i64 || x.dtype == DType::f64);
  return is_scalar || rule.fail("needs a bool, i64 or f64 scalar, not ", x);
}

constexpr Operator expect() { return {.rule = expect_rule, .outputs = 0, .attributes = expect_attributes}; }

/// Has no result: the kernel fails unless the bool scalar is true. The instruction's origin says what was checked.
constexpr bool check_rule(const Rule& rule) {
  return (rule.input(0).dtype == DType::boolean && rule.input(0).shape.rank == 0) ||
         rule.fail("needs a bool scalar, not ", rule.input(0));
}

constexpr Operator check() { return {.rule = check_rule, .outputs = 0}; }

}  // namespace wick::detail::ops
