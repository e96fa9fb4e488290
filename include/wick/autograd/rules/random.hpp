// The gradients of the operators in ops/random.hpp.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

WICK_NO_GRADIENT(philox)

}  // namespace wick::detail
