// Operators that rearrange, cut and join elements without computing on them.
#pragma once

#include <wick/ops/operator.hpp>

// clang-format off
#define WICK_LAYOUT_OPERATORS(X) \
  X(reshape) X(permute) X(expand) X(slice) X(narrow) X(select) X(cat) X(pad) X(tril) X(triu) X(flip) \
  X(select_scatter) X(slice_scatter) X(detach)
// clang-format on

namespace wick::detail::ops {

/// One size may be -1, to take what is left.
constexpr bool reshape_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  Shape asked;
  if (!rule.read_shape(0, asked)) return false;
  int hole = -1;
  i64 known = 1;
  for (int dim = 0; dim < asked.rank; ++dim) {
    if (asked.sizes[dim] == -1 && hole < 0) hole = dim;
    else if (rule.less(asked.sizes[dim], 0)) return rule.fail("only one size may be negative, and -1: ", asked);
    else known = rule.multiply(known, asked.sizes[dim]);
  }
  const i64 total = rule.numel(x);
  Type& result = rule.outputs[0] = {rule.input(0).dtype, asked};
  if (hole >= 0) {
    if (known == 0) return rule.fail("-1 could be any size: ", x, " to ", asked);
    result.shape[hole] = rule.floor_divide(total, known);
    known = rule.multiply(known, result.shape[hole]);
  }
  return !rule.differ(total, known) || rule.fail("element counts differ: ", x, " to ", asked);
}

constexpr Operator reshape() { return {.rule = reshape_rule, .list = "shape", .is_view = true}; }

constexpr bool detach_rule(const Rule& rule) {
  rule.outputs[0] = rule.input(0);
  return true;
}

/// Its operand. It is a node only so that gradients stop there.
constexpr Operator detach() { return {.rule = detach_rule, .is_view = true}; }

constexpr bool permute_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  Shape order;
  if (!rule.read_shape(0, order)) return false;
  Type& result = rule.outputs[0] = rule.input(0);
  unsigned seen = 0;
  for (int dim = 0; dim < order.rank; ++dim) {
    if (!rule.has_dim(x, order.sizes[dim])) return false;
    seen |= 1U << order.sizes[dim];
    result.shape.sizes[dim] = x.sizes[order.sizes[dim]];
  }
  return (order.rank == x.rank && seen + 1 == 1U << x.rank) || rule.fail(order, " is not an order for ", x);
}

constexpr Operator permute() { return {.rule = permute_rule, .list = "dims"}; }

/// A size of -1 keeps the operand's.
constexpr bool expand_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  Shape asked;
  if (!rule.read_shape(0, asked)) return false;
  Type& result = rule.outputs[0] = {rule.input(0).dtype, asked};
  bool fits = asked.rank >= x.rank;
  for (int back = 1; fits && back <= x.rank; ++back) {
    const i64 from = x[x.rank - back];
    i64& size = result.shape[asked.rank - back];
    if (size == -1) size = from;
    fits = !rule.differ(from, size) || !rule.differ(from, 1);
  }
  return fits || rule.fail("only a size of 1 can grow: ", x, " to ", asked);
}

constexpr Operator expand() { return {.rule = expand_rule, .list = "shape"}; }

/// The elements that Python's `start:end:step` picks from a dimension.
struct Range {
  i64 start = 0;
  i64 length = 0;
};

constexpr Range slice_range(const Rule& rule, i64 size, i64 start, i64 end, i64 step) {
  const auto clamp = [&](i64 index) {
    if (rule.less(index, 0)) return rule.maximum(rule.add(index, size), 0);
    if (rule.less(-1, index)) return rule.minimum(index, size);
    return rule.algebra->unknown({0, rule.bounds(size).high});
  };
  const i64 first = clamp(start);
  return {first, rule.ceil_divide(rule.maximum(rule.subtract(clamp(end), first), 0), step)};
}

WICK_HIDDEN inline constexpr AttributeSchema slice_attributes[] = {{"dim"},
                                                                   {"start", AttributeKind::size},
                                                                   {"end", AttributeKind::size, max_elements},
                                                                   {"step", AttributeKind::integer, 1}};

constexpr bool slice_rule(const Rule& rule) {
  const i64* at = rule.attributes;
  Shape& shape = (rule.outputs[0] = rule.input(0)).shape;
  if (!rule.has_dim(shape, at[0])) return false;
  if (at[3] < 1 || at[3] > max_elements) return rule.fail("the step must be positive: ", at[3]);
  shape.sizes[at[0]] = slice_range(rule, shape.sizes[at[0]], at[1], at[2], at[3]).length;
  return true;
}

constexpr Operator slice() { return {.rule = slice_rule, .attributes = slice_attributes, .is_slice = true}; }

WICK_HIDDEN inline constexpr AttributeSchema narrow_attributes[] = {
    {"dim"}, {"start", AttributeKind::size}, {"length", AttributeKind::size}};

/// Unlike `slice`, it refuses a range that does not lie inside. A negative start counts from the end.
constexpr bool narrow_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const i64* at = rule.attributes;
  if (!rule.has_dim(x, at[0])) return false;
  const i64 size = x.sizes[at[0]];
  const i64 start = rule.less(at[1], 0) ? rule.add(at[1], size) : at[1];
  if (rule.less(start, 0) || rule.less(at[2], 0) || rule.less(size, rule.add(start, at[2])))
    return rule.fail("start ", ShownSize{at[1]}, " and length ", ShownSize{at[2]}, " are out of range for dimension ",
                     at[0], " of ", x);
  rule.outputs[0] = rule.input(0);
  rule.outputs[0].shape.sizes[at[0]] = at[2];
  return true;
}

constexpr Operator narrow() { return {.rule = narrow_rule, .attributes = narrow_attributes, .is_slice = true}; }

