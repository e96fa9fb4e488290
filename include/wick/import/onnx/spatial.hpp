// ONNX's convolutions, pools and resizing.
#pragma once

#include <wick/import/onnx/sizes.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::importer::onnx {

/// How windows slide along one dimension.
struct Axis {
  i64 taps = 1;
  i64 stride = 1;
  i64 dilation = 1;
  Size before{};
  Size after{};

  Size span() const { return Size{taps - 1} * dilation + 1; }

  /// Pads by `total`, of which `auto_pad` says where the odd element goes.
  void share(const Size& total, std::string_view auto_pad) {
    before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    after = total - before;
  }
};

inline std::string_view auto_pad_of(const Call& a) {
  return choice(a, "auto_pad", "NOTSET VALID SAME_UPPER SAME_LOWER");
}

/// Number `index` of an attribute that has `count`, or none.
inline i64 entry(const Call& a, std::string_view name, std::size_t index, std::size_t count, i64 otherwise) {
  const Integers list = a.attribute(name).integers();
  if (!list.empty() && list.size() != count) refuse(name, " has ", list.size(), " numbers, and needs ", count);
  return list.empty() ? otherwise : Integer{list[index]}.number;
}

inline std::vector<Axis> axes_of(const Call& a, const Sizes& kernel) {
  const auto count = static_cast<std::size_t>(kernel.size());
  if (kernel.size() != a(0).dim() - 2) refuse("a kernel of ", count, " dimensions does not fit ", a(0).dim());
  std::vector<Axis> axes;
  for (std::size_t at = 0; const Size& taps : kernel) {
    Axis& axis =
        axes.emplace_back(Axis{taps.value(), entry(a, "strides", at, count, 1), entry(a, "dilations", at, count, 1),
                               entry(a, "pads", at, 2 * count, 0), entry(a, "pads", count + at, 2 * count, 0)});
    if (axis.taps < 1 || axis.stride < 1 || axis.dilation < 1)
      refuse("kernel sizes, strides and dilations are positive");
    const Size size = a(0).size(2 + at++);
    if (auto_pad_of(a).starts_with("SAME"))
      axis.share(maximum((size - 1) / axis.stride * axis.stride + axis.span() - size, 0), auto_pad_of(a));
  }
  return axes;
}

inline bool is_even(const Axis& axis) {
  return !axis.before.is_symbolic() && word_of(axis.before) == word_of(axis.after) && axis.before >= 0;
}

/// Padding that is not the same on both sides goes into `uneven`, as `pad` takes it.
inline Windows windows_of(const std::vector<Axis>& axes, Sizes& uneven) {
  Windows windows;
  for (const Axis& axis : axes) {
    windows.kernel.push_back(axis.taps);
    windows.stride.push_back(axis.stride);
    windows.padding.push_back(is_even(axis) ? axis.before.value() : 0);
    windows.dilation.push_back(axis.dilation);
  }
  for (std::size_t index = axes.size(); index-- > 0;)
    for (const Size& amount : {axes[index].before, axes[index].after}) uneven.push(is_even(axes[index]) ? 0 : amount);
  return windows;
}

inline Tensor convolution(const Call& a) {
  Sizes uneven;
  const Windows windows = windows_of(axes_of(a, sizes_from(a(1), 2, a(1).dim())), uneven);
  return convolved(pad(a(0), uneven), a(1), a[2].maybe_tensor(), windows, integer(a, "group", 1));
}

