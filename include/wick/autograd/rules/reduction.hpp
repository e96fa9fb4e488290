// The gradients of the operators in ops/reduction.hpp.
#pragma once

#include <wick/autograd/rule.hpp>

namespace wick::detail {}  // namespace wick::detail
