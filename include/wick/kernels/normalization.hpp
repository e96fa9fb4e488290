// Kernels that rescale values by statistics of their own.
#pragma once

#include <cstring>

#include <wick/kernels/copy.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/reduction.hpp>
#include <wick/kernels/simd/instruction_sets.hpp>
#include <wick/kernels/sum.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

/// Nearly every program has a softmax, and few have one of f64. So all but `exp` are the portable routines on every
/// CPU, which spares compiling the others.
template <bool Logarithm>
void softmax_row(const Simd& simd, const void* input, void* output, i64 count) {
  const auto* x = static_cast<const double*>(input);
  auto* y = static_cast<double*>(output);
  const double top = portable::extreme<Op::maximum>(x, count);
  fill_in_blocks(y, count, [=](i64 at) { return x[at] - top; });
  simd.exp_f64(y, y, count);
  const double weight = Sum<double>::finish(portable::sum_f64(y, count, nullptr), 1);
  if constexpr (Logarithm) {
    // The largest element adds 1 to the weight, which would swallow the others if they are all small.
    const auto others = [&] { return sum_of<double>(count, [&](i64 at) { return y[at] == 1 ? 0 : y[at]; }); };
    const double shift = std::log1p(weight < 2 ? others() : weight - 1);
    fill_in_blocks(y, count, [=](i64 at) { return x[at] - top - shift; });
  } else {
    fill_in_blocks(y, count, [y, scale = 1 / weight](i64 at) { return y[at] * scale; });
  }
}

struct SoftmaxPlan {
  /// Along any dimension but the last, this many columns at a time are turned into rows and back.
  static constexpr i64 block = 32;
  /// The spare cache line spreads the rows over the cache's sets.
  static constexpr i64 row_stride(i64 size) { return size < 64 ? size : size + 16; }

  void (*row)(const Simd& simd, const void* x, void* y, i64 count) = nullptr;
  Axis axis{};
  void (*transpose)(Rows<const char> from, Rows<char> to, i64 rows, i64 columns) = nullptr;
};

/// The strides are in bytes.
template <class T>
void transpose_bytes(Rows<const char> from, Rows<char> to, i64 rows, i64 columns) {
  constexpr i64 size = sizeof(T);
  transpose<T>({reinterpret_cast<const T*>(from.data), from.stride / size},
               {reinterpret_cast<T*>(to.data), to.stride / size}, rows, columns);
}

inline bool run_softmax(const Task& task) {
  const auto& plan = task.get_plan<SoftmaxPlan>();
  const auto [outer, size, inner] = plan.axis;
  const i64 bytes = element_size(task.type(0));
  const Rows<const char> x{task.input<char>(0), size * inner * bytes};
  const Rows<char> y{task.output<char>(), x.stride};
  if (inner == 1) {
    for_each_interval(task, outer, size, [&, count = size](Interval rows) {
      for (i64 row = rows.first; row < rows.last; ++row) plan.row(*task.simd, x[row], y[row], count);
    });
    return true;
  }
  // Each row's result takes the place of the row before it.
  const Rows<char> rows{static_cast<char*>(task.scratch), SoftmaxPlan::row_stride(size) * bytes};
  for (i64 slab = 0; slab < outer; ++slab) {
    for (i64 first = 0; first < inner; first += SoftmaxPlan::block) {
      const i64 count = lesser(SoftmaxPlan::block, inner - first);
      plan.transpose({x[slab] + first * bytes, inner * bytes}, {rows[1], rows.stride}, size, count);
      for (i64 row = 0; row < count; ++row) plan.row(*task.simd, rows[row + 1], rows[row], size);
      plan.transpose({rows[0], rows.stride}, {y[slab] + first * bytes, inner * bytes}, count, size);
    }
  }
  return true;
}

template <bool Logarithm>
Run prepare_softmax(const Task& task, SoftmaxPlan& plan) {
  const bool single = task.type(0).dtype == DType::f32;
  const decltype(plan.row) vector_row = [](const Simd& simd, const void* x, void* y, i64 count) {
    (Logarithm ? simd.log_softmax : simd.softmax)(x, y, count);
  };
  plan = {single ? vector_row : softmax_row<Logarithm>, axis_of(task.shape(0), task.attributes[0]),
          single ? transpose_bytes<float> : transpose_bytes<double>};
  return run_softmax;
}

