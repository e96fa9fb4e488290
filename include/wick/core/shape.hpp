// Shapes, and the type of a value: its element type with its shape.
#pragma once

#include <concepts>

#include <wick/core/dtype.hpp>

namespace wick {

/// The most dimensions that a tensor can have.
inline constexpr int max_rank = 8;

/// The sizes of a row-major tensor, outermost first: `Shape{1, 10}`. `Shape{}` is a scalar's.
struct Shape {
  std::int64_t sizes[max_rank]{};
  int rank = 0;

  constexpr Shape() = default;
  template <std::integral... Integers>
    requires(sizeof...(Integers) <= max_rank)
  constexpr Shape(Integers... list) : sizes{static_cast<std::int64_t>(list)...}, rank{sizeof...(Integers)} {}

  constexpr std::int64_t operator[](int dim) const { return sizes[dim]; }
  constexpr std::int64_t& operator[](int dim) { return sizes[dim]; }
  constexpr const std::int64_t* begin() const { return sizes; }
  constexpr const std::int64_t* end() const { return sizes + rank; }

  /// The number of elements.
  constexpr std::int64_t numel() const { return numel(0, rank); }
  /// The product of the sizes of dimensions `first` up to, but not including, `last`.
  constexpr std::int64_t numel(int first, int last) const {
    std::uint64_t count = 1;
    for (int dim = first; dim < last; ++dim) count *= static_cast<std::uint64_t>(sizes[dim]);
    return static_cast<std::int64_t>(count);
  }

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    if (a.rank != b.rank) return false;
    for (int dim = 0; dim < a.rank; ++dim)
      if (a.sizes[dim] != b.sizes[dim]) return false;
    return true;
  }
};

namespace detail {

/// The most elements in a tensor. Byte counts and strides below it cannot overflow.
inline constexpr i64 max_elements = i64{1} << 48;

/// True if no size is negative and the sizes that are not zero multiply to at most `max_elements`.
constexpr bool is_valid(const Shape& shape) {
  if (shape.rank < 0 || shape.rank > max_rank) return false;
  i64 count = 1;
  for (int dim = 0; dim < shape.rank; ++dim) {
    const i64 size = shape.sizes[dim];
    if (size < 0 || (size > 0 && __builtin_mul_overflow(count, size, &count))) return false;
  }
  return count <= max_elements;
}

/// What is known about a value without its data.
///
/// In a graph or a program a dimension may be dynamic. Its size is then an upper bound, and its label says so: it is
/// `unnamed`, or `first_named + k` where the size always equals the method's k-th declared dimension.
struct Type {
  static constexpr int fixed = 0;
  static constexpr int unnamed = 1;
  static constexpr int first_named = 2;
  static constexpr int max_named = 256 - first_named;

  DType dtype = DType::f32;
  Shape shape{};
  std::uint64_t labels = 0;  ///< One byte a dimension.

  constexpr bool is_dynamic() const { return labels != 0; }
  constexpr int label(int dim) const { return static_cast<int>(labels >> (8 * dim) & 0xff); }
  constexpr void set_label(int dim, int value) {
    labels = (labels & ~(std::uint64_t{0xff} << (8 * dim))) | static_cast<std::uint64_t>(value) << (8 * dim);
  }
  constexpr std::size_t bytes() const { return static_cast<std::size_t>(shape.numel()) * size_of(dtype); }

  /// Why a value of that element type and shape cannot stand where this type is declared, or null if it can.
  constexpr const char* mismatch(DType element, const Shape& sizes) const {
    if (element != dtype) return "the element type differs";
    if (sizes.rank != shape.rank) return "the number of dimensions differs";
    for (int dim = 0; dim < shape.rank; ++dim) {
      if (sizes[dim] == shape[dim]) continue;
      if (label(dim) == fixed) return "a size differs";
      if (sizes[dim] < 0) return "a size is negative";
      if (sizes[dim] > shape[dim]) return "a size is above its bound";
    }
    return nullptr;
  }
  constexpr bool admits(const Type& actual) const { return !mismatch(actual.dtype, actual.shape); }

  friend constexpr bool operator==(const Type&, const Type&) = default;
};

/// True if every value of type `given`, which may be dynamic, can stand where `declared` is.
constexpr bool admits_all(const Type& declared, const Type& given) {
  for (int dim = 0; dim < given.shape.rank; ++dim)
    if (declared.label(dim) == Type::fixed && given.label(dim) != Type::fixed) return false;
  return declared.admits(given);
}

constexpr Type without_first_dim(const Type& type) {
  Type result{type.dtype, {}, type.labels >> 8};
  for (int dim = 1; dim < type.shape.rank; ++dim) result.shape[result.shape.rank++] = type.shape[dim];
  return result;
}

}  // namespace detail
}  // namespace wick
