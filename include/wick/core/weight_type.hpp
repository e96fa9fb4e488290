// How a program keeps the weights of its linear layers and embeddings.
#pragma once

#include <wick/core/dtype.hpp>

// The formats of fewer than 32 bits: X(name, stored dtype, bits for each weight, whether it has scales). Files tell a
// format by its stored dtype, so each needs its own; several weights may share an element. The code of a format is in
// the file of its name in kernels/quantized.
#define WICK_WEIGHT_FORMATS(X) \
  X(f16, f16, 16, false)       \
  X(bf16, bf16, 16, false)     \
  X(i8, u8, 8, true)

namespace wick {

/// `i8` has a scale for each output channel and one for each input channel. Arithmetic is in `f32` for them all.
#define WICK_ENUMERATOR(name, ...) name,
enum class WeightType : std::uint8_t { f32, WICK_WEIGHT_FORMATS(WICK_ENUMERATOR) };
#undef WICK_ENUMERATOR

namespace detail {

struct WeightFormat {
  const char* name;
  DType stored;
  i64 bits;
  bool has_scales;

  constexpr i64 weights_per_element() const { return 8 * static_cast<i64>(size_of(stored)) / bits; }
};

#define WICK_WEIGHT_ROW(name, stored, ...) {#name, DType::stored, __VA_ARGS__},
WICK_HIDDEN inline constexpr WeightFormat weight_formats[] = {WICK_WEIGHT_FORMATS(WICK_WEIGHT_ROW)};
#undef WICK_WEIGHT_ROW
inline constexpr int weight_format_count = sizeof weight_formats / sizeof(WeightFormat);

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

#define WICK_CHECK(name, stored, ...)                                                        \
  static_assert(find_weight_format(DType::stored) + 1 == static_cast<int>(WeightType::name), \
                "another weight format is stored as this dtype");
WICK_WEIGHT_FORMATS(WICK_CHECK)
#undef WICK_CHECK

}  // namespace detail
}  // namespace wick
