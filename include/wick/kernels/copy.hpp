// Moving elements by their size alone: copies, fills and transposes.
#pragma once

#include <cstring>

#include <wick/kernels/element.hpp>

namespace wick::detail::kernels {

/// Unlike `memcpy`, it takes the null pointer of an empty tensor.
inline void copy_bytes(const void* from, void* to, i64 count) {
  if (count > 0) std::memcpy(to, from, static_cast<std::size_t>(count));
}

inline void zero_bytes(void* to, i64 count) {
  if (count > 0) std::memset(to, 0, static_cast<std::size_t>(count));
}

/// The routine of a sum of no terms.
inline bool run_zeros(const Task& task) {
  zero_bytes(task.output<char>(), static_cast<i64>(task.output_type().bytes()));
  return true;
}

template <class Word>
[[gnu::noinline]] void fill_words(const void* value, void* to, i64 count) {
  const Word word = read<Word>(value, 0);
  constexpr i64 block = 32 / sizeof(Word);
  i64 at = 0;
  // A loop of fixed length is the only kind that g++ vectorises at -O2.
  for (; at + block <= count; at += block)
    for (i64 i = 0; i < block; ++i) write(to, at + i, word);
  for (; at < count; ++at) write(to, at, word);
}

/// Writes `count` copies of the element of `size` bytes at `value`.
inline void fill(const void* value, i64 size, void* to, i64 count) {
  with_word(static_cast<std::size_t>(size), [&]<class Word>(Word) { fill_words<Word>(value, to, count); });
}

/// Copies `count` runs of `bytes` each. Single elements are too short to call `memcpy` for.
inline void copy_runs(Rows<const char> from, Rows<char> to, i64 count, i64 bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  if (size > sizeof(std::uint64_t) || !std::has_single_bit(size)) {
    for (i64 row = 0; row < count; ++row) std::memcpy(to[row], from[row], size);
    return;
  }
  with_word(size, [&]<class Word>(Word) {
    for (i64 row = 0; row < count; ++row) std::memcpy(to[row], from[row], sizeof(Word));
  });
}

/// Whether a loop over these rows would cost more than their elements.
constexpr bool are_short_rows(i64 rows, i64 columns) { return columns <= 12 && rows >= 16; }

/// `to[row * to_stride + column] = from[row * stride + column * step]`, a column of a band of rows at a time.
template <class Word>
[[gnu::noinline]] void copy_short_rows(const void* from, i64 stride, i64 step, void* to, i64 to_stride, i64 rows,
                                       i64 columns) {
  constexpr i64 band = 256;
  for (i64 top = 0; top < rows; top += band) {
    const i64 bottom = lesser(rows, top + band);
    for (i64 column = 0; column < columns; ++column)
#pragma GCC unroll 4
      for (i64 row = top; row < bottom; ++row)
        write(to, row * to_stride + column, read<Word>(from, row * stride + column * step));
  }
}

/// Transposes four rows of four 32-bit elements in registers. Rows past `last` repeat that one.
template <class T>
WICK_INLINE void transpose_square(Rows<const T> from, Rows<T> to, int last = 3) {
  using Four [[gnu::vector_size(16)]] = std::uint32_t;
  Four rows[4];
#pragma GCC unroll 4
  for (int row = 0; row < 4; ++row) std::memcpy(&rows[row], from[lesser(row, last)], sizeof(Four));
  const Four upper_left = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Four upper_right = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Four lower_left = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Four lower_right = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = __builtin_shufflevector(upper_left, lower_left, 0, 1, 4, 5);
  rows[1] = __builtin_shufflevector(upper_left, lower_left, 2, 3, 6, 7);
  rows[2] = __builtin_shufflevector(upper_right, lower_right, 0, 1, 4, 5);
  rows[3] = __builtin_shufflevector(upper_right, lower_right, 2, 3, 6, 7);
#pragma GCC unroll 4
  for (int row = 0; row < 4; ++row) std::memcpy(to[row], &rows[row], sizeof(Four));
}

template <class T>
void transpose_in_bands(Rows<const T> from, Rows<T> to, i64 rows, i64 columns) {
  // A band of this many rows fills whole cache lines of the result before it moves on.
  constexpr i64 band = 16;
  if constexpr (sizeof(T) == 4 && !WICK_MICROCONTROLLER) {
    // The three colours of an image. Each store spills into the next pixel, which is written after it.
    for (; rows == 3 && to.stride == 3 && columns > 4; columns -= 4, from.data += 4, to.data += 12)
      transpose_square<T>(from, to, 2);
  }
  for (i64 top = 0; top < rows; top += band) {
    const i64 bottom = lesser(rows, top + band);
    for (i64 left = 0; left < columns; left += 4) {
      const i64 right = lesser(columns, left + 4);
      i64 row = top;
      if constexpr (sizeof(T) == 4 && !WICK_MICROCONTROLLER)
        for (; right - left == 4 && row + 4 <= bottom; row += 4)
          transpose_square<T>({from[row] + left, from.stride}, {to[left] + row, to.stride});
      for (; row < bottom; ++row)
        for (i64 column = left; column < right; ++column) write(to[column], row, read<T>(from[row], column));
    }
  }
}

/// `to[column][row] = from[row][column]`
template <class T>
void transpose(Rows<const T> from, Rows<T> to, i64 rows, i64 columns) {
  constexpr i64 side = 16;
  // Rows that are a page apart compete for one set of the cache, so each square is first copied out.
  const auto is_paged = [](i64 stride) { return stride * i64{sizeof(T)} % 2048 == 0; };
  if (WICK_MICROCONTROLLER || !(is_paged(from.stride) || is_paged(to.stride)) || rows < side || columns < side)
    return transpose_in_bands(from, to, rows, columns);
  for (i64 top = 0; top < rows; top += side) {
    for (i64 left = 0; left < columns; left += side) {
      // The last square overlaps the one before.
      const i64 row = lesser(top, rows - side);
      const i64 column = lesser(left, columns - side);
      T square[side * side];
      for (i64 line = 0; line < side; ++line) {
        std::memcpy(square + line * side, from[row + line] + column, side * sizeof(T));
        // Nor does the CPU fetch ahead across pages.
        __builtin_prefetch(from[lesser(row + side + line, rows - 1)] + column);
        __builtin_prefetch(to[lesser(column + side + line, columns - 1)] + row, 1);
      }
      transpose_in_bands<T>({square, side}, {to[column] + row, to.stride}, side, side);
    }
  }
}

}  // namespace wick::detail::kernels
