// Checks that a function's jumps nest as `if` and `while` do, and tracks which registers every path has defined.
//
//   if:     jump_unless else;  ...;  [jump end;  else: ...;]  end:
//   while:  head: ...;  jump_unless end;  ...;  jump head;  end:
//
// Nesting makes one pass enough. A loop's head is reached again only with more registers defined than the first time.
#pragma once

#include <wick/bytecode/array.hpp>
#include <wick/bytecode/image.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::bytecode {

class ControlFlow {
 public:
  /// Prepares for a function, or returns false if there is no memory.
  [[nodiscard]] bool start(Memory& memory, const Function& function) {
    const std::size_t length = function.code.count;
    if (!defined_.assign(memory, function.registers.count) ||
        !trail_.reserve(memory, function.registers.count + length) || !blocks_.reserve(memory, length + 1) ||
        !block_at_.assign(memory, length) || !loops_.reserve(memory, length))
      return false;
    blocks_.push({.id = no_index, .end = function.code.count - 1});
    return true;
  }

  bool is_defined(Index reg) const { return defined_[reg]; }
  void define(Index reg) {
    if (!std::exchange(defined_[reg], true)) trail_.push(reg);
  }

  /// Moves on to the instruction at `position`, leaving the blocks that end there.
  void arrive(Index position) {
    while (blocks_.size() > 1 && blocks_.back().end == position) leave();
    block_at_[position] = blocks_.back().id;
    position_ = position;
  }

  /// Each of these is false if the jump does not nest.
  bool jump_unless(Index target) {
    if (target <= position_ || target > blocks_.back().end) return false;
    blocks_.push({position_, target, trail_end(), trail_end(), true});
    return true;
  }

  bool jump(Index target) {
    const Block block = blocks_.back();
    if (!block.is_first_branch || block.end != position_ + 1) return false;
    blocks_.pop();
    forget(block.first);
    if (target > position_) {
      if (target > blocks_.back().end) return false;
      blocks_.push({position_, target, block.first, trail_end()});
      return true;
    }
    trail_.truncate(block.first);
    if (target > block.id || block_at_[target] != blocks_.back().id) return false;
    while (!loops_.empty() && loops_.back().head >= target) loops_.pop();
    if (!loops_.empty() && loops_.back().end >= target) return false;
    loops_.push({target, position_});
    return true;
  }

 private:
  /// Instructions that some paths skip: a branch, or a loop's body.
  struct Block {
    Index id = 0;  ///< The position of the jump that opened it.
    Index end = 0;
    Index first = 0;  ///< In the trail: what the branch before this one defined,
    Index own = 0;    ///< and what this one has.
    bool is_first_branch = false;
  };

  struct Loop {
    Index head = 0;
    Index end = 0;
  };

  Index trail_end() const { return static_cast<Index>(trail_.size()); }
  void forget(std::size_t from) {
    for (; from < trail_.size(); ++from) defined_[trail_[from]] = false;
  }

  /// Keeps what both branches defined. That at least halves their part of the trail, so the work stays linear.
  void leave() {
    const Block block = blocks_.back();
    blocks_.pop();
    std::size_t kept = block.first;
    for (std::size_t entry = block.first; entry < block.own; ++entry)
      if (defined_[trail_[entry]]) trail_[kept++] = trail_[entry];
    forget(block.own);
    trail_.truncate(kept);
    for (std::size_t entry = block.first; entry < kept; ++entry) defined_[trail_[entry]] = true;
  }

  Array<bool> defined_;
  Array<Index> trail_;     ///< Registers in the order in which they became defined.
  Array<Block> blocks_;    ///< The open ones, under which lies the function.
  Array<Index> block_at_;  ///< For each instruction so far.
  Array<Loop> loops_;      ///< The outermost finished ones.
  Index position_ = 0;
};

}  // namespace wick::detail::bytecode
WICK_END_COMPACT
