// Positions in the one block of memory that an instance has.
#pragma once

#include <wick/bytecode/array.hpp>
#include <wick/bytecode/image.hpp>

namespace wick::detail::runtime {

using bytecode::Array;
using bytecode::Index;
using bytecode::Memory;
using bytecode::no_index;

/// A position in an instance's block, or a length there. It has 64 bits on every CPU, so that planning cannot wrap.
using Offset = std::uint64_t;

/// The most memory that an instance may need.
inline constexpr Offset max_instance_bytes = Offset{1} << (sizeof(void*) < 8 ? 30 : 40);

/// The bytes of a type at its upper bounds.
constexpr Offset capacity_of(const Type& type) { return static_cast<Offset>(type.shape.numel()) * size_of(type.dtype); }

struct ByteRange {
  Offset start = 0;
  Offset size = 0;

  /// Adds aligned room at the end and returns its position. A size beyond the limit stays just beyond it.
  constexpr Offset take(Offset bytes, Offset aligned_to = alignment) {
    const Offset position = (start + size + aligned_to - 1) / aligned_to * aligned_to;
    size = position - start + (bytes > max_instance_bytes ? max_instance_bytes + 1 : bytes);
    if (size > max_instance_bytes) size = max_instance_bytes + 1;
    return position;
  }
};

}  // namespace wick::detail::runtime
