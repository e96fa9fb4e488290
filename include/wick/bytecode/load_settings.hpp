// What an application may tell the file reader. It is apart from the reader, which few files need to compile.
#pragma once

#include <wick/ops/operator.hpp>

namespace wick::detail::bytecode {

/// What a file may ask for. Each is checked before memory is taken for it.
struct Limits {
  std::uint64_t file_bytes = std::uint64_t{1} << 36;
  std::uint64_t records = std::uint64_t{1} << 24;         ///< In each table: instructions, members, types and so on.
  std::uint64_t nesting = std::uint64_t{1} << 24;         ///< Of members, and of the calls in debug data.
  std::uint64_t instance_bytes = std::uint64_t{1} << 35;  ///< An instance's arena, slots and steps.
  /// All that loading takes, packed weights included. 0 stands for twice the sum of `file_bytes` and `instance_bytes`,
  /// so that lowering those two bounds all memory.
  std::uint64_t program_bytes = 0;

  constexpr std::uint64_t most_program_bytes() const {
    if (program_bytes != 0) return program_bytes;
    return (file_bytes | instance_bytes) >> 62 == 0 ? 2 * (file_bytes + instance_bytes) : ~std::uint64_t{0};
  }
};

/// The attributes of one call: those given by name, then the items of the operator's list. Nobody vouches for them.
struct CallAttributes {
  i64 words[max_attributes]{};
  std::uint32_t count = 0;    ///< At most `max_attributes`.
  std::uint32_t given = 0;    ///< How many have names. At most `count`.
  std::uint16_t dynamic = 0;  ///< One bit a word. Dynamic words keep their order, since their registers do.
};

/// Takes the calls of an operator from one version to a later one. Upgraders are applied in a chain.
struct Upgrader {
  std::string_view name;
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint32_t given = 0;                     ///< How many named attributes a call gives afterwards.
  void (*rewrite)(CallAttributes&) = nullptr;  ///< Null leaves the attributes as they are.
};

}  // namespace wick::detail::bytecode
