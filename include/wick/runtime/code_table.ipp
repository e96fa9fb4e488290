// A program's code for people and tools: as text, and as tables.
#pragma once

#include <wick/bytecode/disassemble.hpp>
#include <wick/runtime/code_table.hpp>
#include <wick/runtime/linked.hpp>
#include <wick/runtime/packed_weights.hpp>

namespace wick {

WICK_LAZY_DECL std::string disassemble(const Program& program) {
  const detail::runtime::Linked& linked = detail::linked_of(program);
  return detail::bytecode::disassemble(linked.image, linked.analysis, linked.image.functions);
}

WICK_LAZY_DECL CodeTable Method::code() const {
  namespace bytecode = detail::bytecode;
  const bytecode::Image& image = detail::runtime::whole_image(*linked_);
  const bytecode::Function& function = image.functions[index_];
  const bytecode::FunctionView view = linked_->view_of(function);
  CodeTable table{detail::runtime::Access::program(linked_)};
  for (const bytecode::Instruction& instruction : view.code()) {
    using enum bytecode::Opcode;
    const bytecode::Opcode opcode = instruction.opcode;
    const auto [reads, writes] = view.registers_of(instruction);
    CodeTable::Instruction decoded{mnemonic(opcode), 0, {reads.begin(), reads.end()}, {writes.begin(), writes.end()}};
    if (opcode == constant || opcode == load || opcode == store) decoded.target = instruction.b;
    if (is_call(opcode) || opcode == jump || opcode == jump_unless) decoded.target = instruction.a;
    if (opcode == call) {
      decoded.target = image.calls[instruction.a].member;
      decoded.method = image.text(image.calls[instruction.a].name);
    }
    table.instructions.push_back(std::move(decoded));
  }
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
      write_spec(table.types.emplace_back(), image, function, image.types[type]);
    }
    table.registers.push_back(places[type]);
  }
  for (const bytecode::Port& port : view.inputs()) table.inputs.push_back(port.reg);
  for (const bytecode::Port& port : view.outputs()) table.outputs.push_back(port.reg);
  return table;
}

WICK_LAZY_DECL std::string disassemble(const Method& method) {
  const detail::runtime::Linked& linked = detail::runtime::Access::linked_of(method);
  return detail::bytecode::disassemble(linked.image, linked.analysis, {&detail::function_of(method), 1});
}

}  // namespace wick
