// Interpolation. One dimension is two with a height of 1.
//
// Coordinates are rounded where PyTorch's CPU kernels round them, since the last bit can choose another element.
#pragma once

#include <cstring>

#include <wick/kernels/copy.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

/// An output element lies `weight` of the way from input element `low` to `high`.
template <class Real>
struct Neighbours {
  i64 low = 0;
  i64 high = 0;
  Real weight = 0;
};

/// One dimension of an interpolation.
struct Resampling {
  i64 input = 1;
  i64 output = 1;
  double factor = 0;  ///< Zero if coordinates follow the ratio of the sizes.

  /// The distance in the input between two elements of the output.
  template <class Real>
  Real step() const {
    return factor > 0 ? static_cast<Real>(1 / factor) : static_cast<Real>(input) / static_cast<Real>(output);
  }

  template <class Real>
  i64 index_below(Real coordinate) const {
    return coordinate < static_cast<Real>(input) ? lesser(static_cast<i64>(coordinate), input - 1) : input - 1;
  }

  /// Where the middle of an output element falls, if the input's elements lie at whole numbers.
  template <class Real>
  Real centre(i64 at) const {
    return static_cast<Real>((static_cast<double>(at) + 0.5) * step<Real>() - 0.5);
  }

  i64 index_in_f32(double coordinate) const { return index_below(static_cast<float>(coordinate)); }

  template <class Real>
  Neighbours<Real> between(i64 at, bool aligns_corners) const {
    if (input == output) return {at, at};
    Real coordinate = 0;
    if (!aligns_corners) coordinate = centre<Real>(at);
    else if (output > 1)
      coordinate = static_cast<Real>(input - 1) / static_cast<Real>(output - 1) * static_cast<Real>(at);
    if (coordinate < 0) coordinate = 0;
    const i64 low = index_below(coordinate);
    const Real weight = coordinate - static_cast<Real>(low);
    return {low, lesser(low + 1, input - 1), weight < 1 ? weight : 1};
  }
};

struct InterpolationPlan {
  /// The columns whose sources are worked out at once, and then used for every row.
  static constexpr i64 block = 128;

  i64 planes = 0;
  Resampling down{};
  Resampling across{};
  ops::Interpolation mode{};
  bool is_image = false;

  /// For a small image PyTorch has another kernel, which works in f32, and ignores the factor if a size stays or
  /// doubles.
  template <class Real>
  i64 nearest(const Resampling& axis, i64 at) const {
    const bool is_exact = mode == ops::Interpolation::nearest_exact;
    const auto place = static_cast<double>(at);
    if (!is_image || down.output + across.output > 128)
      return axis.index_in_f32(is_exact ? axis.centre<Real>(at) + 0.5 : place * axis.step<Real>());
    if (!is_exact && axis.output == axis.input) return at;
    if (!is_exact && axis.output == 2 * axis.input) return at / 2;
    return axis.index_in_f32((is_exact ? place + 0.5 : place) * axis.step<float>());
  }
};

/// Writes each of `count` elements twice, which is what most decoders ask for.
template <class T>
void write_twice(const T* x, T* y, i64 count) {
  using Four [[gnu::vector_size(16)]] = std::uint32_t;
  i64 at = 0;
  for (; sizeof(T) == 4 && at + 4 <= count; at += 4) {
    Four four;
    std::memcpy(&four, x + at, sizeof four);
    const Four low = __builtin_shufflevector(four, four, 0, 0, 1, 1);
    const Four high = __builtin_shufflevector(four, four, 2, 2, 3, 3);
    std::memcpy(y + 2 * at, &low, sizeof low);
    std::memcpy(y + 2 * at + 4, &high, sizeof high);
  }
  for (; at < count; ++at) y[2 * at] = y[2 * at + 1] = x[at];
}

