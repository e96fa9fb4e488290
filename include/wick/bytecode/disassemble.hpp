// A verified image as text for people.
#pragma once

#include <cstring>

#include <wick/bytecode/analysis.hpp>
#include <wick/bytecode/decode.hpp>
#include <wick/ops/print.hpp>

namespace wick::detail::bytecode {

class Disassembler {
 public:
  Disassembler(Text& text, const Image& image, const Analysis& analysis, const Function& function)
      : text_{text}, image_{image}, analysis_{analysis}, function_{function} {}

  void write_function() {
    if (function_.member != 0) text_ << path_of(image_, function_.member) << '.';
    text_ << image_.text(function_.name) << (function_.member != 0 ? " " : "");
    write_ports(function_.inputs);
    text_ << " -> ";
    write_ports(function_.outputs);
    text_ << '\n';
    write_slots();
    write_operators();
    text_ << "  code:\n";
    const std::size_t width = Text{}.write(function_.code.count - 1).size();
    Index position = 0;
    for (const Instruction& instruction : entries(image_.instructions, function_.code)) {
      const std::size_t line = text_.size();
      pad_to(line + 4 + width - Text{}.write(position).size());
      text_ << position++ << "  " << mnemonic(instruction.opcode);
      if (instruction.opcode != Opcode::finish) pad_to(line + width + 18);
      write_arguments(instruction);
      write_origin(instruction, line + 88);
      text_ << '\n';
    }
  }

 private:
  void pad_to(std::size_t size) {
    while (text_.size() < size) text_ << ' ';
  }

  void write_typed(Index reg) {
    text_ << 'r' << reg << ": ";
    write_type(text_, image_, function_, register_type(image_, function_, reg));
  }

  void write_ports(Range ports) {
    text_ << '(';
    const char* separator = "";
    for (const Port& port : entries(image_.ports, ports)) {
      text_ << std::exchange(separator, ", ") << image_.text(port.name) << (port.name.count == 0 ? "" : " ");
      write_typed(port.reg);
    }
    text_ << ')';
  }

  void write_slots() {
    List<Index> used;
    for (const Instruction& instruction : entries(image_.instructions, function_.code))
      if (instruction.opcode == Opcode::load || instruction.opcode == Opcode::store) used.push_back(instruction.b);
    ranges::sort(used, [](Index a, Index b) { return a < b; });
    used.truncate(static_cast<std::size_t>(std::unique(used.begin(), used.end()) - used.begin()));
    if (!used.empty()) text_ << "  slots:\n";
    for (const Index index : used) {
      const Member& member = image_.members[index];
      text_ << (member.is_live ? "    live   " : "    frozen ") << path_of(image_, index) << ": "
            << name_of(member.kind) << ' ' << image_.types[member.type] << '\n';
    }
  }

  void write_operators() {
    if (function_.operators.count == 0) return;
    const char* separator = "  operators: ";
    for (const OperatorEntry& entry : entries(image_.operators, function_.operators))
      text_ << std::exchange(separator, ", ") << image_.text(entry.name);
    text_ << '\n';
  }

  void write_arguments(const Instruction& instruction) {
    switch (instruction.opcode) {
      case Opcode::constant:
        write_typed(instruction.a);
        write_constant(instruction.b);
        break;
      case Opcode::load:
        write_typed(instruction.a);
        text_ << " = " << path_of(image_, instruction.b);
        break;
      case Opcode::store: text_ << path_of(image_, instruction.b) << " = r" << instruction.a; break;
      case Opcode::apply:
      case Opcode::update: write_call(instruction); break;
      case Opcode::call: write_method_call(instruction); break;
      case Opcode::copy:
        write_typed(instruction.a);
        text_ << " = r" << instruction.b;
        break;
      case Opcode::jump: text_ << "to " << instruction.a; break;
      case Opcode::jump_unless: text_ << 'r' << instruction.b << " to " << instruction.a; break;
      case Opcode::finish: break;
    }
  }

  /// A single element is shown as its value, and anything larger by its number.
  void write_constant(Index index) {
    const Constant& constant = image_.constants[function_.constants.first + index];
    const Type& type = image_.types[constant.type];
    text_ << " = ";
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
    const Operator& op = *analysis_.operator_of(function_, instruction).description;
    const Call call{image_, function_, instruction, op};
    const char* separator = "";
    for (const Index reg : call.results) {
      text_ << std::exchange(separator, ", ");
      write_typed(reg);
    }
    text_ << (call.results.empty() ? "" : " = ") << operator_name(image_, function_, instruction) << '(';
    separator = "";
    for (const Index reg : call.operands) text_ << std::exchange(separator, ", ") << 'r' << reg;
    const Span<const Index> typed = call.results.empty() ? call.operands : call.results;
    print_attributes(text_, op, {call.attributes, static_cast<std::size_t>(call.attribute_count)}, call.dynamic,
                     typed.empty() ? DType::f32 : register_type(image_, function_, typed[0]).dtype,
                     !call.operands.empty(),
                     [&](int size) { text_ << 'r' << call.sizes[static_cast<std::size_t>(size)]; });
    text_ << ')';
  }

  void write_method_call(const Instruction& instruction) {
    const MethodCall& call = image_.calls[instruction.a];
    const Span<const Index> registers = registers_of_call(image_, instruction);
    const char* separator = "";
    for (const Index reg : registers.subspan(instruction.operand_count)) {
      text_ << std::exchange(separator, ", ");
      write_typed(reg);
    }
    text_ << (call.result_count > 0 ? " = " : "") << (analysis_.callees[instruction.a] == no_index ? "host " : "")
          << (call.member == 0 ? "self" : path_of(image_, call.member)) << '.' << image_.text(call.name) << " (";
    separator = "";
    for (const Index reg : registers.first(instruction.operand_count))
      text_ << std::exchange(separator, ", ") << 'r' << reg;
    text_ << ')';
  }

  /// Names the module of an operator call.
  void write_origin(const Instruction& instruction, std::size_t column) {
    if (!is_call(instruction.opcode) || instruction.debug == no_index) return;
    const Index frame = image_.origins[instruction.debug].frame;
    if (frame == no_index || image_.frames[frame].member == 0) return;
    pad_to(column);
    text_ << "  ; " << path_of(image_, image_.frames[frame].member);
  }

  Text& text_;
  const Image& image_;
  const Analysis& analysis_;
  const Function& function_;
};

inline std::string disassemble(const Image& image, const Analysis& analysis) {
  Text text;
  for (const Function& function : image.functions) {
    if (!text.empty()) text << '\n';
    Disassembler{text, image, analysis, function}.write_function();
  }
  return std::string{text.view()};
}

}  // namespace wick::detail::bytecode