WICK_SMALL inline Needs measure_softmax(const Task& task) {
  const auto [outer, size, inner] = axis_of(task.shape(0), task.attributes[0]);
  if (outer == 0 || inner <= 1) return {};
  return {.scratch = bytes_of<char>((lesser(SoftmaxPlan::block, inner) + 1) * SoftmaxPlan::row_stride(size) *
                                    element_size(task.type(0)))};
}

constexpr Kernel softmax() {
  return calling<&Simd::softmax, &Simd::exp_f64>(planned<prepare_softmax<false>, measure_softmax>);
}
constexpr Kernel log_softmax() {
  return calling<&Simd::log_softmax, &Simd::exp_f64>(planned<prepare_softmax<true>, measure_softmax>);
}

inline Moments moments_of(const Simd& simd, const float* x, i64 count) { return simd.moments(x, count); }

/// The mean of `x[i]`, or with a `centre` of `(x[i] - *centre)²`.
inline double mean_of(const Simd& simd, const double* x, i64 count, const double* centre = nullptr) {
  return Sum<double>::finish(simd.sum_f64(x, count, centre), static_cast<double>(count));
}

inline Moments moments_of(const Simd& simd, const double* x, i64 count) {
  const double centre = mean_of(simd, x, count);
  return {centre, mean_of(simd, x, count, &centre)};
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

  /// `y = (x - centre) * scale * weights + biases`
  void apply(const T* x, T* y, i64 count, T centre, T scale) const {
    fill_in_blocks(y, count, [=](i64 at) { return (x[at] - centre) * scale; });
    if (weights) fill_in_blocks(y, count, [y, factors = weights](i64 at) { return y[at] * factors[at]; });
    if (biases) fill_in_blocks(y, count, [y, terms = biases](i64 at) { return y[at] + terms[at]; });
  }
};

template <class T>
bool run_layer_norm(const Task& task) {
  const Shape& shape = task.shape(0);
  const int split = shape.rank - (task.attribute_count - 1);
  const i64 rows = shape.numel(0, split);
  const i64 count = shape.numel(split, shape.rank);
  const Affine<T> affine{task, 1};
  for_each_interval(task, rows, count, [&](Interval own) {
    for (i64 row = own.first; row < own.last; ++row) {
      const T* x = task.input<T>(0) + row * count;
      T* y = task.output<T>() + row * count;
      if constexpr (std::is_same_v<T, float>) {
        task.simd->layer_norm(x, affine.weights, affine.biases, y, count, task.real(0));
      } else {
        const auto [centre, variance] = moments_of(*task.simd, x, count);
        affine.apply(x, y, count, centre, 1 / std::sqrt(variance + task.real(0)));
      }
    }
  });
  return true;
}

constexpr Kernel layer_norm() {
  return calling<&Simd::layer_norm, &Simd::sum_f64>({prepare_floating<run_layer_norm<float>, run_layer_norm<double>>});
}

template <class T>
bool run_rms_norm(const Task& task) {
  const Shape& shape = task.shape(0);
  const i64 count = shape.numel(shape.rank - (task.attribute_count - 1), shape.rank);
  const Affine<T> affine{task, 1};
  const BinaryRow multiply = task.simd->binary(Op::mul);
  for (i64 first = 0, end = shape.numel(); first < end; first += count) {
    const T* x = task.input<T>(0) + first;
    T* y = task.output<T>() + first;
    if constexpr (std::is_same_v<T, float>) {
      multiply(x, x, y, count, 1, 1);
      const auto scale =
          static_cast<float>(1 / std::sqrt(task.simd->sum(y, count) / static_cast<double>(count) + task.real(0)));
      multiply(x, &scale, y, count, 1, 0);
      if (affine.weights) multiply(y, affine.weights, y, count, 1, 1);
    } else {
      const double zero = 0;
      affine.apply(x, y, count, zero, 1 / std::sqrt(mean_of(*task.simd, x, count, &zero) + task.real(0)));
    }
  }
  return true;
}

