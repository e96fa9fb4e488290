// Questions about element types and operators. Every answer is a constant, so asking adds nothing to a graph.
#pragma once

#include <limits>

#include <wick/core/version.hpp>
#include <wick/tensor/handler.hpp>

namespace wick {
namespace detail {

/// The fields of `torch.finfo`.
struct FloatInfo {
  int bits = 0;
  double eps = 0;  ///< The step from 1 to the next number.
  double max = 0;
  double min = 0;   ///< `-max`
  double tiny = 0;  ///< The smallest positive normal number.
  double smallest_normal = 0;
  double resolution = 0;  ///< The power of ten down to which digits are significant.
};

/// The fields of `torch.iinfo`.
struct IntegerInfo {
  int bits = 0;
  std::int64_t max = 0;
  std::int64_t min = 0;
};

/// The families of NumPy's type hierarchy. `boolean` is in none of them.
enum class DTypeKind : std::uint8_t { number, floating, integer, signed_integer, unsigned_integer };

}  // namespace detail

constexpr bool issubdtype(DType dtype, detail::DTypeKind kind) {
  switch (kind) {
    case detail::DTypeKind::floating: return detail::is_floating(dtype) || detail::is_storage_only(dtype);
    case detail::DTypeKind::integer: return detail::is_integer(dtype);
    case detail::DTypeKind::signed_integer: return dtype == DType::i32 || dtype == DType::i64;
    case detail::DTypeKind::unsigned_integer: return dtype == DType::u8;
    case detail::DTypeKind::number: break;
  }
  return dtype != DType::boolean;
}
constexpr bool issubdtype(DType dtype, DType other) { return dtype == other; }

constexpr detail::FloatInfo finfo(DType dtype = DType::f32, detail::Location where = detail::here()) {
  const auto info = [dtype](double eps, double max, double tiny, double resolution) {
    return detail::FloatInfo{8 * static_cast<int>(detail::size_of(dtype)), eps, max, -max, tiny, tiny, resolution};
  };
  switch (dtype) {
    case DType::f32: return info(0x1p-23, 0x1.fffffep127, 0x1p-126, 1e-6);
    case DType::f64: return info(0x1p-52, 0x1.fffffffffffffp1023, 0x1p-1022, 1e-15);
    case DType::f16: return info(0x1p-10, 0x1.ffcp15, 0x1p-14, 1e-3);
    case DType::bf16: return info(0x1p-7, 0x1.fep127, 0x1p-126, 1e-2);
    default: detail::reject(detail::Symbol{}, {"finfo", where}, "needs a floating type, not ", dtype);
  }
  return {};
}

constexpr detail::IntegerInfo iinfo(DType dtype, detail::Location where = detail::here()) {
  const auto info = []<class T>(T) {
    return detail::IntegerInfo{8 * sizeof(T), std::numeric_limits<T>::max(), std::numeric_limits<T>::min()};
  };
  switch (dtype) {
    case DType::i32: return info(std::int32_t{});
    case DType::i64: return info(std::int64_t{});
    case DType::u8: return info(std::uint8_t{});
    default: detail::reject(detail::Symbol{}, {"iinfo", where}, "needs an integer type, not ", dtype);
  }
  return {};
}

/// True if `name` is a primitive, as graphs and selections spell it. A composite such as `stack` is none.
constexpr bool has_op(std::string_view name) { return detail::find_operator(name).has_value(); }

}  // namespace wick
