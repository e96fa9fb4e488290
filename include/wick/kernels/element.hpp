// Reading, writing and converting single elements of every type, with no undefined behaviour for any bits.
#pragma once

#include <cstring>

#include <wick/kernels/prepare.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

/// IEEE binary16.
struct Half {
  std::uint16_t bits;
};

/// The upper half of a float.
struct BrainFloat {
  std::uint16_t bits;
};

/// Element `index` of an array. A bool may be any byte, since tensors come from files and callers.
template <class T>
WICK_INLINE T read(const void* data, i64 index) {
  if constexpr (std::is_same_v<T, bool>) {
    return static_cast<const std::uint8_t*>(data)[index] != 0;
  } else {
    T value;
    std::memcpy(&value, static_cast<const T*>(data) + index, sizeof value);
    return value;
  }
}

template <class T>
WICK_INLINE void write(void* data, i64 index, T value) {
  std::memcpy(static_cast<T*>(data) + index, &value, sizeof value);
}

/// By its bits, which -ffast-math leaves alone. Unlike `math::is_nan` it has no barrier, so loops over it vectorise.
template <class T>
constexpr bool is_nan(T x) {
  if constexpr (std::is_same_v<T, float>) return std::bit_cast<std::uint32_t>(x) << 1 > 0xffU << 24;
  else if constexpr (std::is_same_v<T, double>) return std::bit_cast<std::uint64_t>(x) << 1 > 0x7ffULL << 53;
  else return false;
}

inline bool are_finite(const float* x, i64 count) {
  // Only an exponent of all ones carries into the sign.
  std::uint32_t carries = 0;
  for (i64 at = 0; at < count; ++at) carries |= (read<std::uint32_t>(x, at) & 0x7f800000) + 0x800000;
  return carries >> 31 == 0;
}

/// `x` in a type whose arithmetic wraps instead of overflowing.
template <class T>
WICK_INLINE constexpr auto wrapping(T x) {
  if constexpr (std::is_floating_point_v<T>) return x;
  else if constexpr (sizeof(T) == 8) return static_cast<std::uint64_t>(x);
  else return static_cast<std::uint32_t>(x);
}

/// `bits >> shift`, rounded to the nearest and on a tie to the even.
constexpr std::uint32_t shift_rounding(std::uint32_t bits, std::uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

constexpr float widen(BrainFloat x) { return std::bit_cast<float>(std::uint32_t{x.bits} << 16); }

constexpr float widen(Half x) {
  const std::uint32_t size = x.bits & 0x7fffU;
  std::uint32_t bits = (size << 13) + ((127U - 15) << 23);
  if (size >= 0x7c00) bits |= 0xffU << 23;
  if (size < 0x400) bits = std::bit_cast<std::uint32_t>(static_cast<float>(size) * 0x1p-24F);
  return std::bit_cast<float>(bits | (x.bits & 0x8000U) << 16);
}

constexpr BrainFloat to_brain_float(float x) {
  return {static_cast<std::uint16_t>(is_nan(x) ? 0x7fc0 : shift_rounding(std::bit_cast<std::uint32_t>(x), 16))};
}

constexpr Half to_half(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const std::uint32_t size = bits & 0x7fffffff;
  const std::uint32_t exponent = size >> 23;
  std::uint32_t result = 0;
  if (exponent > 127 + 15) result = is_nan(x) ? 0x7e00 : 0x7c00;
  else if (exponent > 127 - 15) result = shift_rounding(size - ((127U - 15) << 23), 13);
  else if (exponent >= 127 - 25) result = shift_rounding((size & 0x7fffff) | 0x800000, 126 - exponent);
  return {static_cast<std::uint16_t>(result | (bits >> 16 & 0x8000))};
}

/// The first 31 bits after the sign, which are ordered as the sizes of reals are, with NaN last.
template <class T>
constexpr int upper_size_bits(T x) {
  if constexpr (std::is_same_v<T, float>) return std::bit_cast<int>(x) & 0x7fffffff;
  else return static_cast<int>(std::bit_cast<std::uint64_t>(x) >> 32) & 0x7fffffff;
}

/// Converts as PyTorch does on x86: the 16-bit types go through f32, a float goes to u8 through i64, and NaN or a
/// float out of range becomes the lowest integer.
template <class To, class From>
constexpr To convert(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_class_v<From>) {
    return convert<To>(widen(x));
  } else if constexpr (std::is_same_v<To, Half>) {
    return to_half(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, BrainFloat>) {
    return to_brain_float(static_cast<float>(x));
  } else if constexpr (std::is_floating_point_v<From> && std::is_same_v<To, std::uint8_t>) {
    return static_cast<To>(convert<i64>(x));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && std::is_signed_v<To>) {
    constexpr To lowest = std::numeric_limits<To>::min();
    constexpr auto limit = -static_cast<From>(lowest);
    // By the upper bits, which -ffast-math leaves alone and every instruction set can compare in vectors.
    return static_cast<To>(upper_size_bits(x) < upper_size_bits(limit) ? x : -limit);
  } else if constexpr (std::is_same_v<To, bool> && sizeof(From) == 8) {
    const auto bits = std::bit_cast<std::uint64_t>(x) << (std::is_floating_point_v<From> ? 1 : 0);
    return (static_cast<std::uint32_t>(bits) | static_cast<std::uint32_t>(bits >> 32)) != 0;
  } else {
    return static_cast<To>(x);
  }
}

/// `with_element`, for the storage-only types as well.
template <class Function>
constexpr auto with_stored_element(DType dtype, Function function) {
  if (dtype == DType::f16) return function(Half{});
  if (dtype == DType::bf16) return function(BrainFloat{});
  return with_element(dtype, function);
}

/// `function(T{})` for the C++ type of a `dtype` that is not bool.
template <class Function>
Run with_number(DType dtype, Function function) {
  return with_element(dtype, [function]<class T>(T zero) -> Run {
    if constexpr (std::is_same_v<T, bool>) return nullptr;
    else return function(zero);
  });
}

/// Calls `function` with an unsigned integer of `size` bytes, for code that moves elements without looking at them.
template <class Function>
constexpr auto with_word(std::size_t size, Function function) {
  switch (size) {
    case 1: return function(std::uint8_t{});
    case 2: return function(std::uint16_t{});
    case 4: return function(std::uint32_t{});
    default: return function(std::uint64_t{});
  }
}

/// That integer for a type of 1, 4 or 8 bytes.
template <class T>
using WordOf =
    std::conditional_t<sizeof(T) == 1, std::uint8_t, std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

/// An element of any type, in the first bytes.
struct AnyElement {
  unsigned char bytes[8]{};
};

/// The value of an attribute of kind `element`, in the type of the task's result.
inline AnyElement element_attribute(const Task& task, int attribute) {
  AnyElement result;
  with_element(task.output_type().dtype, [&]<class T>(T) {
    T value{};
    if constexpr (std::is_floating_point_v<T>) value = static_cast<T>(task.real(attribute));
    else value = static_cast<T>(task.attributes[attribute]);
    std::memcpy(result.bytes, &value, sizeof value);
  });
  return result;
}

}  // namespace wick::detail::kernels
