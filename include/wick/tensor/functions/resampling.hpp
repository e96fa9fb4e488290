// Resizing by interpolation.
#pragma once

#include <wick/tensor/functions/sampling.hpp>
#include <wick/tensor/scalar_math.hpp>

namespace wick {
namespace detail {

/// No factor, one for all spatial dimensions, or one for each.
class ScaleFactors {
 public:
  constexpr ScaleFactors(std::nullopt_t = std::nullopt) {}
  constexpr ScaleFactors(Arithmetic auto all) : factors_{static_cast<double>(all)}, count_{1} {}
  constexpr ScaleFactors(Arithmetic auto height, Arithmetic auto width)
      : factors_{static_cast<double>(height), static_cast<double>(width)}, count_{2} {}
  constexpr ScaleFactors(Arithmetic auto depth, Arithmetic auto height, Arithmetic auto width)
      : factors_{static_cast<double>(depth), static_cast<double>(height), static_cast<double>(width)}, count_{3} {}

  constexpr int size() const { return count_; }
  constexpr const double* begin() const { return factors_; }
  constexpr const double* end() const { return factors_ + count_; }

 private:
  double factors_[3]{};
  int count_ = 0;
};

}  // namespace detail

/// Exactly one of `size` and `scale_factor` is given, with one number for all spatial dimensions or one for each.
struct InterpolateOptions {
  detail::Sizes size{};  ///< May be dynamic.
  detail::ScaleFactors scale_factor{};
  std::string_view mode = "nearest";    ///< Or "nearest-exact", "linear", "bilinear", "bicubic" or "trilinear".
  std::optional<bool> align_corners{};  ///< Not for the nearest modes.
  bool recompute_scale_factor = false;  ///< Place elements by the ratio of the sizes, and not by the factor.
};

namespace detail {

/// `size * factor`, rounded down.
constexpr Size scaled_size(const Size& size, double factor) {
  if (size.is_symbolic() && factor == math::floor(factor)) return size * Scalar{factor}.value<i64>();
  const Scalar product = Scalar{size} * factor;
  if (!size.is_symbolic()) return product.value<i64>();
  return to_size(tensor_of(product, DType::i64, {}), Scalar{Scalar{bounds_of(size).high} * factor}.value<i64>());
}

/// What no primitive does: bicubic resizing, and volumes. It goes one dimension at a time.
constexpr Tensor resize_by_axis(Tensor x, const InterpolateOptions& options) {
  const bool is_nearest = options.mode.starts_with("nearest");
  if (!is_nearest && !is_floating(x.dtype())) reject(x, {}, "needs f32 or f64, not ", x.dtype());
  const DType real = x.dtype() == DType::f64 ? DType::f64 : DType::f32;
  const int factors = options.scale_factor.size();
  for (int dim = x.dim() - 1; dim >= 2; --dim) {
    const Size before = x.size(dim);
    const double factor = factors > 0 ? options.scale_factor.begin()[(dim - 2) % factors] : 0;
    Size after;
    if (factors == 0) after = options.size[(dim - 2) % options.size.size()];
    else after = scaled_size(before, factor);
    if (!after.is_symbolic() && after < 1) reject(x, {}, "the result's sizes must be positive: ", after.value());
    Tensor coordinates = arange(after, real);
    if (options.align_corners.value_or(false)) {
      coordinates *= Scalar{before - 1} * 1.0 / maximum(after - 1, 1);
    } else {
      Scalar step = Scalar{before} * 1.0 / after;
      if (factors > 0 && !options.recompute_scale_factor) step = 1 / factor;
      if (options.mode != "nearest") coordinates += 0.5;
      coordinates *= step;
      if (!is_nearest) coordinates -= 0.5;
    }
    if (is_nearest) x = index_select(x, dim, nearest_inside(floor(coordinates), before));
    else if (options.mode == "bicubic") x = blend_along(x, dim, cubic_taps(coordinates));
    else x = blend_along(x, dim, linear_taps(relu(coordinates)));
  }
  return x;
}

}  // namespace detail

/// Resizes the one, two or three dimensions after [batch, channels]. The nearest modes also take `u8`.
constexpr Tensor interpolate(detail::Input x, const InterpolateOptions& options) {
  using detail::ops::Interpolation;
  const detail::Composite composite{"interpolate", x};
  const auto refuse = [&x](const auto&... parts) {
    detail::reject(*x, {"interpolate", x.where}, parts...);
    return *x;
  };
  const int axes = x->dim() - 2;
  const bool is_scaled = options.scale_factor.size() > 0;
  const int given = is_scaled ? options.scale_factor.size() : options.size.size();
  const std::string_view linear = axes == 1 ? "linear" : axes == 2 ? "bilinear" : "trilinear";
  const bool is_nearest = options.mode == "nearest" || options.mode == "nearest-exact";
  const bool is_cubic = axes == 2 && options.mode == "bicubic";
  if (axes < 1 || axes > 3) return refuse("the input needs 3, 4 or 5 dimensions: ", detail::raw_shape(*x));
  if (is_scaled == (options.size.size() > 0)) return refuse("needs either size or scale_factor");
  if (given != 1 && given != axes) return refuse(given, " sizes or factors do not fit ", detail::raw_shape(*x));
  if (options.recompute_scale_factor && !is_scaled) return refuse("recompute_scale_factor needs a scale_factor");
  if (!is_nearest && !is_cubic && options.mode != linear)
    return refuse("the mode for ", detail::raw_shape(*x), " is \"nearest\", \"nearest-exact\"",
                  axes == 2 ? ", \"bicubic\"" : "", " or \"", linear, "\", not \"", options.mode, '"');
  if (options.align_corners && is_nearest) return refuse("the nearest modes take no align_corners");
  if (is_cubic || axes == 3) return detail::resize_by_axis(*x, options);

  Interpolation mode = options.mode == "nearest" ? Interpolation::nearest : Interpolation::nearest_exact;
  if (options.mode == linear)
    mode = options.align_corners.value_or(false) ? Interpolation::linear_aligned : Interpolation::linear;
  using At = detail::ops::InterpolateAttributes;
  detail::Word words[At::scale(2)]{mode, options.recompute_scale_factor};
  for (int axis = 0; axis < axes; ++axis) {
    if (is_scaled) words[At::scale(axis)] = options.scale_factor.begin()[axis % given];
    else words[At::size(axis)] = options.size[axis % given];
  }
  const Tensor* input = &x.tensor;
  return detail::dispatch(
      {axes == 1 ? detail::Primitive{detail::Op::interpolate1d} : detail::Primitive{detail::Op::interpolate2d}, x.where,
       &input, 1, words, At::scale(axes)});
}

}  // namespace wick