constexpr Kernel rms_norm() {
  return calling<&Simd::sum, &Simd::sum_f64, Op::mul>({prepare_floating<run_rms_norm<float>, run_rms_norm<double>>});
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
    fill_in_blocks(y, count, [=](i64 at) { return (x[at] - mean) * scale + shift; });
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
    if (count == 1) {
      fill_in_blocks(y, channels, [=](i64 at) { return (x[at] - means[at]) * scales[at]; });
      if (const T* biases = affine.biases) fill_in_blocks(y, channels, [=](i64 at) { return y[at] + biases[at]; });
      x += channels;
      y += channels;
      continue;
    }
    for (i64 channel = 0; channel < channels; ++channel, x += count, y += count)
      rescale(*task.simd, x, y, count, means[channel], scales[channel], affine.bias(channel));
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

/// With one element for each channel of an image, vectors run along the channels instead.
template <class T>
bool run_batch_norm_of_rows(const Task& task) {
  constexpr i64 block = WICK_MICROCONTROLLER ? 16 : 512;
  const i64 images = task.shape(0)[0];
  const i64 channels = task.shape(0)[1];
  const Affine<T> affine{task, 1};
  for (i64 first = 0; first < channels; first += block) {
    const i64 count = lesser(block, channels - first);
    const Rows<const T> x{task.input<T>(0) + first, channels};
    T centres[block];
    T terms[block];
    T shifts[block];
    double means[2][block];
    const auto offset = [&](const T* row, i64 at) { return row[at] - centres[at]; };
    // The first round finds the means, and the second the mean squares of the offsets from those, once rounded.
    for (int round = 0; round < 2; ++round) {
      typename Sum<T>::State sums[block];
      for (i64 at = 0; at < count; ++at) sums[at] = {};
      for (i64 image = 0; image < images; ++image) {
        const T* row = x[image];
        if (round == 1) fill_in_blocks(terms, count, [&](i64 at) { return offset(row, at) * offset(row, at); });
        add_each<Sum<T>>(*task.simd, sums, round == 1 ? terms : row, count);
      }
      for (i64 at = 0; at < count; ++at) {
        if constexpr (std::is_same_v<T, float>) means[round][at] = sums[at] / static_cast<double>(images);
        else means[round][at] = Sum<T>::finish(sums[at], static_cast<double>(images));
        centres[at] = static_cast<T>(means[0][at]);
      }
    }
    for (i64 at = 0; at < count; ++at) {
      const double drift = means[0][at] - centres[at];
      const double variance = scalar::relu(means[1][at] - drift * drift);
      const double scale = affine.weight(first + at) / std::sqrt(variance + task.real(0));
      task.output<T>(1)[first + at] = centres[at];
      task.output<T>(2)[first + at] = static_cast<T>(variance);
      terms[at] = static_cast<T>(scale);
      shifts[at] = static_cast<T>(affine.bias(first + at) - (drift == 0 ? 0 : drift * scale));
    }
    for (i64 image = 0; image < images; ++image)
      fill_in_blocks(task.output<T>() + image * channels + first, count,
                     [&, row = x[image]](i64 at) { return offset(row, at) * terms[at] + shifts[at]; });
  }
  return true;
}

inline Run prepare_batch_norm_training(const Task& task) {
  if (const auto [images, channels, count] = axis_of(task.shape(0), 1); images > 0 && channels >= 16 && count == 1)
    return task.type(0).dtype == DType::f32 ? run_batch_norm_of_rows<float> : run_batch_norm_of_rows<double>;
  return task.type(0).dtype == DType::f32 ? run_batch_norm_training<float> : run_batch_norm_training<double>;
}

inline Needs measure_batch_norm_training(const Task& task) {
  const auto [images, channels, count] = axis_of(task.shape(0), 1);
  return {.scratch = channels == 0 ? 0 : bytes_of<char>(images * count * element_size(task.type(0)))};
}

constexpr Kernel batch_norm_training() {
  return calling<&Simd::rescale, &Simd::moments, sum_routines>(
      {prepare_batch_norm_training, 0, measure_batch_norm_training});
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
  return calling<&Simd::rescale, &Simd::moments, &Simd::sum_f64>(
      {prepare_floating<run_group_norm<float>, run_group_norm<double>>});
}
constexpr Kernel instance_norm() { return group_norm(); }

}  // namespace wick::detail::kernels
