// How a program keeps the weights of its linear layers and embeddings.
#pragma once

#include <cstdint>

#include <wick/core/config.hpp>

namespace wick {

/// `i8` has a scale for each output channel and one for each input channel. Arithmetic is in `f32` for them all.
enum class WeightType : std::uint8_t { f32, f16, bf16, i8 };

}  // namespace wick
