// What the verifier learns about an image, and a function as it is read with that knowledge.
#pragma once

#include <wick/bytecode/array.hpp>
#include <wick/bytecode/decode.hpp>
#include <wick/ops/table.hpp>

namespace wick::detail::bytecode {

/// What an entry of `Image::operators` names.
struct ResolvedOperator {
  const Operator* description = nullptr;
  const Kernel* kernel = nullptr;
  bool is_custom = false;
};

struct Analysis {
  Lasting<ResolvedOperator> operators;
  Lasting<Index> callees;  ///< For each of `Image::calls`: its function, or none if a host object must answer it.
};

/// Whose memory a register's elements are in. A view and the result of an `update` have their source's home.
struct Home {
  enum class Kind : Index {
    unwritten,
    blob,       ///< A constant or a frozen slot. The index is the blob's.
    live_slot,  ///< The index is the member's.
    input,      ///< The index is the register that owns the memory, here and below.
    temporary,
    linked,  ///< The linker has computed it, and its offset is its address.
  };

  Kind kind = Kind::unwritten;
  Index index = 0;

  friend bool operator==(const Home&, const Home&) = default;
};

/// Only the linker needs it.
struct FunctionAnalysis {
  Array<Home> homes;             ///< For each register.
  Array<std::uint64_t> offsets;  ///< Of each register in its home, in bytes. Only an aliased slice has one.
  Array<Index> loop_ends;        ///< For each instruction: the last of the outermost loop that starts there, or 0.
};

/// The registers of any instruction. They may point into it.
struct RegisterUse {
  Span<const Index> reads{};
  Span<const Index> writes{};
};

class FunctionView {
 public:
  FunctionView(const Image& image, const Analysis& analysis, const Function& function)
      : image_{image}, analysis_{analysis}, function_{function} {}

  Span<const Instruction> code() const { return entries(image_.instructions, function_.code); }
  Span<const Port> inputs() const { return entries(image_.ports, function_.inputs); }
  Span<const Port> outputs() const { return entries(image_.ports, function_.outputs); }
  WICK_SMALL const Type& type_of(Index reg) const { return register_type(image_, function_, reg); }

  /// These are for an `apply` or an `update`.
  const ResolvedOperator& resolved(const Instruction& call) const {
    return analysis_.operators[function_.operators.first + call.a];
  }
  const Operator& operator_of(const Instruction& call) const { return *resolved(call).description; }
  std::string_view name_of_operator(const Instruction& call) const { return operator_name(image_, function_, call); }
  OperatorCall call_of(const Instruction& call) const { return {image_, function_, call, operator_of(call)}; }

  /// True if the shape rule can give its answer only when the program runs.
  WICK_SMALL bool is_dynamic(const OperatorCall& call) const {
    for (const Index reg : call.operands)
      if (type_of(reg).is_dynamic()) return true;
    return !call.dynamic.empty();
  }

  WICK_SMALL RegisterUse registers_of(const Instruction& instruction) const {
    const Span<const Index> a{&instruction.a, 1};
    const Span<const Index> b{&instruction.b, 1};
    const auto listed = [&](Index reads, Index writes) {
      return RegisterUse{image_.indices.subspan(instruction.b, reads),
                         image_.indices.subspan(instruction.b + reads, writes)};
    };
    switch (instruction.opcode) {
      case Opcode::constant:
      case Opcode::load: return {{}, a};
      case Opcode::store: return {a};
      case Opcode::apply:
      case Opcode::update:
        return listed(instruction.operand_count + DynamicAttributes{instruction.dynamic}.size(),
                      static_cast<Index>(operator_of(instruction).outputs));
      case Opcode::call: return listed(instruction.operand_count, image_.calls[instruction.a].result_count);
      case Opcode::copy: return {b, a};
      case Opcode::jump_unless: return {b};
      default: return {};
    }
  }

 protected:
  const Image& image_;
  const Analysis& analysis_;
  const Function& function_;
};

}  // namespace wick::detail::bytecode
