// The layout of a nested value: the numbers that, with its C++ type, say how its tensors are put together.
//
// A vector or an optional adds its length. So does a dictionary, and before each of its values the letters of the key.
#pragma once

#include <wick/core/config.hpp>

namespace wick::detail {

/// A letter is written as its byte plus this, which no length reaches.
inline constexpr int layout_letter = 1 << 30;
inline constexpr int layout_key_end = layout_letter + 256;

}  // namespace wick::detail
