// Kernels that give each channel of [batch, channels, ...] a centre, a scale and a shift of its own.
#pragma once

#include <cstring>

#include <wick/kernels/normalization.hpp>

namespace wick::detail::kernels {

/// The optional weight and bias, which are the operands from `first` on.
template <class T>
struct Affine {
  const T* weights;
  const T* biases;

  Affine(const Task& task, int first)
      : weights{task.input_count > first ? task.input<T>(first) : nullptr},
        biases{task.input_count > first + 1 ? task.input<T>(first + 1) : nullptr} {}

  double weight(i64 channel) const { return weights ? weights[channel] : 1; }
  double bias(i64 channel) const { return biases ? biases[channel] : 0; }
};

/// `y = (x - mean) * scale + shift`. The mean comes off first, or a large one would swallow the spread.
template <class T>
void rescale(const Simd& simd, const T* x, T* y, i64 count, double mean, double scale, double shift) {
  if constexpr (std::is_same_v<T, float>) {
    const auto centre = static_cast<float>(mean);
    const double rounded_off = centre == mean ? 0 : (mean - centre) * scale;
    simd.rescale(x, y, count, centre, static_cast<float>(scale), static_cast<float>(shift - rounded_off));
  } else {
    for (i64 at = 0; at < count; ++at) y[at] = (x[at] - mean) * scale + shift;
  }
}

template <class T>
bool run_batch_norm(const Task& task) {
  const auto [images, channels, count] = axis_of(task.shape(0), 1);
  const Affine<T> affine{task, 3};
  const T* means = task.input<T>(1);
  auto* scales = static_cast<T*>(task.scratch);
  for (i64 channel = 0; channel < channels; ++channel)
    scales[channel] = static_cast<T>(affine.weight(channel) / std::sqrt(task.input<T>(2)[channel] + task.real(0)));
  const T* x = task.input<T>(0);
  T* y = task.output<T>();
  for (i64 image = 0; image < images; ++image) {
    for (i64 channel = 0; channel < channels; ++channel, x += count, y += count) {
      if (count == 1) *y = (*x - means[channel]) * scales[channel] + static_cast<T>(affine.bias(channel));
      else rescale(*task.simd, x, y, count, means[channel], scales[channel], affine.bias(channel));
    }
  }
  return true;
}

inline Needs measure_batch_norm(const Task& task) {
  return {.scratch = bytes_of<char>(task.shape(0)[1] * element_size(task.type(0)))};
}

constexpr Kernel batch_norm() {
  return calling<&Simd::rescale>(
      {prepare_floating<run_batch_norm<float>, run_batch_norm<double>>, 0, measure_batch_norm});
}

/// Each channel is gathered into one row, normalised there and put back.
template <class T>
bool run_batch_norm_training(const Task& task) {
  const auto [images, channels, count] = axis_of(task.shape(0), 1);
  const Affine<T> affine{task, 1};
  const Rows<T> row{static_cast<T*>(task.scratch), count};
  const auto copy = [](Rows<const T> from, Rows<T> to, i64 rows, i64 columns) {
    for (i64 at = 0; at < rows; ++at)
      if (columns == 1) *to[at] = *from[at];
      else std::memcpy(to[at], from[at], bytes_of<T>(columns));
  };
  for (i64 channel = 0; channel < channels; ++channel) {
    Moments batch;
    if (images * count > 0) {
      copy({task.input<T>(0) + channel * count, channels * count}, row, images, count);
      batch = moments_of(*task.simd, row.data, images * count);
      const double scale = affine.weight(channel) / std::sqrt(batch.variance + task.real(0));
      rescale<T>(*task.simd, row.data, row.data, images * count, batch.mean, scale, affine.bias(channel));
      copy({row.data, count}, {task.output<T>() + channel * count, channels * count}, images, count);
    }
    task.output<T>(1)[channel] = static_cast<T>(batch.mean);
    task.output<T>(2)[channel] = static_cast<T>(batch.variance);
  }
  return true;
}

inline Run prepare_batch_norm_training(const Task& task) {
  return task.type(0).dtype == DType::f32 ? run_batch_norm_training<float> : run_batch_norm_training<double>;
}

inline Needs measure_batch_norm_training(const Task& task) {
  const auto [images, channels, count] = axis_of(task.shape(0), 1);
  return {.scratch = channels == 0 ? 0 : bytes_of<char>(images * count * element_size(task.type(0)))};
}

constexpr Kernel batch_norm_training() {
  return calling<&Simd::rescale, &Simd::moments>({prepare_batch_norm_training, 0, measure_batch_norm_training});
}

/// Instance norm lacks the attribute `groups`, and has one for each channel.
template <class T>
bool run_group_norm(const Task& task) {
  const auto [images, channels, count] = axis_of(task.shape(0), 1);
  const i64 members = task.attribute_count > 1 ? channels / task.attributes[1] : 1;
  const Affine<T> affine{task, 1};
  const T* x = task.input<T>(0);
  T* y = task.output<T>();
  for (i64 image = 0; image < images; ++image) {
    for (i64 first = 0; first < channels; first += members) {
      const Moments group = moments_of(*task.simd, x, members * count);
      const double scale = 1 / std::sqrt(group.variance + task.real(0));
      for (i64 channel = first; channel < first + members; ++channel, x += count, y += count)
        rescale(*task.simd, x, y, count, group.mean, scale * affine.weight(channel), affine.bias(channel));
    }
  }
  return true;
}

constexpr Kernel group_norm() {
  return calling<&Simd::rescale, &Simd::moments>({prepare_floating<run_group_norm<float>, run_group_norm<double>>});
}
constexpr Kernel instance_norm() { return group_norm(); }

}  // namespace wick::detail::kernels
