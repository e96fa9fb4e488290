// Rounding, logarithms, trigonometry and operators on bits. They work element by element, as those of pointwise.hpp do.
#pragma once

#include <wick/ops/pointwise.hpp>

// clang-format off
#define WICK_ROUNDING_FUNCTIONS(X) X(floor) X(ceil) X(round) X(trunc)
/// The other functions of one real.
#define WICK_REAL_FUNCTIONS(X) \
  X(exp2) X(expm1) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh)
#define WICK_MATH_OPERATORS(X) \
  WICK_ROUNDING_FUNCTIONS(X) WICK_REAL_FUNCTIONS(X) X(sign) X(atan2) X(fmod) X(bitwise_and) X(bitwise_or) X(bitwise_xor)
// clang-format on

namespace wick::detail::ops {

#define WICK_REAL_FUNCTION(name) \
  constexpr Operator name() { return unary<Domain::floating>(); }
WICK_COMMON_REAL_FUNCTIONS(WICK_REAL_FUNCTION)
WICK_ROUNDING_FUNCTIONS(WICK_REAL_FUNCTION)
WICK_REAL_FUNCTIONS(WICK_REAL_FUNCTION)
#undef WICK_REAL_FUNCTION

constexpr Operator sign() { return unary<Domain::numeric>(); }
constexpr Operator atan2() { return binary<Domain::floating>(); }
constexpr Operator fmod() { return binary<Domain::numeric>(); }

constexpr bool bitwise_rule(const Rule& rule) {
  const DType dtype = rule.input(0).dtype;
  if (dtype != DType::boolean && !is_integer(dtype)) return rule.fail("needs bools or integers, not ", dtype);
  return binary_rule<Domain::any>(rule);
}

constexpr Operator bitwise_and() { return {.rule = bitwise_rule, .min_inputs = 2}; }
constexpr Operator bitwise_or() { return bitwise_and(); }
constexpr Operator bitwise_xor() { return bitwise_and(); }

}  // namespace wick::detail::ops
