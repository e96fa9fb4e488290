// Visiting the elements of strided operands with as few loops as their layout allows.
#pragma once

#include <wick/kernels/simd/routines.hpp>

namespace wick::detail::kernels {

/// One loop of a walk, and how many elements each operand moves in a turn.
template <int Operands>
struct Loop {
  i64 size = 1;
  i64 strides[Operands]{};
};

/// Nested loops, outermost first, none of them empty.
template <int Operands>
struct Walk {
  int rank = 0;
  Loop<Operands> loops[max_rank]{};

  /// Adds an innermost loop, and merges it with the one around it where every operand runs straight on.
  constexpr void push(Loop<Operands> loop) {
    if (loop.size == 1) return;
    bool merges = rank > 0;
    for (int operand = 0; merges && operand < Operands; ++operand)
      merges = loops[rank - 1].strides[operand] == loop.strides[operand] * loop.size;
    if (merges) loop.size *= loops[--rank].size;
    loops[rank++] = loop;
  }

  constexpr i64 places() const {
    i64 count = 1;
    for (int level = 0; level < rank; ++level) count *= loops[level].size;
    return count;
  }

  /// Takes one loop out, for the caller to run itself.
  constexpr Loop<Operands> take(int position) {
    const Loop<Operands> taken = loops[position];
    for (--rank; position < rank; ++position) loops[position] = loops[position + 1];
    return taken;
  }

  /// Takes the innermost loop, or makes up one of a single turn.
  constexpr Loop<Operands> take_innermost() {
    if (rank > 0) return take(rank - 1);
    Loop<Operands> single;
    for (i64& stride : single.strides) stride = 1;
    return single;
  }
};

/// A place in a walk. It starts at the first, so it suits `do ... while (cursor.advance())`.
template <int Operands>
class Cursor {
 public:
  explicit Cursor(const Walk<Operands>& walk) : walk_{&walk} {}

  /// At place number `place`.
  Cursor(const Walk<Operands>& walk, i64 place) : walk_{&walk} {
    for (int level = walk.rank - 1; place > 0; place /= walk.loops[level--].size) {
      turns_[level] = place % walk.loops[level].size;
      for (int operand = 0; operand < Operands; ++operand)
        offsets_[operand] += turns_[level] * walk.loops[level].strides[operand];
    }
  }

  /// The offset of an operand, in elements.
  i64 operator[](int operand) const { return offsets_[operand]; }

  /// Moves on. After the last place it returns false, and is back at the first.
  bool advance() {
    for (int level = walk_->rank - 1; level >= 0; --level) {
      const Loop<Operands>& loop = walk_->loops[level];
      const i64 move = turns_[level] + 1 < loop.size ? 1 : -turns_[level];
      turns_[level] += move;
      for (int operand = 0; operand < Operands; ++operand) offsets_[operand] += move * loop.strides[operand];
      if (move == 1) return true;
    }
    return false;
  }

 private:
  const Walk<Operands>* walk_;
  i64 turns_[max_rank]{};
  i64 offsets_[Operands]{};
};

constexpr i64 stride_of(const Shape& shape, int dim) { return shape.numel(dim + 1, shape.rank); }

/// Walks the result in order, but for its last `skip` dimensions, with the first inputs broadcast to it.
template <int Operands>
Walk<Operands> broadcast_walk(const Task& task, int skip = 0) {
  const Shape& result = task.output_shape();
  Walk<Operands> walk;
  for (int dim = 0; dim < result.rank - skip; ++dim) {
    Loop<Operands> loop{result[dim]};
    for (int operand = 0; operand < Operands; ++operand) {
      const Shape& shape = task.shape(operand);
      const int own = dim - (result.rank - shape.rank);
      if (own >= 0 && shape[own] != 1) loop.strides[operand] = stride_of(shape, own);
    }
    walk.push(loop);
  }
  return walk;
}

/// A shape seen as [outer, size, inner] around one dimension.
struct Axis {
  i64 outer = 0;
  i64 size = 0;
  i64 inner = 0;
};

inline Axis axis_of(const Shape& shape, i64 dim) {
  const int at = static_cast<int>(dim);
  return {shape.numel(0, at), shape[at], stride_of(shape, at)};
}

/// `y[i] = element(i)`, where an element may read its own place in `y` and no other. A loop of a fixed length, which
/// the compiler knows to be independent, gets vectors at -O2, with no routine for each instruction set.
template <i64 Size, class T, class Element>
WICK_INLINE void fill_block(T* y, Element element) {
#ifdef __clang__
  T block[Size];
  for (i64 lane = 0; lane < Size; ++lane) block[lane] = element(lane);
  __builtin_memcpy(y, block, sizeof block);
#else
#pragma GCC ivdep
#pragma GCC unroll 4
  for (i64 lane = 0; lane < Size; ++lane) y[lane] = element(lane);
#endif
}

template <class T, class Element>
WICK_INLINE void fill_in_blocks(T* y, i64 count, Element element) {
  constexpr i64 size = sizeof(T) == 1 ? 64 : 16;
  i64 at = 0;
  for (; !WICK_MICROCONTROLLER && at + size <= count; at += size)
    fill_block<size>(y + at, [&element, at](i64 lane) { return element(at + lane); });
  for (; at < count; ++at) y[at] = element(at);
}

inline i64 element_size(const Type& type) { return static_cast<i64>(size_of(type.dtype)); }

}  // namespace wick::detail::kernels
