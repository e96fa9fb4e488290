// The gradients of the operators in ops/factory.hpp.
#pragma once

#include <wick/autograd/rules/shorthand.hpp>

namespace wick::detail {

// None of them has both a floating operand and a floating result.
WICK_NO_GRADIENT(full)
WICK_NO_GRADIENT(arange)
WICK_NO_GRADIENT(size)
WICK_NO_GRADIENT(to_size)
WICK_NO_GRADIENT(expect)
WICK_NO_GRADIENT(check)

}  // namespace wick::detail
