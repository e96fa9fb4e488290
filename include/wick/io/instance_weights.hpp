// Saving the weights of a running instance.
#pragma once

#include <wick/platform/path.hpp>

namespace wick {

class Instance;

/// Writes the checkpoint that the instance's module would give after `copy_state`. Throws `Error`, and writes nothing,
/// after a call that failed half-way, or if the program lacks a weight, as one that trains none may.
WICK_DECL void save_weights(const Instance& instance, const detail::FilePath& path);

}  // namespace wick
