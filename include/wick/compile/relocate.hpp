// Copying functions from one image into the tables of another, where members and blobs have other numbers.
#pragma once

#include <wick/bytecode/builder.hpp>
#include <wick/bytecode/decode.hpp>
#include <wick/core/pool.hpp>

namespace wick::detail {

class Relocation {
 public:
  using Index = bytecode::Index;
  using Range = bytecode::Range;

  /// `members` and `blobs` have the new number of each, and `result_counts` how many results each operator has.
  Relocation(const bytecode::Image& from, bytecode::Tables& to, Span<const Index> members, Span<const Index> blobs,
             Span<const int> result_counts)
      : from_{from}, to_{to}, members_{members}, blobs_{blobs}, result_counts_{result_counts} {}

  void copy_classes() {
    for (const bytecode::Class& record : from_.classes) to_.add_class(text(record.name), texts(record.fields));
  }

  bytecode::Function& copy(const bytecode::Function& function) {
    bytecode::Function result = function;
    result.name = text(function.name);
    result.schema = text(function.schema);
    result.member = members_[function.member];
    result.code = copy_each(from_.instructions, function.code, to_.instructions,
                            [&](bytecode::Instruction& instruction) { relocate(function, instruction); });
    result.operators =
        copy_each(from_.operators, function.operators, to_.operators, [&](bytecode::OperatorEntry& entry) {
          entry.name = text(entry.name);
          entry.overload = text(entry.overload);
        });
    result.constants = copy_each(from_.constants, function.constants, to_.constants, [&](bytecode::Constant& constant) {
      constant = {type(constant.type), blobs_[constant.blob]};
    });
    result.registers =
        copy_each(from_.indices, function.registers, to_.indices, [&](Index& index) { index = type(index); });
    for (Range* ports : {&result.inputs, &result.outputs})
      *ports = copy_each(from_.ports, *ports, to_.ports, [&](bytecode::Port& port) { port.name = text(port.name); });
    result.dimensions = append(to_.names, texts(function.dimensions));
    for (Range* layout : {&result.input_layout, &result.output_layout})
      *layout = bytecode::append(to_.indices, entries(from_.indices, *layout));
    return to_.functions.emplace_back(result);
  }

 private:
  Range text(Range range) { return to_.intern(from_.text(range)); }
  Index type(Index index) { return to_.intern(from_.types[index]); }

  List<Range> texts(Range names) {
    List<Range> all;
    for (const Range name : entries(from_.names, names)) all.push_back(text(name));
    return all;
  }

  template <class T, class Change>
  static Range copy_each(Span<const T> table, Range range, List<T>& into, Change change) {
    // No change adds to the table that it is for.
    const Range copied = bytecode::append(into, entries(table, range));
    for (Index at = copied.first; at < into.size(); ++at) change(into[at]);
    return copied;
  }

  Index frame(Index index) {
    if (index == bytecode::no_index) return index;
    if (frames_[index] != bytecode::no_index) return frames_[index];
    const bytecode::Frame& record = from_.frames[index];
    const bytecode::Frame copied{frame(record.parent), members_[record.member], text(record.method)};
    return frames_[index] = append(to_.frames, {copied}).first;
  }

  void relocate(const bytecode::Function& function, bytecode::Instruction& instruction) {
    using bytecode::Opcode;
    if (instruction.debug != bytecode::no_index) {
      const Index parts = instruction.opcode == Opcode::call ? from_.calls[instruction.a].origin_count : 0;
      instruction.debug =
          copy_each(from_.origins, {instruction.debug, 1 + parts}, to_.origins, [&](bytecode::Origin& origin) {
            origin = {frame(origin.frame), text(origin.operation), text(origin.file), origin.line};
          }).first;
    }
    if (instruction.opcode == Opcode::load || instruction.opcode == Opcode::store) {
      instruction.b = members_[instruction.b];
    } else if (instruction.opcode == Opcode::call) {
      instruction.b = bytecode::append(to_.indices, registers_of_call(from_, instruction)).first;
      const bytecode::MethodCall& call = from_.calls[instruction.a];
      const bytecode::MethodCall copied{members_[call.member], text(call.name),
                                        bytecode::append(to_.attributes, entries(from_.attributes, call.attributes)),
                                        call.result_count, call.origin_count};
      instruction.a = append(to_.calls, {copied}).first;
    } else if (is_call(instruction.opcode)) {
      const int more = std::popcount(instruction.dynamic) + result_counts_[function.operators.first + instruction.a];
      const Range registers{instruction.b, instruction.operand_count + static_cast<Index>(more)};
      instruction.b = bytecode::append(to_.indices, entries(from_.indices, registers)).first;
      const Range attributes{instruction.c, instruction.attribute_count};
      instruction.c = bytecode::append(to_.attributes, entries(from_.attributes, attributes)).first;
    }
  }

  const bytecode::Image& from_;
  bytecode::Tables& to_;
  Span<const Index> members_;
  Span<const Index> blobs_;
  Span<const int> result_counts_;
  Pool<Index, Index> frames_{static_cast<int>(from_.frames.size()), bytecode::no_index};
};

}  // namespace wick::detail