WICK_HIDDEN inline constexpr AttributeSchema select_attributes[] = {{"dim"}, {"index", AttributeKind::size}};

/// A negative index counts from the end.
constexpr bool select_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const i64* at = rule.attributes;
  if (!rule.has_dim(x, at[0])) return false;
  if (rule.less(rule.add(at[1], x.sizes[at[0]]), 0) || rule.less(x.sizes[at[0]], rule.add(at[1], 1)))
    return rule.fail("index ", ShownSize{at[1]}, " is out of range for dimension ", at[0], " of ", x);
  Type& result = rule.outputs[0] = {rule.input(0).dtype};
  for (int dim = 0; dim < x.rank; ++dim)
    if (dim != at[0]) result.shape.sizes[result.shape.rank++] = x.sizes[dim];
  return true;
}

constexpr Operator select() { return {.rule = select_rule, .attributes = select_attributes, .is_slice = true}; }

constexpr bool cat_rule(const Rule& rule) {
  const Shape& first = rule.input(0).shape;
  const i64 along = rule.attributes[0];
  if (!rule.have_same_dtype() || !rule.has_dim(first, along)) return false;
  Shape& shape = (rule.outputs[0] = rule.input(0)).shape;
  for (int operand = 1; operand < rule.input_count; ++operand) {
    const Shape& next = rule.input(operand).shape;
    bool fits = next.rank == shape.rank;
    for (int dim = 0; fits && dim < shape.rank; ++dim) {
      fits = dim == along || !rule.differ(shape[dim], next[dim]);
      shape[dim] = dim == along ? rule.add(shape[dim], next[dim]) : rule.either(shape[dim], next[dim]);
    }
    if (!fits) return rule.fail("sizes outside dimension ", along, " differ: ", first, " against ", next);
  }
  return true;
}

constexpr Operator cat() { return {.rule = cat_rule, .max_inputs = any_count, .attributes = dim_attribute}; }

enum class PadMode : std::uint8_t { constant, reflect, replicate, circular };  ///< Files hold these numbers.

WICK_HIDDEN inline constexpr AttributeSchema pad_attributes[] = {{"dim"},
                                                                 {"before", AttributeKind::size},
                                                                 {"after", AttributeKind::size},
                                                                 {"mode"},
                                                                 {"value", AttributeKind::element}};

/// Pads one dimension. Result element `i` is the operand's `i - before`, brought inside by the mode, so a negative
/// amount cuts.
constexpr bool pad_rule(const Rule& rule) {
  const Shape& x = rule.input(0).shape;
  const i64* at = rule.attributes;
  if (!rule.has_dim(x, at[0]) || !rule.is_computable(rule.input(0))) return false;
  if (at[3] < 0 || at[3] > static_cast<i64>(PadMode::circular)) return rule.fail("there is no mode number ", at[3]);
  const auto mode = static_cast<PadMode>(at[3]);
  const i64 size = x.sizes[at[0]];
  const i64 most = mode == PadMode::reflect ? rule.subtract(size, 1) : mode == PadMode::circular ? size : max_elements;
  if (mode != PadMode::constant && size == 0) return rule.fail("dimension ", at[0], " is empty in ", x);
  for (const i64 amount : {at[1], at[2]})
    if (rule.less(most, amount) || rule.less(rule.add(size, amount), 0))
      return rule.fail("padding ", ShownSize{amount}, " is too much for dimension ", at[0], " of ", x);
  rule.outputs[0] = rule.input(0);
  rule.outputs[0].shape.sizes[at[0]] = rule.add(size, rule.add(at[1], at[2]));
  return true;
}

constexpr Operator pad() { return {.rule = pad_rule, .attributes = pad_attributes}; }

WICK_HIDDEN inline constexpr AttributeSchema triangle_attributes[] = {{"diagonal", AttributeKind::size}};

constexpr bool triangle_rule(const Rule& rule) {
  rule.outputs[0] = rule.input(0);
  return rule.input(0).shape.rank >= 2 || rule.fail("needs 2 dimensions or more: ", rule.input(0).shape);
}

constexpr Operator tril() { return {.rule = triangle_rule, .attributes = triangle_attributes}; }
constexpr Operator triu() { return tril(); }

WICK_HIDDEN inline constexpr AttributeSchema flip_attributes[] = {{"dims", AttributeKind::dims}};

constexpr bool flip_rule(const Rule& rule) {
  const Shape& x = (rule.outputs[0] = rule.input(0)).shape;
  return rule.attributes[0] >> x.rank == 0 || rule.fail("a dimension is out of range for ", x);
}

constexpr Operator flip() { return {.rule = flip_rule, .attributes = flip_attributes}; }

/// Follows a rule that cuts a part out of the first operand: `source` takes that part's place, and the result is whole.
constexpr bool replaces_result(const Rule& rule, const Shape& source) {
  const Shape part = rule.outputs[0].shape;
  rule.outputs[0] = rule.input(0);
  return !rule.differ(source, part) ||
         rule.fail("the source and the part that it replaces differ: ", source, " against ", part);
}

/// (x, source) -> the shape of x
template <bool (*Part)(const Rule&)>
constexpr bool replace_part_rule(const Rule& rule) {
  return rule.have_same_dtype() && Part(rule) && replaces_result(rule, rule.input(1).shape);
}

constexpr Operator select_scatter() {
  return {.rule = replace_part_rule<select_rule>, .min_inputs = 2, .attributes = select_attributes, .updates = true};
}

constexpr Operator slice_scatter() {
  return {.rule = replace_part_rule<slice_rule>, .min_inputs = 2, .attributes = slice_attributes, .updates = true};
}

}  // namespace wick::detail::ops
