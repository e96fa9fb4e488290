// The description of a primitive operator: its operands, attributes, defaults, version and shape rule.
#pragma once

#include <wick/core/list.hpp>
#include <wick/core/ranges.hpp>
#include <wick/ops/rule.hpp>

namespace wick::detail {

/// How to read the 64-bit word of an attribute.
enum class AttributeKind : std::uint8_t {
  integer,
  size,     ///< An integer that may be known only when the program runs.
  flag,     ///< 0 or 1.
  real,     ///< The bits of a double.
  dtype,    ///< A `DType`.
  dims,     ///< A set of dimensions, one bit each.
  element,  ///< The bits of a double if the result is floating, and an integer otherwise.
};

constexpr bool holds_real(AttributeKind kind, DType element) {
  return kind == AttributeKind::real || (kind == AttributeKind::element && is_floating(element));
}

struct AttributeSchema {
  const char* name = "";
  AttributeKind kind = AttributeKind::integer;
  i64 fallback = 0;  ///< What a program means when it leaves the attribute out.
};

/// The attributes of an operator that has only this one.
WICK_HIDDEN inline constexpr AttributeSchema dim_attribute[] = {{"dim"}};
WICK_HIDDEN inline constexpr AttributeSchema dtype_attribute[] = {{"dtype", AttributeKind::dtype}};

/// The positions of a call's attributes that are known only when the program runs. Each has an operand after the
/// tensors, in rising order, and its word is an upper bound. It is its own iterator.
struct DynamicAttributes {
  std::uint32_t bits;

  constexpr DynamicAttributes(std::uint32_t one_bit_each = 0) : bits{one_bit_each} {}

  bool empty() const { return bits == 0; }
  constexpr bool has(std::size_t attribute) const { return (bits >> attribute & 1) != 0; }
  bool all_before(std::size_t end) const { return bits >> end == 0; }
  std::uint32_t size() const {
    return static_cast<std::uint32_t>(ranges::count_if(*this, [](std::uint32_t /*position*/) { return true; }));
  }

  /// The same attributes after `count` plain ones were inserted at `position`.
  DynamicAttributes with_gap(std::uint32_t position, std::uint32_t count) const {
    return (bits & ((1U << position) - 1)) | bits >> position << (position + count);
  }

  DynamicAttributes begin() const { return *this; }
  static DynamicAttributes end() { return {}; }
  std::uint32_t operator*() const { return static_cast<std::uint32_t>(__builtin_ctz(bits)); }
  void operator++() { bits &= bits - 1; }
  bool operator==(const DynamicAttributes&) const = default;
};

/// The most attributes of a call, list items included.
inline constexpr int max_attributes = 16;
/// The most results of a primitive.
inline constexpr int max_outputs = 4;
inline constexpr int any_count = std::numeric_limits<int>::max();

/// What an operator makes of a change in its operands that is as small as a denormal.
enum class Sensitivity : std::uint8_t {
  magnifies,   ///< It may become large, as in a logarithm or a comparison.
  moves,       ///< The operator does no arithmetic.
  fills,       ///< It has no operands, and every element is its second attribute.
  passes,      ///< It stays about as small.
  recurs,      ///< The same, in a recurrent cell.
  absorbs,     ///< It is lost in rounding, as in `exp`.
  scales,      ///< Each of the first two operands multiplies the other's.
  divides,     ///< It is divided by the second operand.
  normalizes,  ///< It is divided by no less than the root of the first attribute.
  converts,    ///< It stays small if the result is floating.
  chains,      ///< The links decide.
};

struct Sink;

struct Operator {
  bool (*rule)(const Rule&) = nullptr;
  int min_inputs = 1;
  int max_inputs = min_inputs;  ///< Only trailing operands can be optional.
  int outputs = 1;
  Span<const AttributeSchema> attributes{};
  const char* list = "";  ///< The name of a list of sizes that follows the attributes, if there is one.
  int version = 1;        ///< Goes up when the operator's meaning changes.
  bool is_view = false;   ///< The result is the first operand's bytes, so it needs no kernel and no memory.
  bool updates = false;   ///< The result may take the first operand's memory; the kernel then writes only the change.
  /// The result is the part of the operand that the attributes pick: a dimension, a start, and in fourth place any
  /// step.
  bool is_slice = false;
  /// It only converts up to three operands, with no plan, scratch memory or failure. So linking can run it once, if
  /// they are frozen.
  bool widens = false;
  Sensitivity sensitivity = Sensitivity::magnifies;
  /// If there is one, the operator logs its operands there, and has neither results nor a kernel.
  const Sink* sink = nullptr;
};

/// For an operator that `is_slice` and attributes that its rule accepts: the element of the operand from which the
/// result's lie in a row, whatever the dynamic sizes are. It is -1 if there is none.
WICK_SMALL constexpr i64 start_of_run(const Type& whole, Span<const i64> attributes, DynamicAttributes dynamic) {
  const Shape& shape = whole.shape;
  const int dim = static_cast<int>(attributes[0]);
  const i64 start = attributes[1];
  if (dynamic.has(1) || (attributes.size() > 3 && attributes[3] != 1)) return -1;
  if (shape.numel() == 0 || shape.numel(0, dim) != 1) return -1;
  for (int later = start < 0 ? dim : dim + 1; start != 0 && later < shape.rank; ++later)
    if (whole.label(later) != Type::fixed) return -1;
  const i64 first = start < 0 ? start + shape[dim] : start;
  return (first < 0 ? 0 : first < shape[dim] ? first : shape[dim]) * shape.numel(dim + 1, shape.rank);
}

constexpr bool has_counts_of(const Operator& op, const Rule& rule) {
  if (rule.input_count < op.min_inputs || rule.input_count > op.max_inputs)
    return rule.fail("cannot take ", rule.input_count, " operands");
  const int named = static_cast<int>(op.attributes.size());
  if (rule.attribute_count < named || rule.attribute_count > (op.list[0] ? max_attributes : named))
    return rule.fail("cannot take ", rule.attribute_count, " attributes");
  return true;
}

/// Checks the counts, runs the shape rule and checks that its results are of a possible size.
constexpr bool infer(const Operator& op, const Rule& rule) {
  if (!has_counts_of(op, rule) || !op.rule(rule)) return false;
  for (int i = 0; i < op.outputs; ++i) {
    Shape largest = rule.outputs[i].shape;
    if (rule.algebra)
      for (int dim = 0; dim < largest.rank; ++dim) largest.sizes[dim] = rule.bounds(largest.sizes[dim]).high;
    if (!is_valid(largest)) return rule.fail("the result's shape is negative or too large: ", rule.outputs[i].shape);
  }
  return true;
}

}  // namespace wick::detail
