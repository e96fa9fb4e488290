// What the verifier learns about an image, and the linker builds on.
#pragma once

#include <wick/bytecode/array.hpp>
#include <wick/bytecode/image.hpp>
#include <wick/ops/table.hpp>

namespace wick::detail::bytecode {

/// What an entry of `Image::operators` names.
struct ResolvedOperator {
  const Operator* description = nullptr;
  const Kernel* kernel = nullptr;
  bool is_custom = false;
};

/// Whose memory a register's elements are in. A view and the result of an `update` have their source's home.
struct Home {
  enum class Kind : std::uint8_t {
    unwritten,
    blob,       ///< A constant or a frozen slot. The index is the blob's.
    live_slot,  ///< The index is the member's.
    input,      ///< The index is the register that owns the memory, here and below.
    temporary,
  };

  Kind kind = Kind::unwritten;
  Index index = 0;

  friend bool operator==(const Home&, const Home&) = default;
};

struct FunctionAnalysis {
  Array<Home> homes;       ///< For each register.
  Array<Index> loop_ends;  ///< For each instruction: the last of the outermost loop that starts there, or 0.
};

struct Analysis {
  Array<ResolvedOperator> operators;
  Array<FunctionAnalysis> functions;
  Array<Index> callees;  ///< For each of `Image::calls`: its function, or none if a host object must answer it.

  const ResolvedOperator& operator_of(const Function& function, const Instruction& call) const {
    return operators[function.operators.first + call.a];
  }
};

}  // namespace wick::detail::bytecode