inline Tensor transposed_convolution(const Call& a) {
  std::vector<Axis> axes = axes_of(a, sizes_from(a(1), 2, a(1).dim()));
  const bool is_shaped = a.attribute("output_shape") || auto_pad_of(a).starts_with("SAME");
  Integers extra;
  for (Axis& axis : axes) {
    const std::size_t at = extra.size();
    const Size size = a(0).size(2 + at);
    extra.push_back(entry(a, "output_padding", at, axes.size(), 0));
    if (!is_shaped) continue;
    const Size wanted = a.attribute("output_shape") ? entry(a, "output_shape", at, axes.size(), 0) : size * axis.stride;
    const Size total = (size - 1) * axis.stride + extra.back() + axis.span() - wanted;
    axis.share(maximum(total, 0), auto_pad_of(a));
    axis.after += minimum(total, 0);
  }
  Sizes uneven;
  Windows windows = windows_of(axes, uneven);
  windows.output_padding = extra;
  if (ranges::all_of(axes, is_even))
    return deconvolved(a(0), a(1), a[2].maybe_tensor(), windows, integer(a, "group", 1));
  Sizes cut;
  for (const Size& amount : uneven) cut.push(-amount);
  const Tensor result = pad(deconvolved(a(0), a(1), {}, windows, integer(a, "group", 1)), cut);
  return a[2] ? result + per_channel(a(2), result) : result;
}

inline Tensor padded_along(const Tensor& x, int dim, const Size& before, const Size& after, const Scalar& value) {
  Sizes amounts;
  for (int later = dim + 1; later < x.dim(); ++later) amounts.push(0), amounts.push(0);
  amounts.push(before);
  amounts.push(after);
  return pad(x, amounts, "constant", value);
}

/// Any pool, one dimension at a time. `inside` fills the padding, and `outside` what `ceil_mode` adds beyond that.
inline Tensor pooled(const Call& a, Tensor x, const Scalar& inside, const Scalar& outside,
                     Tensor (*reduce)(Input, const Dims&, Flag)) {
  const std::vector<Axis> axes = axes_of(a, a.attribute("kernel_shape").sizes());
  for (int dim = 2; const Axis& axis : axes) x = padded_along(x, dim++, axis.before, axis.after, inside);
  for (int dim = 2; const Axis& axis : axes) {
    const Size room = x.size(dim) - axis.span();
    Size steps = room / axis.stride;
    if (flag(a, "ceil_mode") && auto_pad_of(a) == "NOTSET")
      steps = minimum((room + axis.stride - 1) / axis.stride, (x.size(dim) - axis.after - 1) / axis.stride);
    x = padded_along(x, dim, 0, steps * axis.stride - room, outside);
    x = reduce(windows_along(x, dim, axis.taps, axis.stride, axis.dilation), dim + 1, false);
    ++dim;
  }
  return x;
}

/// The arguments of PyTorch's pool that is the same as this one, if there is one.
inline std::optional<Windows> usual_pool(const Call& a) {
  const std::vector<Axis> axes = axes_of(a, a.attribute("kernel_shape").sizes());
  const auto is_usual = [](const Axis& axis) {
    return is_even(axis) && axis.before <= axis.taps / 2 && axis.dilation == 1;
  };
  if (axes.size() > 3 || !is_floating(a(0).dtype()) || !ranges::all_of(axes, is_usual)) return std::nullopt;
  if (flag(a, "ceil_mode") && auto_pad_of(a) != "NOTSET") return std::nullopt;
  Sizes none;
  return windows_of(axes, none);
}

inline Tensor max_pool(const Call& a) {
  if (const auto windows = usual_pool(a)) return max_pooled(a(0).dim() - 2, a(0), *windows, flag(a, "ceil_mode"));
  if (is_floating(a(0).dtype()) && a(0).dim() <= 5 && !flag(a, "ceil_mode")) {
    const std::vector<Axis> axes = axes_of(a, a.attribute("kernel_shape").sizes());
    Tensor x = a(0);
    for (int dim = 2; const Axis& axis : axes) x = padded_along(x, dim++, axis.before, axis.after, -math::infinity);
    Sizes uneven;
    Windows windows = windows_of(axes, uneven);
    windows.padding.clear();
    return max_pooled(x.dim() - 2, x, windows, false);
  }
  const Scalar lowest = is_floating(a(0).dtype()) ? Scalar{-math::infinity} : Scalar{iinfo(a(0).dtype()).min};
  return pooled(a, a(0), lowest, lowest, amax);
}

