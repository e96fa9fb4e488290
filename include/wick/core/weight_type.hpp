// How a program keeps its weights, and what it multiplies them by.
#pragma once

#include <wick/core/dtype.hpp>

// The code of each format is in the file of its name in kernels/quantized.

// The formats that keep a weight row by row: X(name, stored dtype, bits for each weight). Files tell such a format by
// its stored dtype, so each needs its own; several weights may share an element.
#define WICK_ROW_FORMATS(X) \
  X(f16, f16, 16)           \
  X(bf16, bf16, 16)

// The formats that quantise a weight by blocks: X(name, bits for each weight). Files tell them by their bits.
#define WICK_BLOCK_FORMATS(X) X(i8, 8) X(i4, 4)

// Files also have rows of bytes, with a scale for each row and one for each feature.
#define WICK_STORED_ROW_FORMATS(X) WICK_ROW_FORMATS(X) X(scaled_i8, u8, 8)

namespace wick {

#define WICK_ENUMERATOR(name, ...) name,
enum class WeightType : std::uint8_t { f32, WICK_ROW_FORMATS(WICK_ENUMERATOR) WICK_BLOCK_FORMATS(WICK_ENUMERATOR) };

/// With `i8`, layers round their inputs to eight bits and multiply integers.
enum class ActivationType : std::uint8_t { f32, i8 };

namespace detail {

enum class RowFormat : std::uint8_t { WICK_STORED_ROW_FORMATS(WICK_ENUMERATOR) };
#undef WICK_ENUMERATOR

constexpr const char* name_of(WeightType type) {
#define WICK_NAME(name, ...) #name,
  constexpr const char* names[] = {"f32", WICK_ROW_FORMATS(WICK_NAME) WICK_BLOCK_FORMATS(WICK_NAME)};
#undef WICK_NAME
  return names[static_cast<int>(type)];
}

struct WeightFormat {
  DType stored;
  i64 bits;
  bool has_scales;

  constexpr i64 weights_per_element() const { return 8 * static_cast<i64>(size_of(stored)) / bits; }
};

#define WICK_WEIGHT_ROW(name, stored, bits) {DType::stored, bits, RowFormat::name == RowFormat::scaled_i8},
WICK_HIDDEN inline constexpr WeightFormat weight_formats[] = {WICK_STORED_ROW_FORMATS(WICK_WEIGHT_ROW)};
#undef WICK_WEIGHT_ROW
inline constexpr int weight_format_count = sizeof weight_formats / sizeof(WeightFormat);

constexpr const WeightFormat& format_of(RowFormat format) { return weight_formats[static_cast<int>(format)]; }
/// `type` is kept row by row.
constexpr const WeightFormat& format_of(WeightType type) { return weight_formats[static_cast<int>(type) - 1]; }

/// The row of the format that is stored as `dtype`, or -1.
constexpr int find_weight_format(DType dtype) {
  for (int row = 0; row < weight_format_count; ++row)
    if (weight_formats[row].stored == dtype) return row;
  return -1;
}

/// `dtype` is that of a format.
constexpr const WeightFormat& format_stored_as(DType dtype) {
  int row = 0;
  while (row + 1 < weight_format_count && weight_formats[row].stored != dtype) ++row;
  return weight_formats[row];
}

/// A block is so many features of one row, and a panel so many rows.
inline constexpr i64 block_features = 64;
inline constexpr i64 panel_rows = 16;

#define WICK_BITS(name, bits) bits,
WICK_HIDDEN inline constexpr i64 block_formats[] = {WICK_BLOCK_FORMATS(WICK_BITS)};
#undef WICK_BITS
inline constexpr int block_format_count = sizeof block_formats / sizeof(i64);

constexpr bool has_blocks(WeightType type) { return static_cast<int>(type) >= weight_format_count; }
/// `type` has blocks.
constexpr i64 bits_in(WeightType type) { return block_formats[static_cast<int>(type) - weight_format_count]; }

/// Of one block of each row of a panel.
constexpr i64 block_bytes(i64 bits) { return panel_rows * block_features / 8 * bits; }

/// The row of `block_formats` that has such blocks, or -1.
constexpr int find_block_format(i64 bytes) {
  for (int row = 0; row < block_format_count; ++row)
    if (block_bytes(block_formats[row]) == bytes) return row;
  return -1;
}

#define WICK_CHECK_ROWS(name, stored, ...)                                              \
  static_assert(find_weight_format(DType::stored) == static_cast<int>(RowFormat::name), \
                "another weight format is stored as this dtype");
#define WICK_CHECK_BLOCKS(name, bits)                                                                \
  static_assert(find_block_format(block_bytes(bits)) + weight_format_count == int(WeightType::name), \
                "another weight format has so many bits");
WICK_STORED_ROW_FORMATS(WICK_CHECK_ROWS)
WICK_BLOCK_FORMATS(WICK_CHECK_BLOCKS)
#undef WICK_CHECK_BLOCKS
#undef WICK_CHECK_ROWS

}  // namespace detail
}  // namespace wick
