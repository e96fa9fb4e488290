#pragma once

#include <wick/autograd/rules/activation.hpp>
#include <wick/autograd/rules/attention.hpp>
#include <wick/autograd/rules/convolution.hpp>
#include <wick/autograd/rules/indexing.hpp>
#include <wick/autograd/rules/layout.hpp>
#include <wick/autograd/rules/math.hpp>
#include <wick/autograd/rules/matrix.hpp>
#include <wick/autograd/rules/normalization.hpp>
#include <wick/autograd/rules/pointwise.hpp>
#include <wick/autograd/rules/pooling.hpp>
#include <wick/autograd/rules/reduction.hpp>
#include <wick/autograd/rules/resampling.hpp>
#include <wick/autograd/rules/spectral.hpp>
#include <wick/autograd/rules/statistics.hpp>

namespace wick::detail {

// No factory has both a floating operand and a floating result, and neither has the random generator.
WICK_FACTORY_OPERATORS(WICK_NO_GRADIENT)
WICK_RANDOM_OPERATORS(WICK_NO_GRADIENT)
WICK_FUSED_OPERATORS(WICK_NO_GRADIENT)

#undef WICK_BINARY_GRADIENT
#undef WICK_GRADIENT
#undef WICK_NO_GRADIENT
#undef WICK_UNARY_GRADIENT
#undef WICK_ZERO_GRADIENT

WICK_LAZY_DECL void apply_gradient_rule(const Backward& call) {
  switch (call.op) {
#define WICK_RULE(name) \
  case Op::name: return backward_##name(call);
    WICK_OPERATORS(WICK_RULE)
#undef WICK_RULE
  }
}

}  // namespace wick::detail