inline Tensor average_pool(const Call& a) {
  const bool counts_padding = flag(a, "count_include_pad");
  if (const auto windows = usual_pool(a))
    return average_pooled(a(0).dim() - 2, a(0), *windows, flag(a, "ceil_mode"), counts_padding);
  const Tensor counted = with_rank(ones(sizes_from(a(0), 2, a(0).dim()), a(0).dtype()), a(0).dim());
  return pooled(a, a(0), 0, 0, sum) / pooled(a, counted, counts_padding ? 1 : 0, 0, sum);
}

/// One dimension of a resize.
struct Stretch {
  int dim = 0;
  Size before;
  Size after{};
  Scalar scale{};
  double factor = 0;  ///< If the model gives one.
};

inline std::vector<Stretch> stretches_of(const Call& a) {
  if (a.step.version < 11) refuse("wick imports Resize from opset 11 on");
  const Dims axes = a.attribute("axes") ? a.attribute("axes").dims() : dims_from(0, a(0).dim());
  const std::vector<Size> sizes = a[3].size_list();
  const std::vector<double> factors = sizes.empty() ? reals_of(a[2]) : std::vector<double>{};
  if (std::cmp_not_equal(sizes.size() + factors.size(), axes.size())) refuse("needs a size or a factor for each axis");
  choice(a, "keep_aspect_ratio_policy", "stretch");
  std::vector<Stretch> all;
  for (std::size_t at = 0; const Size& axis : axes) {
    Stretch each{wrap_dim(a(0), axis.value(), "Resize"), a(0).size(axis)};
    if (sizes.empty()) each.scale = each.factor = factors[at];
    if (sizes.empty() && !(each.factor > 0 && each.factor < 1e9)) refuse("a factor is out of range");
    each.after = sizes.empty() ? scaled_size(each.before, each.factor) : sizes[at];
    if (!sizes.empty()) each.scale = Scalar{each.after} * 1.0 / each.before;
    if (sizes.empty() ? each.factor != 1 : word_of(each.after) != word_of(each.before)) all.push_back(each);
    ++at;
  }
  return all;
}

/// Where each element of the result lies in the input, in f64.
inline Tensor coordinates_of(const Stretch& axis, std::string_view transform) {
  const Tensor steps = arange(axis.after, DType::f64);
  const Scalar length = axis.factor > 0 ? axis.scale * axis.before : Scalar{axis.after} * 1.0;
  if (transform == "asymmetric") return steps / axis.scale;
  if (transform == "align_corners") return where(steps == 0, 0, steps * (axis.before - 1) / (axis.after - 1));
  const Tensor centres = (steps + 0.5) / axis.scale - 0.5;
  if (transform == "pytorch_half_pixel") return where(full({}, length > 1), centres, -0.5);
  return transform == "half_pixel" ? centres : centres + (1 - axis.after / length) * axis.before / 2.0;
}

/// The same as `interpolate`, which is faster, if that can do it.
inline std::optional<InterpolateOptions> as_interpolation(const Call& a, const std::vector<Stretch>& axes,
                                                          std::string_view mode, std::string_view transform) {
  const int count = a(0).dim() - 2;
  InterpolateOptions options{.size = sizes_from(a(0), 2, a(0).dim()), .mode = count == 1 ? "linear" : "bilinear"};
  if (count < 1 || count > 2 || !is_floating(a(0).dtype())) return std::nullopt;
  for (const Stretch& axis : axes) {
    if (axis.dim < 2 || axis.factor != math::floor(axis.factor)) return std::nullopt;
    if (transform == "pytorch_half_pixel" && word_of(axis.after) == 1) return std::nullopt;
    options.size[axis.dim - 2] = axis.after;
  }
  if (mode == "nearest" && transform == "asymmetric" && a.attribute("nearest_mode").text("") == "floor")
    options.mode = "nearest";
  else if (mode == "linear" && transform != "asymmetric") options.align_corners = transform == "align_corners";
  else return std::nullopt;
  return options;
}

