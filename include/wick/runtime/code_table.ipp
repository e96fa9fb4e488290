// Decoding a verified function into a code table.
#pragma once

#include <wick/bytecode/disassemble.hpp>
#include <wick/runtime/code_table.hpp>

namespace wick {
namespace detail::runtime {

inline CodeTable::Instruction decode(const Linked& linked, const bytecode::Function& function,
                                     const bytecode::Instruction& instruction) {
  using bytecode::Opcode;
  const bytecode::Image& image = linked.image;
  const std::string_view opcode = mnemonic(instruction.opcode);
  const auto call = [&](Index target, Span<const Index> registers, std::size_t result_count) {
    const auto results = registers.end() - static_cast<std::ptrdiff_t>(result_count);
    return CodeTable::Instruction{opcode, target, {registers.begin(), results}, {results, registers.end()}};
  };
  switch (instruction.opcode) {
    case Opcode::constant:
    case Opcode::load: return {opcode, instruction.b, {}, {instruction.a}};
    case Opcode::store: return {opcode, instruction.b, {instruction.a}};
    case Opcode::apply:
    case Opcode::update: {
      const Operator& op = *linked.analysis.operator_of(function, instruction).description;
      const bytecode::Call parts{image, function, instruction, op};
      return call(instruction.a, parts.registers, parts.results.size());
    }
    case Opcode::call: {
      const bytecode::MethodCall& callee = image.calls[instruction.a];
      CodeTable::Instruction decoded = call(callee.member, registers_of_call(image, instruction), callee.result_count);
      decoded.method = image.text(callee.name);
      return decoded;
    }
    case Opcode::copy: return {opcode, 0, {instruction.b}, {instruction.a}};
    case Opcode::jump: return {opcode, instruction.a};
    case Opcode::jump_unless: return {opcode, instruction.a, {instruction.b}};
    case Opcode::finish: break;
  }
  return {opcode};
}

}  // namespace detail::runtime

WICK_DECL CodeTable Method::code() const {
  namespace bytecode = detail::bytecode;
  const bytecode::Image& image = linked_->image;
  const bytecode::Function& function = image.functions[index_];
  CodeTable table{Program{linked_}};
  for (const bytecode::Instruction& instruction : entries(image.instructions, function.code))
    table.instructions.push_back(detail::runtime::decode(*linked_, function, instruction));
  for (const bytecode::OperatorEntry& entry : entries(image.operators, function.operators))
    table.operators.push_back({image.text(entry.name), entry.version, entry.given});
  for (const bytecode::Constant& constant : entries(image.constants, function.constants)) {
    const detail::Type& type = image.types[constant.type];
    table.constants.emplace_back(image.blobs[constant.blob].data(), type.dtype, type.shape);
  }
  // The image has one table of types for all of its functions.
  detail::List<bytecode::Index> places(image.types.size(), bytecode::no_index);
  for (const bytecode::Index type : entries(image.indices, function.registers)) {
    if (places[type] == bytecode::no_index) {
      places[type] = static_cast<bytecode::Index>(table.types.size());
      table.types.push_back(spec_of(image, function, image.types[type]));
    }
    table.registers.push_back(places[type]);
  }
  for (const bytecode::Port& port : entries(image.ports, function.inputs)) table.inputs.push_back(port.reg);
  for (const bytecode::Port& port : entries(image.ports, function.outputs)) table.outputs.push_back(port.reg);
  return table;
}

WICK_DECL std::string disassemble(const Method& method) {
  const detail::runtime::Linked& linked = detail::linked_of(method);
  detail::Text text;
  detail::bytecode::Disassembler{text, linked.image, linked.analysis, detail::function_of(method)}.write_function();
  return std::string{text.view()};
}

}  // namespace wick
