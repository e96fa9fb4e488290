// Resizing by interpolation.
#pragma once

#include <wick/tensor/tensor.hpp>

namespace wick {
namespace detail {

/// No factor, one for all spatial dimensions, or one for the height and one for the width.
class ScaleFactors {
 public:
  constexpr ScaleFactors(std::nullopt_t = std::nullopt) {}
  constexpr ScaleFactors(Arithmetic auto all) : factors_{static_cast<double>(all)}, count_{1} {}
  constexpr ScaleFactors(Arithmetic auto height, Arithmetic auto width)
      : factors_{static_cast<double>(height), static_cast<double>(width)}, count_{2} {}

  constexpr int size() const { return count_; }
  constexpr const double* begin() const { return factors_; }
  constexpr const double* end() const { return factors_ + count_; }

 private:
  double factors_[2]{};
  int count_ = 0;
};

}  // namespace detail

/// Exactly one of `size` and `scale_factor` is given, with one number for all spatial dimensions or one for each.
struct InterpolateOptions {
  detail::Sizes size{};  ///< May be dynamic.
  detail::ScaleFactors scale_factor{};
  std::string_view mode = "nearest";    ///< Or "nearest-exact", "linear" for one dimension, or "bilinear" for two.
  std::optional<bool> align_corners{};  ///< Only for the linear modes.
  bool recompute_scale_factor = false;  ///< Place elements by the ratio of the sizes, and not by the factor.
};

/// Resizes [batch, channels, length] or [batch, channels, height, width]. The nearest modes also take `u8`.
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
  const std::string_view linear = axes == 1 ? "linear" : "bilinear";
  if (axes != 1 && axes != 2) return refuse("the input needs 3 or 4 dimensions: ", detail::raw_shape(*x));
  if (is_scaled == (options.size.size() > 0)) return refuse("needs either size or scale_factor");
  if (given != 1 && given != axes) return refuse(given, " sizes or factors do not fit ", detail::raw_shape(*x));
  if (options.recompute_scale_factor && !is_scaled) return refuse("recompute_scale_factor needs a scale_factor");
  if (options.mode != "nearest" && options.mode != "nearest-exact" && options.mode != linear)
    return refuse("the mode for ", detail::raw_shape(*x), " is \"nearest\", \"nearest-exact\" or \"", linear,
                  "\", not \"", options.mode, '"');
  if (options.align_corners && options.mode != linear) return refuse("only the linear modes take align_corners");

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
