// Activation functions, element by element. Those with settings take them as real attributes.
#pragma once

#include <wick/ops/pointwise.hpp>

#define WICK_TUNED_ACTIVATIONS(X) X(clamp) X(hardtanh) X(leaky_relu) X(elu) X(softplus) X(nan_to_num)
#define WICK_PLAIN_ACTIVATIONS(X) X(clamp_min) X(clamp_max) X(mish) X(hardsigmoid) X(hardswish) X(prelu)
#define WICK_ACTIVATION_OPERATORS(X) WICK_TUNED_ACTIVATIONS(X) WICK_PLAIN_ACTIVATIONS(X)

namespace wick::detail::ops {

constexpr AttributeSchema setting(const char* name, double fallback) {
  return {name, AttributeKind::real, std::bit_cast<i64>(fallback)};
}

constexpr Operator tuned(Span<const AttributeSchema> settings) {
  return {.rule = unary_rule<Domain::floating>, .attributes = settings};
}

WICK_HIDDEN inline constexpr AttributeSchema clamp_attributes[] = {setting("min", -math::infinity),
                                                                   setting("max", math::infinity)};
WICK_HIDDEN inline constexpr AttributeSchema leaky_relu_attributes[] = {setting("negative_slope", 0.01)};
WICK_HIDDEN inline constexpr AttributeSchema elu_attributes[] = {setting("alpha", 1), setting("scale", 1),
                                                                 setting("input_scale", 1)};
WICK_HIDDEN inline constexpr AttributeSchema softplus_attributes[] = {setting("beta", 1), setting("threshold", 20)};

WICK_HIDDEN inline constexpr AttributeSchema nan_to_num_attributes[] = {setting("nan", 0), setting("posinf", 0),
                                                                        setting("neginf", 0)};

constexpr Operator clamp() { return tuned(clamp_attributes); }
// These three compute what `clamp`, `maximum` and `minimum` do, but have other gradients. `hardtanh` passes that of a
// NaN, and the other two give all of it to the second operand unless the first wins.
constexpr Operator hardtanh() { return clamp(); }
constexpr Operator clamp_min() { return binary<Domain::floating>(); }
constexpr Operator clamp_max() { return binary<Domain::floating>(); }

constexpr Operator leaky_relu() { return tuned(leaky_relu_attributes); }
constexpr Operator elu() { return tuned(elu_attributes); }
constexpr Operator softplus() { return tuned(softplus_attributes); }

constexpr Operator nan_to_num() { return tuned(nan_to_num_attributes); }

constexpr Operator mish() { return unary<Domain::floating>(); }
constexpr Operator hardsigmoid() { return unary<Domain::floating>(); }
constexpr Operator hardswish() { return unary<Domain::floating>(); }
/// (x, slopes), which broadcast.
constexpr Operator prelu() { return binary<Domain::floating>(); }

}  // namespace wick::detail::ops
