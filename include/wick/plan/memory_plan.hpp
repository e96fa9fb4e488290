// The memory plan of one function: buffers that are never alive together share their bytes.
#pragma once

#include <algorithm>
#include <bit>

#include <wick/plan/offset.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::runtime {

/// Hands out ranges of an arena that grows as needed. Free ranges are merged with their neighbours and kept in bins by
/// size, so that each call finds a close fit in constant time.
template <template <class> class Table>
class RangeAllocator {
 public:
  /// Makes room for `count` calls of `take`, or returns false.
  [[nodiscard]] constexpr bool start(auto& memory, std::size_t count) {
    std::fill(std::begin(bins_), std::end(bins_), no_index);
    last_ = no_index;
    return spans_.reserve(memory, count);
  }

  /// `size` is a multiple of the alignment, and not 0. The result is for `offset_of` and `give_back`.
  constexpr Index take(Offset size) {
    Index found = find(size);
    if (found == no_index && (last_ == no_index || !spans_[last_].is_free)) return insert_after(last_, total(), size);
    if (found == no_index) found = last_;
    unlist(found);
    const Span whole = spans_[found];
    spans_[found].size = size;
    if (whole.size > size) list(insert_after(found, whole.offset + size, whole.size - size));
    return found;
  }

  constexpr void give_back(Index span) {
    const Index after = spans_[span].after;
    const Index before = spans_[span].before;
    if (after != no_index && spans_[after].is_free) {
      unlist(after);
      absorb_next(span);
    }
    if (before != no_index && spans_[before].is_free) {
      unlist(before);
      absorb_next(span = before);
    }
    list(span);
  }

  constexpr Offset offset_of(Index span) const { return spans_[span].offset; }
  constexpr Offset total() const { return last_ == no_index ? 0 : spans_[last_].offset + spans_[last_].size; }

 private:
  static constexpr int bin_count = 160;
  static constexpr int max_probes = 8;

  struct Span {
    Offset offset = 0;
    Offset size = 0;
    Index before = no_index;  ///< Neighbours in the arena.
    Index after = no_index;
    Index previous = no_index;  ///< Neighbours in the bin, while it is free.
    Index next = no_index;
    bool is_free = false;
  };

  /// Four bins for each power of two.
  static constexpr int bin_of(Offset size) {
    const Offset units = size / alignment;
    const int shift = std::max(static_cast<int>(std::bit_width(units)), 3) - 3;
    return std::min(4 * shift + static_cast<int>(units >> shift), bin_count - 1);
  }

  constexpr Index find(Offset size) const {
    for (int bin = bin_of(size); bin < bin_count; ++bin) {
      Index span = bins_[bin];
      for (int probe = 0; span != no_index && probe < max_probes; ++probe, span = spans_[span].next)
        if (spans_[span].size >= size) return span;
    }
    return no_index;
  }

  /// The link that leads back to `span` from the span after it.
  constexpr Index& link_back_to(const Span& span) { return span.after == no_index ? last_ : spans_[span.after].before; }

  constexpr Index insert_after(Index before, Offset offset, Offset size) {
    const auto span = static_cast<Index>(spans_.size());
    const Index after = before == no_index ? no_index : std::exchange(spans_[before].after, span);
    return link_back_to(spans_.push({offset, size, before, after})) = span;
  }

  constexpr void absorb_next(Index span) {
    const Span& next = spans_[spans_[span].after];
    spans_[span].size += next.size;
    spans_[span].after = next.after;
    link_back_to(next) = span;
  }

  constexpr void list(Index index) {
    Span& span = spans_[index];
    span.is_free = true;
    span.previous = no_index;
    span.next = std::exchange(bins_[bin_of(span.size)], index);
    if (span.next != no_index) spans_[span.next].previous = index;
  }

  constexpr void unlist(Index index) {
    Span& span = spans_[index];
    span.is_free = false;
    (span.previous == no_index ? bins_[bin_of(span.size)] : spans_[span.previous].next) = span.next;
    if (span.next != no_index) spans_[span.next].previous = span.previous;
  }

  Table<Span> spans_;
  Index bins_[bin_count]{};
  Index last_ = no_index;
};

