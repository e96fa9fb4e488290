// How a checkpoint is matched to a module.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <wick/core/config.hpp>

namespace wick {

/// The first three turn the file's names into the module's, in this order.
struct LoadOptions {
  /// Reads only the entry of this name in a larger dictionary: with `model`, the names that start with `model.`.
  std::string key{};
  /// Is taken off the names that start with it, such as the `module.` of DataParallel.
  std::string prefix{};
  /// Gives the module's name for one of the file's.
  std::function<std::string(std::string)> rename{};
  /// The module's names for what to pass over, in the file and in the module. Each covers all that lies below it, and
  /// `*` stands for any one step: `{"pooler", "h.*.attn.bias"}`.
  std::vector<std::string> skip{};
  bool allow_unused = false;   ///< The file may have tensors that the module lacks.
  bool allow_missing = false;  ///< The module may have tensors that the file lacks. They stay as they are.
};

}  // namespace wick
