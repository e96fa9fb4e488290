// The options of saving and loading a program.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include <wick/bytecode/load_settings.hpp>
#include <wick/core/host.hpp>
#include <wick/ops/table.hpp>

namespace wick::detail::runtime {

struct SaveOptions {
  /// Keys and values, both any bytes. They are added to what a loaded program has, and the last value of a key counts.
  std::vector<std::pair<std::string, std::string>> metadata{};
  /// Without debug data, an error gives no module path and no source line, and modules have no class names.
  bool debug = true;
  /// Without them, saving refuses a program that calls an `Interface` or a `ProgramModule`.
  bool interface_calls = true;
  /// Saving refuses a program beyond `file_bytes`, `records` or `instance_bytes`, as loading would.
  bytecode::Limits limits{};
};

/// Without a heap, a list in the options views an array of the caller's.
template <class T>
using OptionList = std::conditional_t<WICK_HAS_HEAP, std::vector<T>, std::span<const T>>;

struct LoadOptions {
  OptionList<NamedOperator> operators{};  ///< The wrapped functions that the program may call.
  OptionList<ObjectLoader> objects{};     ///< The native classes and back ends that it may hold.
  bytecode::Limits limits{};
  OptionList<bytecode::Upgrader> upgraders{};  ///< For older versions of `operators`.
  /// Holds the program and all that loading it needs: `Program::required_bytes`, at any alignment. It must outlive the
  /// program and all that is made from it. Without it, the heap.
  std::span<std::byte> memory{};
  /// Without packing, kernels read the weights in the file's bytes. That spares a copy of them, and is slower.
  bool pack_weights = true;
};

}  // namespace wick::detail::runtime
