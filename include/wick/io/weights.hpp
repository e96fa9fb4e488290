// Filling a module's parameters and buffers from a checkpoint.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <wick/io/checkpoint.hpp>
#include <wick/module/visit.hpp>

namespace wick {

/// The first three turn the file's names into the module's, in this order.
struct LoadOptions {
  /// Reads only the entry of this name in a larger dictionary: with `model`, the names that start with `model.`.
  std::string key{};
  /// Is taken off the names that start with it, such as the `module.` of DataParallel.
  std::string prefix{};
  /// Gives the module's name for one of the file's.
  std::function<std::string(std::string)> rename{};
  bool allow_unused = false;   ///< The file may have tensors that the module lacks.
  bool allow_missing = false;  ///< The module may have tensors that the file lacks. They stay as they are.
};

namespace detail {

WICK_DECL void load_slots(const std::vector<NamedSlot>& slots, const Checkpoint& checkpoint,
                          const LoadOptions& options);

}  // namespace detail

/// Loads every parameter and buffer of `module` by name. Floating types convert to the member's, and integers widen.
///
/// Either all is loaded or nothing is: one `Error` lists every missing, unused and misshapen tensor.
template <class M>
void load_weights(M& module, const Checkpoint& checkpoint, const LoadOptions& options = {}) {
  static_assert(!std::is_const_v<M>, "load_weights changes the module, so it cannot be const");
  detail::load_slots(detail::slots_of(module), checkpoint, options);
}

template <class M>
void load_weights(M& module, const detail::FilePath& path, const LoadOptions& options = {}) {
  load_weights(module, Checkpoint::open(path), options);
}

}  // namespace wick

#if WICK_HEADER_ONLY
#include <wick/io/weights.ipp>
#endif
