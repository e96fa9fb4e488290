// A program without the instructions that log, which a file does not hold.
#pragma once

#include <wick/bytecode/analysis.hpp>
#include <wick/bytecode/builder.hpp>

namespace wick::detail::bytecode {

/// Backwards is enough, since a register that an operator writes is written once, before all its reads.
WICK_LAZY List<bool> kept_without_logging(const FunctionView& function, Index register_count) {
  List<bool> is_read(register_count);
  for (const Port& output : function.outputs()) is_read[output.reg] = true;
  List<bool> is_kept(function.code().size());
  for (std::size_t position = is_kept.size(); position-- > 0;) {
    const Instruction& instruction = function.code()[position];
    const auto [reads, writes] = function.registers_of(instruction);
    const bool is_dead = !writes.empty() && ranges::none_of(writes, [&](Index reg) { return is_read[reg]; });
    if (instruction.opcode == Opcode::apply && (is_dead || function.operator_of(instruction).sink)) continue;
    is_kept[position] = true;
    for (const Index reg : reads) is_read[reg] = true;
  }
  return is_kept;
}

/// Leaves what is saved of a program that logs: its code without those instructions, and without what only they needed.
/// `tables` are a copy of the verified `image`.
WICK_LAZY void remove_logging(Tables& tables, const Image& image, const Analysis& analysis) {
  tables.instructions.clear();
  tables.operators.clear();
  for (Function& result : tables.functions) {
    const Function function = result;
    const List<bool> is_kept = kept_without_logging({image, analysis, function}, function.registers.count);
    List<Index> positions{0};
    for (const bool kept : is_kept) positions.push_back(positions.back() + (kept ? 1 : 0));
    result.code = {static_cast<Index>(tables.instructions.size()), positions.back()};
    result.operators = {static_cast<Index>(tables.operators.size()), 0};
    List<Index> numbers(function.operators.count, no_index);
    for (std::size_t position = 0; Instruction instruction : entries(image.instructions, function.code)) {
      if (!is_kept[position++]) {
        if (instruction.debug != no_index) tables.origins[instruction.debug].operation = {};  // It may be a pattern.
        continue;
      }
      if (instruction.opcode == Opcode::jump || instruction.opcode == Opcode::jump_unless) {
        instruction.a = positions[instruction.a];
      } else if (is_call(instruction.opcode)) {
        if (numbers[instruction.a] == no_index) {
          numbers[instruction.a] = result.operators.count++;
          tables.operators.push_back(image.operators[function.operators.first + instruction.a]);
        }
        instruction.a = numbers[instruction.a];
      }
      tables.instructions.push_back(instruction);
    }
  }
}

}  // namespace wick::detail::bytecode
