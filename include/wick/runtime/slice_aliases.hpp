// Slices that need no copy. A file says that a slice has memory of its own; the linker makes it an alias of its
// operand's where no instruction could tell the difference. That is proved here from the code alone, in linear time.
#pragma once

#include <wick/plan/memory_plan.hpp>
#include <wick/runtime/linked.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

/// An alias shows the bytes that the slice's kernel would have read. So it can stand for the copy if it is never
/// updated itself, and nothing writes the memory under it from the slice up to and including its last use.
///
/// The verifier has shown that jumps nest and that a register is defined on every path to a use. Control can therefore
/// leave that stretch of code only to make the slice again before it is next read.
class SliceAliases : FunctionView {
 public:
  /// `slot_writes` has room for each member.
  SliceAliases(const FunctionView& function, FunctionAnalysis& result, Array<Index>& slot_writes)
      : FunctionView{function}, homes_{result.homes}, result_{result}, slot_writes_{slot_writes} {}

  /// Moves each alias, and its views, to the home that it is really in. False if there is no memory.
  [[nodiscard]] bool find(Memory& memory) {
    const Index length = function_.code.count;
    if (!owners_.reserve(memory, homes_.size()) || !loops_.start(memory, length)) return false;
    while (owners_.size() < homes_.size()) owners_.push();
    for (Index position = 0; position < length; ++position) {
      loops_.arrive(position, result_.loop_ends[position]);
      note_uses(code()[position]);
    }
    // Backwards, so that the next write of each memory is known, and an alias's life includes that of those into it.
    for (Index position = length; position-- > 0;) note_writes(code()[position], position);
    // Forwards, so that the operand of a slice has moved before the slice does.
    for (const Instruction& instruction : code())
      for (const Index reg : registers_of(instruction).writes) move_home(reg);
    return true;
  }

 private:
  /// What is known of a register that the verifier gave memory of its own.
  struct Owner {
    Index first = no_index;  ///< Its memory is needed in these two instructions and all between.
    Index last = 0;
    Index next_write = no_index;
    Index whole = no_index;  ///< If it is an alias: the operand of the slice.
    Offset offset = 0;
  };

  void move_home(Index reg) {
    if (homes_[reg].kind != Home::Kind::temporary) return;
    const Owner& owner = owners_[homes_[reg].index];
    if (owner.whole == no_index) return;
    homes_[reg] = homes_[owner.whole];
    result_.offsets[reg] = result_.offsets[owner.whole] + owner.offset;
  }

  void use(Index reg) {
    if (homes_[reg].kind != Home::Kind::temporary) return;
    Owner& owner = owners_[homes_[reg].index];
    owner.first = std::min(owner.first, loops_.position());
    owner.last = std::max(owner.last, loops_.end_of_use(owner.first));
  }

  void note_uses(const Instruction& instruction) {
    const auto [reads, writes] = registers_of(instruction);
    for (const Index reg : reads) use(reg);
    for (const Index reg : writes) use(reg);
    if (instruction.opcode == Opcode::load) slot_writes_[instruction.b] = no_index;
    if (instruction.opcode == Opcode::finish)
      for (const bytecode::Port& port : outputs()) use(port.reg);
  }

  /// The memory must not be a blob, which nothing writes.
  Index& next_write(Home home) {
    return home.kind == Home::Kind::live_slot ? slot_writes_[home.index] : owners_[home.index].next_write;
  }

  void note_writes(const Instruction& instruction, Index position) {
    if (instruction.opcode == Opcode::store) slot_writes_[instruction.b] = position;
    if (instruction.opcode == Opcode::copy) owners_[instruction.a].next_write = position;
    if (instruction.opcode == Opcode::call) next_call_ = position;
    if (instruction.opcode == Opcode::update) next_write(homes_[image_.indices[instruction.b]]) = position;
    if (instruction.opcode == Opcode::apply && operator_of(instruction).is_slice) consider(call_of(instruction));
  }

  Offset capacity(Home home) const {
    if (home.kind == Home::Kind::blob) return image_.blobs[home.index].size();
    return capacity_of(home.kind == Home::Kind::live_slot ? image_.types[image_.members[home.index].type]
                                                          : type_of(home.index));
  }

  void consider(const OperatorCall& slice) {
    const Type& whole = type_of(slice.operands[0]);
    const i64 start = start_of_run(whole, slice.words(), slice.dynamic);
    const Home under = homes_[slice.operands[0]];
    Owner& alias = owners_[slice.results[0]];
    if (start < 0 || alias.next_write != no_index) return;
    // The bounds of a dynamic view may be wider than its memory.
    const Offset offset = static_cast<Offset>(start) * size_of(whole.dtype);
    if (offset > capacity(under)) return;
    if (under.kind != Home::Kind::blob && next_write(under) <= alias.last) return;
    // A function that is called may write any slot.
    if (under.kind == Home::Kind::live_slot && next_call_ <= alias.last) return;
    if (under.kind == Home::Kind::temporary) {
      // A small part must not keep a large tensor alive for long.
      constexpr Index grace = 8;
      Owner& owner = owners_[under.index];
      const bool is_small = 4 * capacity(homes_[slice.results[0]]) < capacity(under);
      if (is_small && alias.last > owner.last && alias.last - owner.last > grace) return;
      owner.last = std::max(owner.last, alias.last);
    }
    alias.whole = slice.operands[0];
    alias.offset = offset;
  }

  Array<Home>& homes_;
  FunctionAnalysis& result_;
  Array<Index>& slot_writes_;  ///< For each member that the function loads: its next write.
  OpenLoops loops_;
  Array<Owner> owners_;  ///< For each register.
  Index next_call_ = no_index;
};

inline bool alias_slices(const Linked& linked, Span<FunctionAnalysis> functions, Memory& memory) {
  Array<Index> slot_writes;
  if (!slot_writes.assign(memory, linked.image.members.size())) return false;
  for (std::size_t index = 0; index < functions.size(); ++index)
    if (!SliceAliases{linked.view_of(linked.image.functions[index]), functions[index], slot_writes}.find(memory))
      return false;
  return true;
}

}  // namespace wick::detail::runtime
WICK_END_COMPACT
