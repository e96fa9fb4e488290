// Kernels that rescale values by statistics of their own.
#pragma once

#include <cstring>

#include <wick/kernels/copy.hpp>
#include <wick/kernels/simd/instruction_sets.hpp>
#include <wick/kernels/sum.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

template <bool Logarithm>
void softmax_row(const void* input, void* output, i64 count) {
  const auto* x = static_cast<const double*>(input);
  auto* y = static_cast<double*>(output);
  double top = x[0];
  for (i64 at = 1; at < count; ++at) top = scalar::maximum(top, x[at]);
  const auto weight = sum_of<double>(count, [&](i64 at) { return y[at] = std::exp(x[at] - top); });
  // The largest element adds 1 to the weight, which would swallow the others if they are all small.
  const auto others = [&] { return sum_of<double>(count, [&](i64 at) { return y[at] == 1 ? 0 : y[at]; }); };
  const double shift = Logarithm ? std::log1p(weight < 2 ? others() : weight - 1) : 0;
  for (i64 at = 0; at < count; ++at) y[at] = Logarithm ? x[at] - top - shift : y[at] / weight;
}

struct SoftmaxPlan {
  /// Along any dimension but the last, this many columns at a time are turned into rows and back.
  static constexpr i64 block = 16;

  UnaryRow row = nullptr;
  Axis axis{};
};

template <class T>
bool run_softmax(const Task& task) {
  const auto& plan = task.get_plan<SoftmaxPlan>();
  const auto [outer, size, inner] = plan.axis;
  for (i64 slab = 0; slab < outer; ++slab) {
    const T* x = task.input<T>(0) + slab * size * inner;
    T* y = task.output<T>() + slab * size * inner;
    if (inner == 1) {
      plan.row(x, y, size);
      continue;
    }
    for (i64 first = 0; first < inner; first += SoftmaxPlan::block) {
      const i64 count = lesser(SoftmaxPlan::block, inner - first);
      // Each row's result takes the place of the row before it.
      const Rows<T> rows{static_cast<T*>(task.scratch), size};
      transpose<T>({x + first, inner}, {rows[1], size}, size, count);
      for (i64 row = 0; row < count; ++row) plan.row(rows[row + 1], rows[row], size);
      transpose<T>({rows[0], size}, {y + first, inner}, count, size);
    }
  }
  return true;
}

template <bool Logarithm>
Run prepare_softmax(const Task& task, SoftmaxPlan& plan) {
  const bool single = task.type(0).dtype == DType::f32;
  const UnaryRow vector_row = Logarithm ? task.simd->log_softmax : task.simd->softmax;
  plan = {single ? vector_row : softmax_row<Logarithm>, axis_of(task.shape(0), task.attributes[0])};
  return single ? run_softmax<float> : run_softmax<double>;
}

inline Needs measure_softmax(const Task& task) {
  const auto [outer, size, inner] = axis_of(task.shape(0), task.attributes[0]);
  if (outer == 0 || inner <= 1) return {};
  return {.scratch = bytes_of<char>((lesser(SoftmaxPlan::block, inner) + 1) * size * element_size(task.type(0)))};
}

constexpr Kernel softmax() { return calling<&Simd::softmax>(planned<prepare_softmax<false>, measure_softmax>); }
constexpr Kernel log_softmax() { return calling<&Simd::log_softmax>(planned<prepare_softmax<true>, measure_softmax>); }

/// For a kernel that needs no plan, and has one routine for each floating type.
template <Run Single, Run Double>
Run prepare_floating(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  return task.type(0).dtype == DType::f32 ? Single : Double;
}

inline Moments moments_of(const Simd& simd, const float* x, i64 count) { return simd.moments(x, count); }

inline Moments moments_of(const Simd& /*simd*/, const double* x, i64 count) {
  const double centre = sum_of<double>(count, [x](i64 at) { return x[at]; }) / static_cast<double>(count);
  const auto squares = sum_of<double>(count, [&](i64 at) { return (x[at] - centre) * (x[at] - centre); });
  return {centre, squares / static_cast<double>(count)};
}

