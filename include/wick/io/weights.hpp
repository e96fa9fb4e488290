// Filling a module's parameters, buffers and attributes from a checkpoint, and saving them as one.
#pragma once

#include <functional>

#include <wick/io/checkpoint.hpp>
#include <wick/module/visit.hpp>

namespace wick {

class Instance;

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

struct SaveOptions {
  /// Writes only the parameters that are not frozen, or of an instance those that it can change. To load them onto a
  /// model that has the rest, pass `{.allow_missing = true}`.
  bool trained_only = false;
};

namespace detail {

WICK_DECL void load_tree(const Tree& tree, const Checkpoint& checkpoint, const LoadOptions& options);
WICK_LAZY_DECL void save_slots(const List<NamedSlot>& slots, const FilePath& path, const SaveOptions& options);

}  // namespace detail

/// Loads every parameter and buffer of `module` by name, and each attribute that the file has. Floating types
/// convert to the member's, and any type becomes an integer or a bool if no value changes.
///
/// Either all is loaded or nothing is: one `Error` lists every missing, unused and misshapen tensor. A second
/// name for a tensor that was used, as tied weights have, is not unused.
template <class M>
void load_weights(M& module, const Checkpoint& checkpoint, const LoadOptions& options = {}) {
  static_assert(!std::is_const_v<M>, "load_weights changes the module, so it cannot be const");
  detail::require_module<M>();
  detail::load_tree(detail::tree_of(module, detail::Reach::behind_interfaces), checkpoint, options);
}

template <class M>
void load_weights(M& module, const detail::FilePath& path, const LoadOptions& options = {}) {
  load_weights(module, Checkpoint::open(path), options);
}

/// Writes every parameter and buffer of `module` as a safetensors file, with the attributes in its metadata. A file
/// that is there already is replaced only once the new one is whole, wherever a rename can do that. Throws `Error`.
template <class M>
void save_weights(const M& module, const detail::FilePath& path, const SaveOptions& options = {}) {
  detail::save_slots(detail::slots_of(module), path, options);
}

/// Writes the checkpoint that the instance's module would give after `copy_state`. Throws `Error`, and writes nothing,
/// after a call that failed half-way, or if the program lacks a weight, as one that trains none may.
WICK_LAZY_DECL void save_weights(const Instance& instance, const detail::FilePath& path,
                                 const SaveOptions& options = {});

}  // namespace wick