/// The loops around an instruction, while a function is walked from its first instruction to its last.
template <template <class> class Table>
class BasicOpenLoops {
 public:
  /// Prepares for `length` instructions, or returns false.
  [[nodiscard]] constexpr bool start(auto& memory, std::size_t length) { return loops_.reserve(memory, length); }

  /// Moves on to an instruction. `loop_end` is the last instruction of a loop that starts there, or 0.
  constexpr void arrive(Index position, Index loop_end) {
    position_ = position;
    while (!loops_.empty() && loops_.back().end < position) loops_.pop();
    if (loop_end != 0) loops_.push({position, loop_end});
  }

  constexpr Index position() const { return position_; }

  /// A use here of what instruction `first` made lasts through every loop around it that started after that.
  constexpr Index end_of_use(Index first) const {
    const Loop* outermost =
        std::partition_point(loops_.begin(), loops_.end(), [&](const Loop& loop) { return loop.head <= first; });
    return outermost == loops_.end() ? position_ : outermost->end;
  }

 private:
  struct Loop {
    Index head = 0;
    Index end = 0;
  };

  Table<Loop> loops_;  ///< Outermost first.
  Index position_ = 0;
};

/// Collects lifetimes while the linker walks a function from its first instruction to its last, then places them.
template <template <class> class Table>
class BasicMemoryPlan {
 public:
  /// Prepares for `length` instructions and at most `count` buffers, or returns false.
  [[nodiscard]] constexpr bool start(auto& memory, std::size_t length, std::size_t count) {
    return buffers_.reserve(memory, count) && loops_.start(memory, length) && dying_.assign(memory, length) &&
           allocator_.start(memory, count);
  }

  /// Moves on to an instruction. `loop_end` is the last instruction of a loop that starts there, or 0.
  constexpr void arrive(Index position, Index loop_end) {
    dying_[position] = no_index;
    loops_.arrive(position, loop_end);
  }

  /// A buffer that is first written by this instruction. `place` will write its position to `offset`.
  constexpr Index add(Offset bytes, Offset& offset) {
    const Offset size = (std::min(bytes, max_instance_bytes + 1) + alignment - 1) / alignment * alignment;
    buffers_.push({size, &offset, loops_.position(), loops_.position()});
    return static_cast<Index>(buffers_.size() - 1);
  }

  /// Keeps a buffer through this instruction, and through every loop around it that started after the buffer did.
  constexpr void use(Index index) {
    Buffer& buffer = buffers_[index];
    buffer.last = std::max(buffer.last, loops_.end_of_use(buffer.first));
  }

  /// Places every buffer from `base` on, and returns where they end. It gives up once that is beyond the limit.
  constexpr Offset place(Offset base) {
    Index next_to_end = 0;
    for (Index index = 0; index < buffers_.size() && allocator_.total() <= max_instance_bytes; ++index) {
      Buffer& buffer = buffers_[index];
      if (buffer.size == 0) continue;
      for (; next_to_end < buffer.first; ++next_to_end)
        for (Index dead = dying_[next_to_end]; dead != no_index; dead = buffers_[dead].next_dying)
          allocator_.give_back(buffers_[dead].span);
      buffer.span = allocator_.take(buffer.size);
      buffer.next_dying = std::exchange(dying_[buffer.last], index);
      *buffer.offset = base + allocator_.offset_of(buffer.span);
    }
    return std::min(base + allocator_.total(), max_instance_bytes + alignment);
  }

 private:
  struct Buffer {
    Offset size = 0;
    Offset* offset = nullptr;
    Index first = 0;  ///< It is alive in these two instructions and all between.
    Index last = 0;
    Index span = no_index;
    Index next_dying = no_index;
  };

  Table<Buffer> buffers_;  ///< In order of `first`.
  Table<Index> dying_;     ///< For each instruction, a list of the buffers whose last it is.
  RangeAllocator<Table> allocator_;
  BasicOpenLoops<Table> loops_;
};

// The linker keeps the tables in its `Memory`, and the compiler has its own for an unrolled graph.
template <class T>
using ScratchArray = Array<T>;
using OpenLoops = BasicOpenLoops<ScratchArray>;
using MemoryPlan = BasicMemoryPlan<ScratchArray>;

}  // namespace wick::detail::runtime
WICK_END_COMPACT
