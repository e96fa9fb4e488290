// What a program, an exported model and a checkpoint hold, as text.
#pragma once

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <wick/import.hpp>

namespace inspect {

/// Writes control characters as `\x1b`, so that a file's text cannot drive the terminal.
inline std::string printable(std::string_view text, bool keep_lines = false) {
  constexpr char digits[] = "0123456789abcdef";
  std::string result;
  for (const char letter : text) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    if (!is_control || (keep_lines && letter == '\n')) result += letter;
    else result += {'\\', 'x', digits[letter >> 4], digits[letter & 15]};
  }
  return result;
}

/// `f32[batch<=8, 64]`
inline std::string text_of(const wick::Spec& spec) {
  std::ostringstream text;
  text << spec.dtype << '[';
  for (int dim = 0; dim < spec.dimensions.rank; ++dim) {
    const wick::Dimension& dimension = spec.dimensions.list[dim];
    text << (dim > 0 ? ", " : "") << dimension.name << (dimension.is_dynamic() ? "<=" : "") << dimension.size;
  }
  return text.str() + ']';
}

inline std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

inline std::string amount(double bytes) {
  constexpr const char* units[] = {" B", " kB", " MB", " GB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < std::size(units); ++unit) bytes /= 1000;
  std::ostringstream text;
  text << std::fixed << std::setprecision(unit == 0 ? 0 : 1) << bytes << units[unit];
  return text.str();
}

inline double bytes_of(const wick::Spec& spec) {
  return static_cast<double>(spec.shape().numel()) * static_cast<double>(wick::detail::size_of(spec.dtype));
}

using Rows = std::vector<std::vector<std::string>>;

/// Prints a heading and aligned columns, or nothing if there are no rows.
inline void print_table(const std::string& heading, Rows rows) {
  if (rows.empty()) return;
  std::vector<std::size_t> widths(std::ranges::max(rows, {}, std::ranges::size).size());
  for (auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::cout << printable(heading) << '\n';
  for (auto& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) row[column].resize(widths[column], ' ');
    for (const std::string& cell : row) std::cout << "  " << cell;
    std::cout << '\n';
  }
}

inline void describe(const wick::Method& method) {
  const wick::CodeTable code = method.code();
  Rows rows;
  for (const wick::Method::Port& port : method.inputs()) {
    std::ostringstream text;
    text << port.name << ": " << text_of(port.spec);
    if (port.default_value) text << " = " << wick::tensor(*port.default_value);
    rows.push_back({"input", text.str()});
  }
  for (const wick::Method::Port& port : method.outputs())
    rows.push_back({"output", std::string{port.name} + ": " + text_of(port.spec)});
  rows.push_back({"code", counted(code.instructions.size(), "instruction") + ", " +
                              counted(code.registers.size(), "register") + ", " +
                              counted(code.constants.size(), "constant")});

  std::vector<int> uses(code.operators.size());
  for (const wick::CodeTable::Instruction& instruction : code.instructions)
    if (instruction.opcode == "apply" || instruction.opcode == "update") ++uses[instruction.target];
  for (std::size_t index = 0; index < uses.size(); ++index) {
    const std::string item = std::string{code.operators[index].name} + " (" + std::to_string(uses[index]) + ')';
    if (index > 0) rows.back()[1] += ',';
    if (index > 0 && rows.back()[1].size() + item.size() < 80) rows.back()[1] += ' ' + item;
    else rows.push_back({index == 0 ? "operators" : "", item});
  }
  print_table("method " + std::string{method.schema()}, rows);
}

inline void describe(const wick::Program& program, std::uintmax_t file_bytes) {
  for (const wick::Method& method : program.methods()) describe(method);

  Rows slots;
  double slot_bytes = 0;
  for (const wick::Slot& slot : program.slots()) {
    const wick::Spec spec{slot.dtype(), slot.shape()};
    slots.push_back({slot.path(), text_of(spec)});
    slot_bytes += bytes_of(spec);
  }
  print_table("slots", slots);

  Rows metadata;
  for (const auto& [key, value] : program.metadata()) metadata.push_back({std::string{key}, std::string{value}});
  print_table("metadata", metadata);

  print_table("memory", {{"file", amount(static_cast<double>(file_bytes))},
                         {"each instance", amount(static_cast<double>(wick::Instance::required_bytes(program)))},
                         {"  its arena", amount(static_cast<double>(program.arena_bytes()))},
                         {"  its slots", amount(slot_bytes)}});
}

inline void describe(const wick::Imported& net) {
  std::cout << printable(net.describe(), /*keep_lines=*/true);
  Rows rows;
  double bytes = 0;
  const auto add = [&](const auto& members) {
    for (const auto& [name, tensor] : members) {
      const wick::Spec spec{tensor.dtype(), tensor.shape()};
      rows.push_back({name, text_of(spec)});
      bytes += bytes_of(spec);
    }
  };
  add(wick::named_parameters(net));
  add(wick::named_buffers(net));
  print_table(counted(rows.size(), "tensor") + ", " + amount(bytes), rows);
}

/// Reads no tensor, so it is quick on a file of any size.
inline void describe(const wick::Checkpoint& checkpoint) {
  Rows rows;
  double bytes = 0;
  for (const std::string& name : checkpoint.names()) {
    try {
      const wick::Spec spec = checkpoint.spec(name);
      rows.push_back({name, text_of(spec)});
      bytes += bytes_of(spec);
    } catch (const wick::Error& error) {
      rows.push_back({name, std::string{"unreadable: "} + error.what()});
    }
  }
  if (rows.empty()) std::cout << "no tensors\n";
  print_table(counted(rows.size(), "tensor") + ", " + amount(bytes), rows);
}

}  // namespace inspect
