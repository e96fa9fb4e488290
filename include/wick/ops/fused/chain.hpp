// A chain of pointwise operators as one. Each item of its list is a link: a function and the values that it is applied
// to.
#pragma once

#include <wick/ops/operator.hpp>

#define WICK_CHAIN_OPERATORS(X) X(pointwise_chain) X(eager_lerp)

// The operators that a link can apply. Files hold their positions in these lists, so a new one goes last.
// clang-format off
#define WICK_UNARY_LINKS(X) \
  X(neg) X(abs) X(relu) X(exp) X(log) X(sqrt) X(rsqrt) X(tanh) X(sigmoid) X(erf) X(gelu) X(gelu_tanh) X(silu) \
  X(expm1) X(sin) X(cos) X(mish) X(hardsigmoid) X(hardswish)
#define WICK_BINARY_LINKS(X) X(add) X(sub) X(mul) X(div) X(maximum) X(minimum) X(clamp_min) X(clamp_max) X(prelu)
// clang-format on

namespace wick::detail::ops {

/// Values are numbered: first the chain's operands, then the result of each link.
struct Link {
#define WICK_ONE(name) +1  // NOLINT(bugprone-macro-parentheses)
  static constexpr int unary_count = 0 WICK_UNARY_LINKS(WICK_ONE);
  static constexpr int binary_count = 0 WICK_BINARY_LINKS(WICK_ONE);
#undef WICK_ONE
  static constexpr int first_binary = 50;

  int function = 0;  ///< A position among the unary operators, or from `first_binary` on among the binary ones.
  int a = 0;
  int b = 0;  ///< The same as `a` if the function is unary.

  /// Two decimal digits each, so that a listing can be read.
  constexpr i64 word() const { return (function * 100 + a) * 100 + b; }
  static constexpr Link of(i64 word) {
    const int digits = static_cast<int>(word);
    return {digits / 10000, digits / 100 % 100, digits % 100};
  }

  constexpr bool is_binary() const { return function >= first_binary; }
};

inline constexpr int max_chain_operands = max_attributes + 1;

/// Below this many elements, all of a chain's tensors are in L1 anyway, and fusing it gains nothing.
inline constexpr i64 least_chain_elements = 4096;

/// Tells from an operand's dimensions, outermost first, whether those that are not broadcast are adjacent.
class SimpleBroadcast {
 public:
  /// Adds a dimension of which the result has more than one element. False if the broadcast is no longer simple.
  constexpr bool add(bool is_broadcast) {
    if (!is_broadcast && has_ended_) return false;
    has_ended_ = is_broadcast && has_begun_;
    has_begun_ |= !is_broadcast;
    return true;
  }

 private:
  bool has_begun_ = false;
  bool has_ended_ = false;
};

/// The result has the first operand's type. The others broadcast to it simply, and each link reads a whole value.
constexpr bool pointwise_chain_rule(const Rule& rule) {
  const Shape& result = (rule.outputs[0] = rule.input(0)).shape;
  bool is_broadcast[max_chain_operands + max_attributes]{};
  for (int index = 0; index < rule.input_count; ++index) {
    const Type& operand = rule.input(index);
    if (!rule.is_floating(operand) || !rule.have_same_dtype()) return false;
    const int added = result.rank - operand.shape.rank;
    bool fits = added >= 0;
    SimpleBroadcast broadcast;
    for (int dim = 0; fits && dim < result.rank; ++dim) {
      const i64 size = dim < added ? 1 : operand.shape[dim - added];
      if (rule.is_symbolic(size) || rule.is_symbolic(result[dim]) || (size == 1 && result[dim] == 1)) continue;
      fits = (size == 1 || size == result[dim]) && broadcast.add(size == 1);
      is_broadcast[index] |= size == 1;
    }
    if (!fits) return rule.fail(operand.shape, " does not broadcast simply to ", result);
  }
  for (int index = 0; index < rule.attribute_count; ++index) {
    const i64 word = rule.attributes[index];
    const Link link = Link::of(word);
    const int values = rule.input_count + index;
    const bool is_known = link.is_binary() ? link.function < Link::first_binary + Link::binary_count
                                           : link.function < Link::unary_count && link.a == link.b;
    if (word < 0 || word != link.word() || !is_known || link.a >= values || link.b >= values ||
        (is_broadcast[link.a] && is_broadcast[link.b]))
      return rule.fail("link ", index, " is not valid");
  }
  return rule.attribute_count > 0 || rule.fail("needs a link");
}

constexpr Operator pointwise_chain() {
  return {.rule = pointwise_chain_rule, .max_inputs = max_chain_operands, .list = "links", .updates = true};
}

constexpr bool eager_lerp_rule(const Rule& rule) {
  const Type& start = rule.outputs[0] = rule.input(0);
  return rule.is_floating(start) && (rule.input(1) == start || rule.fail("needs operands of one type"));
}

WICK_HIDDEN inline constexpr AttributeSchema eager_lerp_attributes[] = {{"share", AttributeKind::real},
                                                                        {"from_end", AttributeKind::flag}};

/// `start + (end - start) * share`, or the same `from_end`. An eager `lerp` runs it in place of the three operators
/// that a trace records, and saves two passes over the elements.
constexpr Operator eager_lerp() {
  return {.rule = eager_lerp_rule, .min_inputs = 2, .attributes = eager_lerp_attributes};
}

}  // namespace wick::detail::ops
