// The options of saving and loading a program.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <wick/bytecode/load_settings.hpp>
#include <wick/core/host.hpp>

namespace wick::detail::runtime {

struct SaveOptions {
  /// Keys and values, both any bytes. They are added to what a loaded program has, and the last value of a key counts.
  std::vector<std::pair<std::string, std::string>> metadata{};
  /// Without debug data, an error gives no module path and no source line, and modules have no class names.
  bool debug = true;
  /// Without them, saving refuses a program that calls an `Interface` or a `ProgramModule`.
  bool interface_calls = true;
};

struct LoadOptions {
  std::vector<CustomOperator> operators{};  ///< The wrapped functions that the program may call.
  std::vector<ObjectLoader> objects{};      ///< The native classes and back ends that it may hold.
  bytecode::Limits limits{};
  std::vector<bytecode::Upgrader> upgraders{};  ///< For older versions of `operators`.
};

}  // namespace wick::detail::runtime
