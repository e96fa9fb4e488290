// A method's bytecode as plain data, for tools that read it.
#pragma once

#include <wick/runtime/program.hpp>

namespace wick {

/// What `Method::code` gives. Its views are valid while it or the program lives.
struct CodeTable {
  using Index = std::uint32_t;

  struct Instruction {
    /// `constant`, `load`, `store`, `apply`, `update`, `call`, `copy`, `jump`, `jump_unless` or `finish`.
    std::string_view opcode;
    /// The operator of `apply` and `update`, the constant of `constant`, the instruction that a jump goes to, or the
    /// place in `Program::members()` of what `load`, `store` and `call` name. Otherwise 0.
    Index target = 0;
    /// The registers that it reads. An operator's are its operands, then the sizes that are known only in a call.
    std::vector<Index> operands{};
    std::vector<Index> results{};  ///< The registers that it writes.
    std::string_view method{};     ///< Of a `call`.
  };

  struct Operator {
    std::string_view name;
    Index version = 1;
    Index given = 0;  ///< How many of its attributes the instructions give. The rest are the runtime's defaults.
  };

  Program program;
  std::vector<Instruction> instructions{};
  std::vector<Operator> operators{};  ///< In order of first use.
  std::vector<View> constants{};
  std::vector<Spec> types{};       ///< Those of the registers, each once. A dynamic size that has no name is `?`.
  std::vector<Index> registers{};  ///< The type of each.
  std::vector<Index> inputs{};     ///< The register of each of the method's inputs.
  std::vector<Index> outputs{};
};

/// The method's part of `disassemble(program)`.
WICK_LAZY_DECL std::string disassemble(const Method& method);

}  // namespace wick
