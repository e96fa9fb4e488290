// Operators that work element by element. Their operands have one element type: the caller promotes them.
#pragma once

#include <wick/ops/operator.hpp>

// clang-format off
/// The commonest functions of one real.
#define WICK_COMMON_REAL_FUNCTIONS(X) X(exp) X(log) X(sqrt) X(rsqrt) X(tanh) X(sigmoid) X(erf)
#define WICK_BASIC_FUNCTIONS(X) \
  X(neg) X(abs) X(relu) WICK_COMMON_REAL_FUNCTIONS(X) \
  X(gelu) X(gelu_tanh) X(silu) X(add) X(sub) X(mul) X(div) X(floor_divide) X(remainder) X(pow) \
  X(maximum) X(minimum) X(eq) X(ne) X(lt) X(le)
#define WICK_POINTWISE_OPERATORS(X) WICK_BASIC_FUNCTIONS(X) X(where) X(to)
#define WICK_ROUNDING_FUNCTIONS(X) X(floor) X(ceil) X(round) X(trunc)
/// The other functions of one real.
#define WICK_REAL_FUNCTIONS(X) \
  X(exp2) X(expm1) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh)
#define WICK_MATH_OPERATORS(X) \
  WICK_ROUNDING_FUNCTIONS(X) WICK_REAL_FUNCTIONS(X) X(sign) X(atan2) X(fmod) X(bitwise_and) X(bitwise_or) X(bitwise_xor)
// clang-format on

namespace wick::detail::ops {

/// The element types that an operator takes.
enum class Domain : std::uint8_t { any, numeric, floating };

constexpr bool is_in(Domain domain, const Rule& rule, const Type& type) {
  return domain == Domain::floating  ? rule.is_floating(type)
         : domain == Domain::numeric ? rule.is_numeric(type)
                                     : rule.is_computable(type);
}

template <Domain Takes>
constexpr bool unary_rule(const Rule& rule) {
  rule.outputs[0] = rule.input(0);
  return is_in(Takes, rule, rule.input(0));
}

template <Domain Takes>
constexpr bool binary_rule(const Rule& rule) {
  const Type& a = rule.input(0);
  rule.outputs[0].dtype = a.dtype;
  return rule.have_same_dtype() && is_in(Takes, rule, a) &&
         rule.broadcast(a.shape, rule.input(1).shape, rule.outputs[0].shape);
}

constexpr bool comparison_rule(const Rule& rule) {
  if (!binary_rule<Domain::any>(rule)) return false;
  rule.outputs[0].dtype = DType::boolean;
  return true;
}

constexpr bool bitwise_rule(const Rule& rule) {
  const DType dtype = rule.input(0).dtype;
  if (dtype != DType::boolean && !is_integer(dtype)) return rule.fail("needs bools or integers, not ", dtype);
  return binary_rule<Domain::any>(rule);
}

constexpr bool where_rule(const Rule& rule) {
  if (rule.input(0).dtype != DType::boolean) return rule.fail("the condition must be bool, not ", rule.input(0).dtype);
  Shape values;
  rule.outputs[0].dtype = rule.input(1).dtype;
  return rule.have_same_dtype(1) && rule.is_computable(rule.input(1)) &&
         rule.broadcast(rule.input(1).shape, rule.input(2).shape, values) &&
         rule.broadcast(rule.input(0).shape, values, rule.outputs[0].shape);
}

constexpr bool to_rule(const Rule& rule) {
  if (!rule.has_dtype(rule.attributes[0])) return false;
  rule.outputs[0] = {static_cast<DType>(rule.attributes[0]), rule.input(0).shape};
  return true;
}

template <Domain Takes>
constexpr Operator unary() {
  return {.rule = unary_rule<Takes>};
}
template <Domain Takes>
constexpr Operator binary() {
  return {.rule = binary_rule<Takes>, .min_inputs = 2};
}
constexpr Operator comparison() { return {.rule = comparison_rule, .min_inputs = 2}; }

#define WICK_REAL_FUNCTION(name) \
  constexpr Operator name() { return unary<Domain::floating>(); }
WICK_COMMON_REAL_FUNCTIONS(WICK_REAL_FUNCTION)
WICK_ROUNDING_FUNCTIONS(WICK_REAL_FUNCTION)
WICK_REAL_FUNCTIONS(WICK_REAL_FUNCTION)
#undef WICK_REAL_FUNCTION

constexpr Operator neg() { return unary<Domain::numeric>(); }
constexpr Operator abs() { return unary<Domain::numeric>(); }
constexpr Operator sign() { return unary<Domain::numeric>(); }
constexpr Operator relu() { return unary<Domain::numeric>(); }
constexpr Operator gelu() { return unary<Domain::floating>(); }
constexpr Operator gelu_tanh() { return unary<Domain::floating>(); }
constexpr Operator silu() { return unary<Domain::floating>(); }

constexpr Operator add() { return binary<Domain::any>(); }
constexpr Operator sub() { return binary<Domain::numeric>(); }
constexpr Operator mul() { return binary<Domain::any>(); }
constexpr Operator div() { return binary<Domain::floating>(); }
constexpr Operator floor_divide() { return binary<Domain::numeric>(); }
constexpr Operator remainder() { return binary<Domain::numeric>(); }
constexpr Operator atan2() { return binary<Domain::floating>(); }
constexpr Operator fmod() { return binary<Domain::numeric>(); }
constexpr Operator pow() { return binary<Domain::numeric>(); }
constexpr Operator maximum() { return binary<Domain::any>(); }
constexpr Operator minimum() { return binary<Domain::any>(); }

constexpr Operator bitwise_and() { return {.rule = bitwise_rule, .min_inputs = 2}; }
constexpr Operator bitwise_or() { return bitwise_and(); }
constexpr Operator bitwise_xor() { return bitwise_and(); }
constexpr Operator eq() { return comparison(); }
constexpr Operator ne() { return comparison(); }
constexpr Operator lt() { return comparison(); }
constexpr Operator le() { return comparison(); }

constexpr Operator where() { return {.rule = where_rule, .min_inputs = 3}; }

constexpr Operator to() { return {.rule = to_rule, .attributes = dtype_attribute}; }

}  // namespace wick::detail::ops
