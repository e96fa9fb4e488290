// The gradients of the operators in ops/normalization.hpp.
#pragma once

#include <wick/autograd/rule.hpp>

namespace wick::detail {}  // namespace wick::detail
