// What is saved of a program that logs: its code without those instructions, and without what only they needed.
#pragma once

#include <wick/bytecode/analysis.hpp>
#include <wick/bytecode/decode.hpp>

namespace wick::detail::bytecode {

class WithoutLogging {
 public:
  /// The image is a verified one, and must outlive this object.
  WithoutLogging(const Image& image, const Analysis& analysis)
      : from_{image}, analysis_{analysis}, origins_{image.origins.begin(), image.origins.end()} {
    for (const Function& function : image.functions) add(function);
  }

  /// Valid while this object is.
  Image image() const {
    Image result = from_;
    result.functions = functions_;
    result.instructions = instructions_;
    result.operators = operators_;
    result.origins = origins_;
    return result;
  }

 private:
  template <class Visit>
  void for_each_read(const Function& function, const Instruction& instruction, Visit visit) const {
    if (is_call(instruction.opcode)) {
      const Call call = call_of(function, instruction);
      for (const Index reg : call.registers.first(call.operands.size() + call.sizes.size())) visit(reg);
    } else if (instruction.opcode == Opcode::call) {
      for (const Index reg : registers_of_call(from_, instruction).first(instruction.operand_count)) visit(reg);
    } else if (instruction.opcode == Opcode::store) {
      visit(instruction.a);
    } else if (instruction.opcode == Opcode::copy || instruction.opcode == Opcode::jump_unless) {
      visit(instruction.b);
    }
  }

  const Operator& operator_of(const Function& function, const Instruction& instruction) const {
    return *analysis_.operator_of(function, instruction).description;
  }
  Call call_of(const Function& function, const Instruction& instruction) const {
    return {from_, function, instruction, operator_of(function, instruction)};
  }

  /// Backwards is enough, since a register that an operator writes is written once, before all its reads.
  List<bool> find_kept(const Function& function) const {
    const Span<const Instruction> code = entries(from_.instructions, function.code);
    List<bool> is_read(function.registers.count);
    for (const Port& output : entries(from_.ports, function.outputs)) is_read[output.reg] = true;
    List<bool> is_kept(code.size());
    for (std::size_t position = code.size(); position-- > 0;) {
      const Instruction& instruction = code[position];
      if (instruction.opcode == Opcode::apply) {
        const Span<const Index> results = call_of(function, instruction).results;
        if (operator_of(function, instruction).sink) continue;
        if (!results.empty() && ranges::none_of(results, [&](Index reg) { return is_read[reg]; })) continue;
      }
      is_kept[position] = true;
      for_each_read(function, instruction, [&](Index reg) { is_read[reg] = true; });
    }
    return is_kept;
  }

  void add(const Function& function) {
    const List<bool> is_kept = find_kept(function);
    List<Index> positions{0};
    for (const bool kept : is_kept) positions.push_back(positions.back() + (kept ? 1 : 0));
    Function& result = functions_.emplace_back(function);
    result.code = {static_cast<Index>(instructions_.size()), positions.back()};
    result.operators = {static_cast<Index>(operators_.size()), 0};
    List<Index> numbers(function.operators.count, no_index);
    for (std::size_t position = 0; Instruction instruction : entries(from_.instructions, function.code)) {
      if (!is_kept[position++]) {
        if (instruction.debug != no_index) origins_[instruction.debug].operation = {};  // It may be a pattern.
        continue;
      }
      if (instruction.opcode == Opcode::jump || instruction.opcode == Opcode::jump_unless) {
        instruction.a = positions[instruction.a];
      } else if (is_call(instruction.opcode)) {
        if (numbers[instruction.a] == no_index) {
          numbers[instruction.a] = result.operators.count++;
          operators_.push_back(from_.operators[function.operators.first + instruction.a]);
        }
        instruction.a = numbers[instruction.a];
      }
      instructions_.push_back(instruction);
    }
  }

  const Image& from_;
  const Analysis& analysis_;
  List<Function> functions_;
  List<Instruction> instructions_;
  List<OperatorEntry> operators_;
  List<Origin> origins_;
};

}  // namespace wick::detail::bytecode
