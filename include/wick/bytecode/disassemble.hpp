// A verified image as text for people.
#pragma once

#include <wick/bytecode/analysis.hpp>
#include <wick/ops/print.hpp>

namespace wick::detail::bytecode {

WICK_LAZY class Disassembler : FunctionView {
 public:
  Disassembler(Text& text, const FunctionView& function) : FunctionView{function}, text_{text} {}

  void write_function() {
    if (function_.member != 0) text_ << path_of(image_, function_.member) << '.';
    text_ << image_.text(function_.name) << (function_.member != 0 ? " " : "");
    write_ports(inputs());
    text_ << " -> ";
    write_ports(outputs());
    text_ << '\n';
    write_slots();
    write_operators();
    text_ << "  code:\n";
    const std::size_t width = Text{}.write(function_.code.count - 1).size();
    for (Index position = 0; const Instruction& instruction : code()) {
      const std::size_t line = text_.size();
      const Text number = Text{} << position++;
      pad_to(line + 4 + width - number.size()) << number << "  " << mnemonic(instruction.opcode);
      if (instruction.opcode != Opcode::finish) pad_to(line + width + 18);
      write_arguments(instruction);
      if (const Index member = member_of(image_, instruction); member != 0 && is_call(instruction.opcode))
        pad_to(line + 88) << "  ; " << path_of(image_, member);
      text_ << '\n';
    }
  }

 private:
  Text& pad_to(std::size_t size) {
    while (text_.size() < size) text_ << ' ';
    return text_;
  }

  void write_typed(Index reg) {
    text_ << 'r' << reg << ": ";
    write_type(text_, image_, function_, type_of(reg));
  }

  void write_registers(Span<const Index> registers) {
    for (const char* separator = ""; const Index reg : registers) text_ << std::exchange(separator, ", ") << 'r' << reg;
  }

  void write_ports(Span<const Port> ports) {
    text_ << '(';
    for (const char* separator = ""; const Port& port : ports) {
      text_ << std::exchange(separator, ", ") << image_.text(port.name) << (port.name.count == 0 ? "" : " ");
      write_typed(port.reg);
    }
    text_ << ')';
  }

  void write_slots() {
    List<Index> used;
    for (const Instruction& instruction : code())
      if (instruction.opcode == Opcode::load || instruction.opcode == Opcode::store) used.push_back(instruction.b);
    ranges::sort(used, [](Index a, Index b) { return a < b; });
    if (!used.empty()) text_ << "  slots:\n";
    for (Index previous = no_index; const Index index : used) {
      if (std::exchange(previous, index) == index) continue;
      const Member& member = image_.members[index];
      text_ << (member.is_live ? "    live   " : "    frozen ") << path_of(image_, index) << ": "
            << name_of(member.kind) << ' ' << image_.types[member.type] << '\n';
    }
  }

  void write_operators() {
    if (function_.operators.count == 0) return;
    for (const char* separator = "  operators: ";
         const OperatorEntry& entry : entries(image_.operators, function_.operators))
      text_ << std::exchange(separator, ", ") << image_.text(entry.name);
    text_ << '\n';
  }

  void write_arguments(const Instruction& instruction) {
    const auto [reads, writes] = registers_of(instruction);
    for (const Index& reg : writes) {
      write_typed(reg);
      text_ << (&reg == &writes.back() ? " = " : ", ");
    }
    switch (instruction.opcode) {
      case Opcode::constant: write_constant(instruction.b); break;
      case Opcode::load: text_ << path_of(image_, instruction.b); break;
      case Opcode::store: text_ << path_of(image_, instruction.b) << " = r" << instruction.a; break;
      case Opcode::apply:
      case Opcode::update: write_call(instruction); break;
      case Opcode::call: write_method_call(instruction.a, reads); break;
      case Opcode::copy: write_registers(reads); break;
      case Opcode::jump: text_ << "to " << instruction.a; break;
      case Opcode::jump_unless: text_ << 'r' << instruction.b << " to " << instruction.a; break;
      case Opcode::finish: break;
    }
  }

  /// A single element is shown as its value, and anything larger by its number.
  void write_constant(Index index) {
    const Constant& constant = image_.constants[function_.constants.first + index];
    const Type& type = image_.types[constant.type];
    if (type.shape.numel() != 1 || is_storage_only(type.dtype)) {
      text_ << '#' << index;
      return;
    }
    with_element(type.dtype, [&](auto value) {
      std::memcpy(&value, image_.blobs[constant.blob].data(), sizeof value);
      if constexpr (std::is_floating_point_v<decltype(value)>) text_ << static_cast<double>(value);
      else text_ << value;
    });
  }

  void write_call(const Instruction& instruction) {
    const OperatorCall call = call_of(instruction);
    text_ << name_of_operator(instruction) << '(';
    write_registers(call.operands);
    const Span<const Index> typed = call.results.empty() ? call.operands : call.results;
    print_attributes(text_, operator_of(instruction), call.words(), call.dynamic,
                     typed.empty() ? DType::f32 : type_of(typed[0]).dtype, !call.operands.empty(),
                     [&](int size) { text_ << 'r' << call.sizes[static_cast<std::size_t>(size)]; });
    text_ << ')';
  }

  void write_method_call(Index index, Span<const Index> operands) {
    const MethodCall& call = image_.calls[index];
    text_ << (analysis_.callees[index] == no_index ? "host " : "")
          << (call.member == 0 ? "self" : path_of(image_, call.member)) << '.' << image_.text(call.name) << " (";
    write_registers(operands);
    text_ << ')';
  }

  Text& text_;
};

WICK_LAZY std::string disassemble(const Image& image, const Analysis& analysis, Span<const Function> functions) {
  Text text;
  for (const Function& function : functions) {
    if (!text.empty()) text << '\n';
    Disassembler<>{text, {image, analysis, function}}.write_function();
  }
  return std::string{text.view()};
}

}  // namespace wick::detail::bytecode
