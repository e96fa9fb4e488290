// The gradients of the operators in ops/statistics.hpp.
#pragma once

#include <wick/autograd/rule.hpp>

namespace wick::detail {}  // namespace wick::detail
