// Programs whose methods apply one operator each.
#pragma once

#include <algorithm>
#include <iterator>

#include <wick/bytecode/builder.hpp>
#include <wick/runtime/linked.hpp>

#include "compatibility/lines.hpp"

namespace wick::test::compatibility {

namespace bytecode = detail::bytecode;

/// Makes a method of one operator from each `method` line of a recipe, and the tensors before it. It goes around the
/// passes, which would choose other operators.
class Assembler {
 public:
  Program assemble(const std::vector<Line>& recipe) {
    tables_->members.emplace_back();
    for (const Line& line : recipe) {
      if (line.verb == "method") finish(line);
      else add(line);
    }
    return detail::value_or_raise(detail::link(tables_->image(), detail::Ref<detail::Shared>::share(tables_.get())));
  }

 private:
  using Index = bytecode::Index;

  void add(const Line& line) {
    const Index type = tables_->intern(detail::Type{line.tensor.dtype, line.tensor.shape});
    const Index reg = bytecode::append(types_, {type}).first;
    registers_.push_back(reg);
    if (line.verb != "constant") {
      (line.verb == "in" ? inputs_ : outputs_).push_back({tables_->intern(line.verb + std::to_string(reg)), reg});
      return;
    }
    const detail::Ref<detail::Storage> blob = detail::Storage::allocate(line.tensor.bytes.size());
    std::ranges::copy(line.tensor.bytes, blob->data());
    const Index constant = bytecode::append(constants_, {{type, tables_->add_blob(blob)}}).first;
    code_.push_back({.opcode = bytecode::Opcode::constant, .a = reg, .b = constant});
  }

  void finish(const Line& line) {
    const auto move_into = [](auto& table, auto& items) { return bytecode::append(table, std::exchange(items, {})); };
    std::istringstream words{line.rest};
    std::string name;
    Index given = 0;
    words >> name >> given;
    const std::vector<std::int64_t> attributes{std::istream_iterator<std::int64_t>{words}, {}};
    const auto version = static_cast<Index>(describe(detail::find_operator(name).value()).version);
    code_.push_back({.opcode = bytecode::Opcode::apply,
                     .attribute_count = static_cast<std::uint8_t>(attributes.size()),
                     .b = move_into(tables_->indices, registers_).first,
                     .c = bytecode::append(tables_->attributes, attributes).first,
                     .operand_count = static_cast<Index>(types_.size() - outputs_.size())});
    code_.push_back({.opcode = bytecode::Opcode::finish});
    tables_->functions.push_back({tables_->intern(line.name),
                                  move_into(tables_->instructions, code_),
                                  bytecode::append(tables_->operators, {{tables_->intern(name), version, given}}),
                                  move_into(tables_->constants, constants_),
                                  move_into(tables_->indices, types_),
                                  move_into(tables_->ports, inputs_),
                                  move_into(tables_->ports, outputs_),
                                  {},
                                  {},
                                  {}});
  }

  detail::Ref<bytecode::Tables> tables_{new bytecode::Tables};
  detail::List<bytecode::Instruction> code_;
  detail::List<bytecode::Constant> constants_;
  detail::List<Index> types_;
  detail::List<Index> registers_;
  detail::List<bytecode::Port> inputs_;
  detail::List<bytecode::Port> outputs_;
};

}  // namespace wick::test::compatibility