inline Tensor resized(const Call& a) {
  const std::string_view mode = choice(a, "mode", "nearest linear cubic");
  const std::string_view rounding = choice(a, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil");
  const std::string_view transform =
      choice(a, "coordinate_transformation_mode",
             "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric");
  if (flag(a, "antialias")) refuse("wick does not resize with antialiasing");
  const std::vector<Stretch> axes = stretches_of(a);
  if (const auto options = as_interpolation(a, axes, mode, transform)) return interpolate(a(0), *options);
  Tensor x = mode == "nearest" ? a(0) : as_real(a(0));
  for (const Stretch& axis : axes) {
    const Tensor at = coordinates_of(axis, transform);
    if (mode == "nearest") {
      const Tensor whole = rounding == "floor"               ? floor(at)
                           : rounding == "ceil"              ? ceil(at)
                           : rounding == "round_prefer_ceil" ? floor(at + 0.5)
                                                             : ceil(at - 0.5);
      x = index_select(x, axis.dim, nearest_inside(whole, axis.before));
      continue;
    }
    Pool<Tap> taps = mode == "linear" ? linear_taps(at) : cubic_taps(at, real(a, "cubic_coeff_a", -0.75));
    if (flag(a, "exclude_outside")) {
      Tensor total = zeros_like(at);
      for (Tap& tap : taps)
        total += tap.weight = where((tap.position >= 0) & (tap.position < axis.before), tap.weight, 0);
      for (Tap& tap : taps) tap.weight /= total;
    }
    x = blend_along(x, axis.dim, taps);
  }
  return x.dtype() == a(0).dtype() ? x : like_input(a, round(x));
}

inline Tensor sampled(const Call& a) {
  const std::string_view mode = choice(a, "mode", "linear nearest cubic bilinear bicubic");
  return grid_sample(a(0), a(1),
                     mode == "linear"  ? "bilinear"
                     : mode == "cubic" ? "bicubic"
                                       : mode,
                     choice(a, "padding_mode", "zeros border reflection"), flag(a, "align_corners"));
}

inline Tensor global_average(const Tensor& x) {
  return x.dim() == 4 ? adaptive_avg_pool2d(x, 1) : mean(x, dims_from(2, x.dim()), true);
}

#define WICK_WINDOWS "auto_pad dilations kernel_shape pads strides "

WICK_HIDDEN inline constexpr Row spatial_rows[] = {
    WICK_ROW("Conv", WICK_WINDOWS "group", convolution(a)),
    WICK_ROW("ConvTranspose", WICK_WINDOWS "group output_padding output_shape", transposed_convolution(a)),
    WICK_ROW("MaxPool", WICK_WINDOWS "ceil_mode storage_order", max_pool(a)),
    WICK_ROW("AveragePool", WICK_WINDOWS "ceil_mode count_include_pad", average_pool(a)),
    WICK_ROW("LpPool", WICK_WINDOWS "ceil_mode p",
             pow(pooled(a, pow(abs(a(0)), real(a, "p", 2)), 0, 0, sum), 1 / real(a, "p", 2))),
    WICK_ROW("GlobalAveragePool", "", global_average(a(0))),
    WICK_ROW("GlobalMaxPool", "", amax(a(0), dims_from(2, a(0).dim()), true)),
    WICK_ROW("GlobalLpPool", "p", norm(a(0), real(a, "p", 2), dims_from(2, a(0).dim()), true)),
    WICK_ROW("Resize",
             "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
             "keep_aspect_ratio_policy mode nearest_mode",
             resized(a)),
    WICK_ROW("GridSample", "align_corners mode padding_mode", sampled(a)),
};

#undef WICK_WINDOWS

}  // namespace wick::detail::importer::onnx
WICK_END_COMPACT