template <class T>
bool run_nearest(const Task& task) {
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const auto& plan = task.get_plan<InterpolationPlan>();
  const i64 width = plan.across.output;
  i64 columns[InterpolationPlan::block];
  for (i64 first = 0; first < width; first += InterpolationPlan::block) {
    const i64 count = lesser(InterpolationPlan::block, width - first);
    bool doubles = count % 2 == 0;
    for (i64 at = 0; at < count; ++at) {
      columns[at] = plan.nearest<Real>(plan.across, first + at);
      doubles &= columns[at] == (first + at) / 2;
    }
    const T* previous = nullptr;
    for (i64 plane = 0; plane < plan.planes; ++plane) {
      for (i64 row = 0; row < plan.down.output; ++row) {
        const T* x =
            task.input<T>(0) + (plane * plan.down.input + plan.nearest<Real>(plan.down, row)) * plan.across.input;
        T* y = task.output<T>() + (plane * plan.down.output + row) * width + first;
        if (x == previous) std::memcpy(y, y - width, bytes_of<T>(count));
        else if (doubles) write_twice(x + first / 2, y, count / 2);
        else
          for (i64 at = 0; at < count; ++at) y[at] = x[columns[at]];
        previous = x;
      }
    }
  }
  return true;
}

/// Interpolates `count` columns of one row.
template <class T>
void blend_columns(const T* x, const Neighbours<T>* columns, i64 count, T* y) {
  for (i64 at = 0; at < count; ++at)
    y[at] = (1 - columns[at].weight) * x[columns[at].low] + columns[at].weight * x[columns[at].high];
}

/// Interpolates the same columns of every row of a plane. An input row is done once for the output rows that it serves.
template <class T>
void blend_rows(const InterpolationPlan& plan, Rows<const T> x, const Neighbours<T>* columns, i64 count, Rows<T> y) {
  T lines[2][InterpolationPlan::block];
  i64 held[2] = {-1, -1};
  const auto line = [&](i64 row) {
    if (held[row % 2] != row) blend_columns(x[row], columns, count, lines[row % 2]);
    held[row % 2] = row;
    return lines[row % 2];
  };
  for (i64 row = 0; row < plan.down.output; ++row) {
    const Neighbours<T> rows = plan.down.between<T>(row, plan.mode == ops::Interpolation::linear_aligned);
    const T* upper = line(rows.low);
    const T* lower = line(rows.high);
    fill_in_blocks(y[row], count, [=](i64 at) { return (1 - rows.weight) * upper[at] + rows.weight * lower[at]; });
  }
}

template <class T>
bool run_linear_interpolation(const Task& task) {
  const auto& plan = task.get_plan<InterpolationPlan>();
  const i64 width = plan.across.output;
  Neighbours<T> columns[InterpolationPlan::block];
  for (i64 first = 0; first < width; first += InterpolationPlan::block) {
    const i64 count = lesser(InterpolationPlan::block, width - first);
    for (i64 at = 0; at < count; ++at)
      columns[at] = plan.across.between<T>(first + at, plan.mode == ops::Interpolation::linear_aligned);
    for (i64 plane = 0; plane < plan.planes; ++plane) {
      const T* x = task.input<T>(0) + plane * plan.down.input * plan.across.input;
      T* y = task.output<T>() + plane * plan.down.output * width + first;
      if (plan.is_image) blend_rows<T>(plan, {x, plan.across.input}, columns, count, {y, width});
      else blend_columns(x, columns, count, y);
    }
  }
  return true;
}

inline InterpolationPlan plan_interpolation(const Task& task) {
  using At = ops::InterpolateAttributes;
  const Shape& x = task.shape(0);
  const auto axis = [&](int dim) {
    const double factor = task.attributes[At::recompute_scale] != 0 ? 0 : task.real(At::scale(dim - 2));
    return Resampling{x[dim], task.output_shape()[dim], factor};
  };
  const auto mode = static_cast<ops::Interpolation>(task.attributes[At::mode]);
  return {x[0] * x[1], x.rank == 4 ? axis(2) : Resampling{}, axis(x.rank - 1), mode, x.rank == 4};
}

inline Run prepare_interpolation(const Task& task, InterpolationPlan& plan) {
  plan = plan_interpolation(task);
  const DType dtype = task.type(0).dtype;
  if (plan.mode >= ops::Interpolation::linear)
    return dtype == DType::f32 ? run_linear_interpolation<float> : run_linear_interpolation<double>;
  if (dtype == DType::u8) return run_nearest<std::uint8_t>;
  return dtype == DType::f32 ? run_nearest<float> : run_nearest<double>;
}

constexpr Kernel interpolate1d() { return planned<prepare_interpolation>; }
constexpr Kernel interpolate2d() { return interpolate1d(); }

}  // namespace wick::detail::kernels
