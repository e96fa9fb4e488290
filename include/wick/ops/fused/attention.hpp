// Attention that reads its heads where they lie, and writes them where the next layer wants them.
#pragma once

#include <wick/ops/attention.hpp>

#define WICK_FUSED_ATTENTION_OPERATORS(X) X(fused_attention)

namespace wick::detail::ops {

/// After those of plain attention, these say how query, key, value and result are stored. A *shift* is how many places
/// the length comes before its usual one: 1 for [batch, length, heads, features], and 2 for [length, batch, heads,
/// features]. The others narrow the heads and the length, and `max_elements` takes all.
WICK_HIDDEN inline constexpr AttributeSchema fused_attention_attributes[] = {
    attention_attributes[0],
    attention_attributes[1],
    attention_attributes[2],
    attention_attributes[3],
    {"query_shift"},
    {"query_first_head"},
    {"query_heads", AttributeKind::integer, max_elements},
    {"key_shift"},
    {"key_first_head"},
    {"key_heads", AttributeKind::integer, max_elements},
    {"value_shift"},
    {"value_first_head"},
    {"value_heads", AttributeKind::integer, max_elements},
    {"key_length", AttributeKind::size, max_elements},
    {"value_length", AttributeKind::size, max_elements},
    {"result_shift"}};

/// Those attributes for one operand.
struct HeadView {
  i64 shift = 0;
  i64 first_head = 0;
  i64 heads = max_elements;
  i64 length = max_elements;
};

constexpr HeadView operand_view(const i64* attributes, int operand) {
  const i64* own = attributes + 4 + 3 * i64{operand};
  return {own[0], own[1], own[2], operand == 0 ? max_elements : attributes[12 + operand]};
}

constexpr HeadView result_view(const i64* attributes) { return {.shift = attributes[15]}; }

/// Which stored dimension is dimension `dim` of [..., length, features].
constexpr int stored_dim(int dim, int rank, i64 shift) {
  const int length = rank - 2 - static_cast<int>(shift);
  return dim == rank - 2 ? length : dim >= length && dim < rank - 2 ? dim + 1 : dim;
}

constexpr bool shift_fits(const Rule& rule, const Shape& shape, i64 shift) {
  return (shift >= 0 && shift <= shape.rank - 2) || rule.fail("the length cannot move by ", shift, " in ", shape);
}

/// The shape that attention sees of an operand.
constexpr bool apply_view(const Rule& rule, const Shape& stored, const HeadView& view, Shape& seen) {
  if (!shift_fits(rule, stored, view.shift)) return false;
  const int rank = seen.rank = stored.rank;
  for (int dim = 0; dim < rank; ++dim) seen[dim] = stored[stored_dim(dim, rank, view.shift)];
  if (view.first_head != 0 || view.heads != max_elements) {
    if (rank < 3 || view.first_head < 0 || view.heads < 0 || view.heads == max_elements ||
        rule.less(seen[rank - 3], rule.add(view.first_head, view.heads)))
      return rule.fail(view.heads, " heads from ", view.first_head, " on are out of range for ", seen);
    seen[rank - 3] = view.heads;
  }
  if (view.length == max_elements) return true;
  if (rule.less(view.length, 0) || rule.less(seen[rank - 2], view.length))
    return rule.fail("length ", ShownSize{view.length}, " is out of range for dimension ", rank - 2, " of ", seen);
  seen[rank - 2] = view.length;
  return true;
}

/// The key and the value may both be f16 for an f32 query.
constexpr bool fused_attention_rule(const Rule& rule) {
  const bool has_half_cache = rule.input(1).dtype == DType::f16 && rule.input(2).dtype == DType::f16;
  Type seen[3];
  for (int operand = 0; operand < 3; ++operand) {
    seen[operand].dtype = operand > 0 && has_half_cache ? DType::f32 : rule.input(operand).dtype;
    if (!apply_view(rule, rule.input(operand).shape, operand_view(rule.attributes, operand), seen[operand].shape))
      return false;
  }
  const Type* const inputs[] = {&seen[0], &seen[1], &seen[2], rule.input_count > 3 ? rule.inputs[3] : nullptr};
  Rule plain = rule;
  plain.inputs = inputs;
  if (!attention_rule(plain)) return false;
  const Shape result = rule.outputs[0].shape;
  const i64 shift = result_view(rule.attributes).shift;
  if (!shift_fits(rule, result, shift)) return false;
  for (int dim = 0; dim < result.rank; ++dim) rule.outputs[0].shape[stored_dim(dim, result.rank, shift)] = result[dim];
  return true;
}

constexpr Operator fused_attention() {
  return {.rule = fused_attention_rule, .min_inputs = 3, .max_inputs = 4, .attributes = fused_attention_attributes};
}

}  // namespace wick::detail::ops
