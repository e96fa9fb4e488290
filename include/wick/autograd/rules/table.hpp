// From a primitive to its gradient rule.
#pragma once

#include <wick/autograd/rule.hpp>

namespace wick::detail {

/// Runs the rule of `call.op`, which is a built-in primitive.
WICK_DECL void apply_gradient_rule(Backward& call);

}  // namespace wick::detail
