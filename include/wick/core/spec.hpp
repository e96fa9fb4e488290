// Specs: what a caller promises about an input before there is any data.
#pragma once

#include <string_view>

#include <wick/core/shape.hpp>

namespace wick {

/// One dimension of a spec: a plain size, or a named dynamic one from `wick::dim`.
struct Dimension {
  static constexpr std::size_t max_name = 31;

  std::int64_t size = 0;      ///< The size, or the upper bound of a dynamic dimension.
  char name[max_name + 1]{};  ///< Empty for a plain size.

  constexpr Dimension() = default;
  constexpr Dimension(std::integral auto plain) : size{static_cast<std::int64_t>(plain)} {}

  constexpr bool is_dynamic() const { return name[0] != 0; }
};

/// A dimension that may have any size from 0 to `bound`. Dimensions with the same name have the same size in a call.
template <std::size_t Length>
constexpr Dimension dim(const char (&name)[Length], std::integral auto bound) {
  static_assert(Length > 1 && Length <= Dimension::max_name + 1, "a dimension's name has 1 to 31 characters");
  Dimension result{bound};
  for (std::size_t i = 0; i + 1 < Length; ++i) result.name[i] = name[i];
  return result;
}

namespace detail {

/// The braced list in `Spec{DType::f32, {1, width}}`.
struct Dimensions {
  Dimension list[max_rank]{};
  int rank = 0;

  constexpr Dimensions() = default;
  template <std::convertible_to<Dimension>... Sizes>
    requires(sizeof...(Sizes) <= max_rank)
  constexpr Dimensions(const Sizes&... sizes) : list{Dimension{sizes}...}, rank{sizeof...(Sizes)} {}
  constexpr Dimensions(const Shape& shape) : rank{shape.rank} {
    for (int dim = 0; dim < rank; ++dim) list[dim].size = shape[dim];
  }
};

}  // namespace detail

/// An element type and dimensions, from run-time values: `Spec{DType::f32, {1, wick::dim("samples", 4096)}}`.
struct Spec {
  DType dtype = DType::f32;
  detail::Dimensions dimensions{};

  /// The shape, with each dynamic dimension at its upper bound.
  constexpr Shape shape() const {
    Shape result;
    result.rank = dimensions.rank;
    for (int dim = 0; dim < result.rank; ++dim) result[dim] = dimensions.list[dim].size;
    return result;
  }
};

namespace detail {

// An empty type, so that a compiler error spells a spec as the user did and not as 300 bytes of data.
template <Element T, auto... Sizes>
struct StaticSpec {
  static_assert(sizeof...(Sizes) <= max_rank, "a tensor has at most 8 dimensions");
  constexpr operator Spec() const { return {dtype_of<T>, Dimensions{Sizes...}}; }
};

}  // namespace detail

/// A spec from constants: `spec<float, 1, 64>`, `spec<std::int64_t, wick::dim("tokens", 512)>`.
template <Element T, auto... Sizes>
inline constexpr detail::StaticSpec<T, Sizes...> spec{};

}  // namespace wick
