// Reading a tensor between its elements.
#pragma once

#include <wick/tensor/functions/clamp.hpp>
#include <wick/tensor/functions/indexing.hpp>
#include <wick/tensor/functions/logic.hpp>
#include <wick/tensor/functions/math.hpp>
#include <wick/tensor/functions/rearrange.hpp>

namespace wick {
namespace detail {

/// A neighbour of real coordinates, and its share of the result.
struct Tap {
  Tensor position;  ///< A whole real, which may lie outside the tensor.
  Tensor weight;
};

constexpr Pool<Tap> linear_taps(const Tensor& coordinates) {
  const Tensor below = floor(coordinates);
  const Tensor fraction = coordinates - below;
  Pool<Tap> taps;
  taps.push({below, 1 - fraction});
  taps.push({below + 1, fraction});
  return taps;
}

/// Keys' cubic kernel with the parameter `a`, at distances up to 1 and from 1 to 2.
constexpr Tensor cubic_near(const Tensor& distance, double a) {
  return (distance * (a + 2) - (a + 3)) * distance * distance + 1;
}
constexpr Tensor cubic_far(const Tensor& distance, double a) {
  return ((distance * a - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

constexpr Pool<Tap> cubic_taps(const Tensor& coordinates, double a = -0.75) {
  const Tensor below = floor(coordinates);
  const Tensor fraction = coordinates - below;
  Pool<Tap> taps;
  taps.push({below - 1, cubic_far(fraction + 1, a)});
  taps.push({below, cubic_near(fraction, a)});
  taps.push({below + 1, cubic_near(1 - fraction, a)});
  taps.push({below + 2, cubic_far(2 - fraction, a)});
  return taps;
}

/// The positions nearest to whole reals that lie among `size`. NaN gives 0.
constexpr Tensor nearest_inside(const Tensor& positions, const Size& size) {
  return to(minimum(where(positions > 0, positions, 0), size - 1), DType::i64);
}

/// The weighted sum of slices along `dim`. The taps are vectors, and those beyond an edge read the edge.
constexpr Tensor blend_along(const Tensor& x, int dim, const Pool<Tap>& taps) {
  Tensor total;
  for (const Tap& tap : taps) {
    const Tensor slices = index_select(x, dim, nearest_inside(tap.position, x.size(dim)));
    const Tensor share = slices * broadcast_along(to(tap.weight, x.dtype()), dim, x);
    if (total.defined()) total += share;
    else total = share;
  }
  return total;
}

class GridSampler {
 public:
  constexpr GridSampler(const Tensor& x, const Tensor& grid, std::string_view mode, std::string_view padding_mode,
                        bool align_corners)
      : x_{x}, padding_mode_{padding_mode}, align_corners_{align_corners} {
    const int axes = x.dim() - 2;
    for (int axis = 0; axis < axes; ++axis) {
      const Size size = x.size(2 + axis);
      const Tensor given = unsqueeze(flatten(select(grid, -1, axes - 1 - axis), 1), 1);
      Tensor coordinates;
      if (align_corners) coordinates = (given + 1) / 2 * (size - 1);
      else coordinates = ((given + 1) * size - 1) / 2;
      Pool<Tap> taps;
      if (mode == "bicubic") taps = cubic_taps(coordinates);
      else if (mode == "bilinear") taps = linear_taps(padded(coordinates, size));
      else taps.push({round(padded(coordinates, size)), ones_like(coordinates)});
      for (Tap& tap : taps) {
        if (mode == "bicubic") tap.position = padded(tap.position, size);
        tap.weight = where((tap.position >= 0) & (tap.position < size), tap.weight, 0);
        tap.position = nearest_inside(tap.position, size);
      }
      taps_.push(taps);
    }
  }

  /// [batch, channels, points]: the sum over the taps of the axes from `axis` on. `earlier` is their product so far.
  constexpr Tensor sum(int axis = 0, const Tap& earlier = {}) const {
    if (axis == taps_.size()) {
      const Tensor positions = expand(earlier.position, {-1, x_.size(1), -1});
      // A neighbour outside the input adds nothing, even if the edge that stands in for it is infinite.
      return where(earlier.weight == 0, 0, gather(flatten(x_, 2), 2, positions)) * earlier.weight;
    }
    Tensor total;
    for (Tap tap : taps_[axis]) {
      if (axis > 0) tap = {earlier.position * x_.size(2 + axis) + tap.position, earlier.weight * tap.weight};
      if (total.defined()) total += sum(axis + 1, tap);
      else total = sum(axis + 1, tap);
    }
    return total;
  }

 private:
  constexpr Tensor padded(Tensor coordinates, const Size& size) const {
    if (padding_mode_ == "zeros") return coordinates;
    if (padding_mode_ == "reflection") {
      const double low = align_corners_ ? 0 : -0.5;
      const Size span = maximum(size - (align_corners_ ? 1 : 0), 1);
      const Tensor phase = fmod(abs(coordinates - low), span * 2);
      coordinates = where(phase < span, phase, span * 2 - phase) + low;
    }
    return where(coordinates > 0, where(coordinates >= size - 1, size - 1, coordinates), 0);
  }

  Tensor x_;
  std::string_view padding_mode_;
  bool align_corners_;
  Pool<Pool<Tap>> taps_;  ///< For each axis. Here a position is an i64 inside the input.
};

}  // namespace detail

/// Reads `x` [batch, channels, height, width] at the points of `grid` [batch, rows, columns, 2], which are (x, y) from
/// -1 to 1, and gives [batch, channels, rows, columns]. Volumes take (x, y, z).
///
/// `mode` is "bilinear", "nearest" or, for images, "bicubic". `padding_mode` is "zeros", "border" or "reflection".
constexpr Tensor grid_sample(detail::Input x, const Tensor& grid, std::string_view mode = "bilinear",
                             std::string_view padding_mode = "zeros", detail::Flag align_corners = false) {
  const detail::Composite composite{"grid_sample", x};
  const auto refuse = [&x](const auto&... parts) {
    detail::reject(*x, {}, parts...);
    return *x;
  };
  const int rank = x->dim();
  if ((rank != 4 && rank != 5) || grid.dim() != rank || detail::raw_shape(grid)[rank - 1] != rank - 2)
    return refuse("a grid of ", detail::raw_shape(grid), " does not fit an image or a volume ", detail::raw_shape(*x));
  if (!detail::is_floating(x->dtype()) || grid.dtype() != x->dtype())
    return refuse("needs one floating type, not ", x->dtype(), " and ", grid.dtype());
  if (mode != "bilinear" && mode != "nearest" && (mode != "bicubic" || rank != 4))
    return refuse("the mode is \"bilinear\", \"nearest\" or, for images, \"bicubic\", not \"", mode, '"');
  if (padding_mode != "zeros" && padding_mode != "border" && padding_mode != "reflection")
    return refuse("the padding mode is \"zeros\", \"border\" or \"reflection\", not \"", padding_mode, '"');
  detail::require_same_size(*x, 0, grid, 0, "input and grid have one batch size", x.where);
  detail::Sizes shape{x->size(0), x->size(1)};
  for (int dim = 1; dim < rank - 1; ++dim) shape.push(grid.size(dim));
  return reshape(detail::GridSampler{*x, grid, mode, padding_mode, align_corners}.sum(), shape);
}

}  // namespace wick
