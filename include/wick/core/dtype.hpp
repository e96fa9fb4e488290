// Element types, and how C++ types map to them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <wick/core/config.hpp>

namespace wick {

/// The type of a tensor's elements. `f16` and `bf16` are for storage: the only operator on them is a cast.
enum class DType : std::uint8_t { f32, f64, i32, i64, u8, boolean, f16, bf16 };

/// A C++ type that tensors can hold.
template <class T>
concept Element = std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, bool> ||
                  std::is_same_v<T, std::uint8_t> ||
                  (std::is_integral_v<T> && std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));

/// The element type that holds a `T`.
template <Element T>
inline constexpr DType dtype_of = std::is_same_v<T, float>    ? DType::f32
                                  : std::is_same_v<T, double> ? DType::f64
                                  : std::is_same_v<T, bool>   ? DType::boolean
                                  : sizeof(T) == 1            ? DType::u8
                                  : sizeof(T) == 4            ? DType::i32
                                                              : DType::i64;

namespace detail {

using i64 = std::int64_t;

inline constexpr int dtype_count = 8;

inline constexpr std::uint8_t dtype_sizes[dtype_count] = {4, 8, 4, 8, 1, 1, 2, 2};
inline constexpr char dtype_spellings[dtype_count][5] = {"f32", "f64", "i32", "i64", "u8", "bool", "f16", "bf16"};

constexpr std::size_t size_of(DType dtype) { return dtype_sizes[static_cast<int>(dtype)]; }
constexpr const char* name_of(DType dtype) { return dtype_spellings[static_cast<int>(dtype)]; }

/// True for the floating types that operators compute in.
constexpr bool is_floating(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }
constexpr bool is_integer(DType dtype) { return dtype == DType::i32 || dtype == DType::i64 || dtype == DType::u8; }
constexpr bool is_storage_only(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

/// Calls `function(T{})` with the C++ type of a dtype that is not storage-only.
template <class Function>
constexpr decltype(auto) with_element(DType dtype, Function&& function) {
  switch (dtype) {
    case DType::f64: return function(double{});
    case DType::i32: return function(std::int32_t{});
    case DType::i64: return function(std::int64_t{});
    case DType::u8: return function(std::uint8_t{});
    case DType::boolean: return function(bool{});
    default: return function(float{});
  }
}

}  // namespace detail
}  // namespace wick
