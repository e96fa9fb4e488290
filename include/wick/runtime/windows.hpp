// Slices that need no copy. A file says that a slice has memory of its own; the linker leaves it in its operand's, as a
// *window*, where no instruction could tell the difference. That is proved here from the code alone, in linear time.
#pragma once

#include <wick/bytecode/decode.hpp>
#include <wick/plan/memory_plan.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

using bytecode::Home;
using bytecode::Instruction;
using bytecode::Opcode;

/// A window shows the bytes that the slice's kernel would have read. So it can stand for the copy if it is never
/// updated itself, and nothing writes the memory under it from the slice up to and including its last use.
///
/// The verifier has shown that jumps nest and that a register is defined on every path to a use. Control can therefore
/// leave that stretch of code only to make the slice again before it is next read.
class Windows {
 public:
  explicit Windows(const Linked& linked) : linked_{linked}, image_{linked.image} {}

  /// Finds the windows of a function, and forgets those of the last. False if there is no memory.
  [[nodiscard]] bool find(Index index, Memory& memory) {
    function_ = &image_.functions[index];
    analysis_ = &linked_.analysis.functions[index];
    const Span<const Instruction> code = entries(image_.instructions, function_->code);
    if (!owners_.assign(memory, function_->registers.count) || !found_.reserve(memory, code.size()) ||
        !loops_.start(memory, code.size()) ||
        (slot_writes_.empty() && !slot_writes_.assign(memory, image_.members.size())))
      return false;
    for (Index position = 0; position < code.size(); ++position) {
      loops_.arrive(position, analysis_->loop_ends[position]);
      note_uses(code[position]);
    }
    // Backwards, so that the next write of each memory is known, and a window's life includes that of those into it.
    next_call_ = no_index;
    for (auto position = static_cast<Index>(code.size()); position-- > 0;) note_writes(code[position], position);
    for (; !found_.empty(); found_.pop()) {
      Owner& window = owners_[found_.back()];
      if (window.under.kind != Home::Kind::temporary || !is_window(window.under.index)) continue;
      window.offset += owners_[window.under.index].offset;
      window.under = owners_[window.under.index].under;
    }
    return true;
  }

  /// True for the result of a slice that is not copied.
  bool is_window(Index reg) const { return owners_[reg].under.kind != Home::Kind::unwritten; }

  /// Whose memory a register's elements are really in, and how many bytes from its start.
  Home home(Index reg) const { return window_of(reg) ? window_of(reg)->under : analysis_->homes[reg]; }
  Offset offset(Index reg) const { return window_of(reg) ? window_of(reg)->offset : 0; }

 private:
  /// What is known of a register that the verifier gave memory of its own.
  struct Owner {
    Index first = no_index;  ///< Its memory is needed in these two instructions and all between.
    Index last = 0;
    Index next_write = no_index;
    Home under{};  ///< If it is a window.
    Offset offset = 0;
  };

  const Owner* window_of(Index reg) const {
    const Home home = analysis_->homes[reg];
    return home.kind == Home::Kind::temporary && is_window(home.index) ? &owners_[home.index] : nullptr;
  }

  const Operator& operator_of(const Instruction& call) const {
    return *linked_.analysis.operator_of(*function_, call).description;
  }

  void use(Index reg) {
    const Home home = analysis_->homes[reg];
    if (home.kind != Home::Kind::temporary) return;
    Owner& owner = owners_[home.index];
    owner.first = std::min(owner.first, loops_.position());
    owner.last = std::max(owner.last, loops_.end_of_use(owner.first));
  }

  void note_uses(const Instruction& instruction) {
    switch (instruction.opcode) {
      case Opcode::constant:
      case Opcode::jump: break;
      case Opcode::load: slot_writes_[instruction.b] = no_index; break;
      case Opcode::store: use(instruction.a); break;
      case Opcode::copy: use(instruction.a); [[fallthrough]];
      case Opcode::jump_unless: use(instruction.b); break;
      case Opcode::apply:
      case Opcode::update: {
        const bytecode::Call call{image_, *function_, instruction, operator_of(instruction)};
        for (const Index reg : call.registers) use(reg);
        break;
      }
      case Opcode::call:
        for (const Index reg : registers_of_call(image_, instruction)) use(reg);
        break;
      case Opcode::finish:
        for (const bytecode::Port& port : entries(image_.ports, function_->outputs)) use(port.reg);
    }
  }

  /// The memory must not be a blob, which nothing writes.
  Index& next_write(Home home) {
    return home.kind == Home::Kind::live_slot ? slot_writes_[home.index] : owners_[home.index].next_write;
  }

  void note_writes(const Instruction& instruction, Index position) {
    if (instruction.opcode == Opcode::store) slot_writes_[instruction.b] = position;
    if (instruction.opcode == Opcode::copy) owners_[instruction.a].next_write = position;
    if (instruction.opcode == Opcode::call) next_call_ = position;
    if (instruction.opcode == Opcode::update) next_write(analysis_->homes[image_.indices[instruction.b]]) = position;
    if (instruction.opcode == Opcode::apply && operator_of(instruction).is_slice)
      consider({image_, *function_, instruction, operator_of(instruction)});
  }

  Offset capacity(Home home) const {
    if (home.kind == Home::Kind::blob) return image_.blobs[home.index].size();
    return capacity_of(home.kind == Home::Kind::live_slot ? image_.types[image_.members[home.index].type]
                                                          : register_type(image_, *function_, home.index));
  }

  void consider(const bytecode::Call& slice) {
    const Type& whole = register_type(image_, *function_, slice.operands[0]);
    const i64 start = start_of_run(whole, {slice.attributes, std::size_t(slice.attribute_count)}, slice.dynamic);
    const Home under = analysis_->homes[slice.operands[0]];
    Owner& window = owners_[slice.results[0]];
    if (start < 0 || window.next_write != no_index) return;
    // The bounds of a dynamic view may be wider than its memory.
    const Offset offset = static_cast<Offset>(start) * size_of(whole.dtype);
    if (offset > capacity(under)) return;
    if (under.kind != Home::Kind::blob && next_write(under) <= window.last) return;
    // A function that is called may write any slot.
    if (under.kind == Home::Kind::live_slot && next_call_ <= window.last) return;
    if (under.kind == Home::Kind::temporary) {
      // A small part must not keep a large tensor alive for long.
      constexpr Index grace = 8;
      Owner& owner = owners_[under.index];
      const bool is_small = 4 * capacity(analysis_->homes[slice.results[0]]) < capacity(under);
      if (is_small && window.last > owner.last && window.last - owner.last > grace) return;
      owner.last = std::max(owner.last, window.last);
    }
    window.under = under;
    window.offset = offset;
    found_.push(slice.results[0]);
  }

  const Linked& linked_;
  const bytecode::Image& image_;
  const bytecode::Function* function_ = nullptr;
  const bytecode::FunctionAnalysis* analysis_ = nullptr;
  OpenLoops loops_;
  Array<Owner> owners_;       ///< For each register.
  Array<Index> slot_writes_;  ///< For each member that the function loads: its next write.
  Array<Index> found_;        ///< The windows' registers, from the last to the first.
  Index next_call_ = no_index;
};

}  // namespace wick::detail::runtime
WICK_END_COMPACT
