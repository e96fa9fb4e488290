// Activation functions that are not plain maths.
#pragma once

#include <wick/tensor/pointwise.hpp>

namespace wick {

/// `approximate` is "none" or "tanh".
constexpr Tensor gelu(detail::Input x, std::string_view approximate = "none") {
  if (approximate == "tanh") return detail::bind(detail::Op::gelu_tanh, x.where, {x});
  if (approximate != "none")
    detail::reject(*x, {"gelu", x.where}, "approximate is \"none\" or \"tanh\", not \"", approximate, '"');
  return detail::bind(detail::Op::gelu, x.where, {x});
}

constexpr Tensor silu(detail::Input x) { return detail::bind(detail::Op::silu, x.where, {x}); }

}  // namespace wick
