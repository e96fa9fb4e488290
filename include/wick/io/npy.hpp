// Lone arrays, in the .npy files of numpy.save and numpy.load.
#pragma once

#include <wick/platform/path.hpp>
#include <wick/tensor/tensor.hpp>

namespace wick {

/// Reads an array of float16, float32, float64, int32, int64, uint8 or bool, and keeps its element type. Either byte
/// order and either memory order will do. Throws `Error` for anything else.
WICK_DECL Tensor load_npy(const detail::FilePath& path);

/// Writes a real tensor. A file that is there already is replaced only once the new one is whole, wherever a
/// rename can do that. Throws `Error`.
WICK_LAZY_DECL void save_npy(const detail::FilePath& path, const Tensor& tensor);

}  // namespace wick