/// The optional weight and bias, which are the operands from `first` on.
template <class T>
struct Affine {
  const T* weights;
  const T* biases;

  Affine(const Task& task, int first)
      : weights{task.input_count > first ? task.input<T>(first) : nullptr},
        biases{task.input_count > first + 1 ? task.input<T>(first + 1) : nullptr} {}

  double weight(i64 at) const { return weights ? weights[at] : 1; }
  double bias(i64 at) const { return biases ? biases[at] : 0; }
};

template <class T>
bool run_layer_norm(const Task& task) {
  const Shape& shape = task.shape(0);
  const int split = shape.rank - (task.attribute_count - 1);
  const i64 rows = shape.numel(0, split);
  const i64 count = shape.numel(split, shape.rank);
  const Affine<T> affine{task, 1};
  for (i64 row = 0; row < rows; ++row) {
    const T* x = task.input<T>(0) + row * count;
    T* y = task.output<T>() + row * count;
    if constexpr (std::is_same_v<T, float>) {
      task.simd->layer_norm(x, affine.weights, affine.biases, y, count, task.real(0));
    } else {
      const auto [centre, variance] = moments_of(*task.simd, x, count);
      const double scale = 1 / std::sqrt(variance + task.real(0));
      for (i64 at = 0; at < count; ++at) y[at] = (x[at] - centre) * scale * affine.weight(at) + affine.bias(at);
    }
  }
  return true;
}

constexpr Kernel layer_norm() {
  return calling<&Simd::layer_norm>({prepare_floating<run_layer_norm<float>, run_layer_norm<double>>});
}

template <class T>
bool run_rms_norm(const Task& task) {
  const Shape& shape = task.shape(0);
  const i64 count = shape.numel(shape.rank - (task.attribute_count - 1), shape.rank);
  const Affine<T> affine{task, 1};
  const BinaryRow multiply = task.simd->binary(Op::mul);
  const auto scale_for = [&](double sum) { return 1 / std::sqrt(sum / static_cast<double>(count) + task.real(0)); };
  for (i64 first = 0, end = shape.numel(); first < end; first += count) {
    const T* x = task.input<T>(0) + first;
    T* y = task.output<T>() + first;
    if constexpr (std::is_same_v<T, float>) {
      multiply(x, x, y, count, 1, 1);
      const auto scale = static_cast<float>(scale_for(task.simd->sum(y, count)));
      multiply(x, &scale, y, count, 1, 0);
      if (affine.weights) multiply(y, affine.weights, y, count, 1, 1);
    } else {
      const double scale = scale_for(sum_of<double>(count, [x](i64 at) { return x[at] * x[at]; }));
      for (i64 at = 0; at < count; ++at) y[at] = x[at] * scale * affine.weight(at);
    }
  }
  return true;
}

constexpr Kernel rms_norm() {
  return calling<&Simd::sum, Op::mul>({prepare_floating<run_rms_norm<float>, run_rms_norm<double>>});
}

// The rest give each channel of [batch, channels, ...] a centre, a scale and a shift of its own.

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
  auto* row = static_cast<T*>(task.scratch);
  const i64 bytes = count * i64{sizeof(T)};
  const Rows<char> gathered{static_cast<char*>(task.scratch), bytes};
  for (i64 channel = 0; channel < channels; ++channel) {
    Moments batch;
    if (images * count > 0) {
      copy_runs({task.input<char>(0) + channel * bytes, channels * bytes}, gathered, images, bytes);
      batch = moments_of(*task.simd, row, images * count);
      const double scale = affine.weight(channel) / std::sqrt(batch.variance + task.real(0));
      rescale<T>(*task.simd, row, row, images * count, batch.mean, scale, affine.bias(channel));
      copy_runs({gathered.data, bytes}, {task.output<char>() + channel * bytes, channels * bytes}, images, bytes);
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
