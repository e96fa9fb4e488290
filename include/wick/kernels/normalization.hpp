// Kernels that rescale values by statistics of their own.
#pragma once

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
  const double shift = Logarithm ? std::log(weight) : 0;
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
Run prepare_softmax(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  const bool single = task.type(0).dtype == DType::f32;
  const UnaryRow vector_row = Logarithm ? task.simd->log_softmax : task.simd->softmax;
  task.make_plan<SoftmaxPlan>() = {single ? vector_row : softmax_row<Logarithm>,
                                   axis_of(task.shape(0), task.attributes[0])};
  return single ? run_softmax<float> : run_softmax<double>;
}

inline Needs measure_softmax(const Task& task) {
  const auto [outer, size, inner] = axis_of(task.shape(0), task.attributes[0]);
  if (outer == 0 || inner <= 1) return {};
  return {.scratch = bytes_of<char>((lesser(SoftmaxPlan::block, inner) + 1) * size * element_size(task.type(0)))};
}

constexpr Kernel softmax() {
  return calling<&Simd::softmax>({prepare_softmax<false>, sizeof(SoftmaxPlan), measure_softmax});
}
constexpr Kernel log_softmax() {
  return calling<&Simd::log_softmax>({prepare_softmax<true>, sizeof(SoftmaxPlan), measure_softmax});
}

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

inline void layer_norm_row(const Simd& simd, const double* x, const double* weight, const double* bias, double* y,
                           i64 count, double epsilon) {
  const auto [centre, variance] = moments_of(simd, x, count);
  const double scale = 1 / std::sqrt(variance + epsilon);
  for (i64 at = 0; at < count; ++at)
    y[at] = (x[at] - centre) * scale * (weight ? weight[at] : 1) + (bias ? bias[at] : 0);
}

template <class T>
bool run_layer_norm(const Task& task) {
  const Shape& shape = task.shape(0);
  const int split = shape.rank - (task.attribute_count - 1);
  const i64 rows = shape.numel(0, split);
  const i64 count = shape.numel(split, shape.rank);
  const T* weight = task.input_count > 1 ? task.input<T>(1) : nullptr;
  const T* bias = task.input_count > 2 ? task.input<T>(2) : nullptr;
  for (i64 row = 0; row < rows; ++row) {
    const T* x = task.input<T>(0) + row * count;
    T* y = task.output<T>() + row * count;
    if constexpr (std::is_same_v<T, float>) task.simd->layer_norm(x, weight, bias, y, count, task.real(0));
    else layer_norm_row(*task.simd, x, weight, bias, y, count, task.real(0));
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
  const T* weight = task.input_count > 1 ? task.input<T>(1) : nullptr;
  const BinaryRow multiply = task.simd->binary(Op::mul);
  for (i64 first = 0, end = shape.numel(); first < end; first += count) {
    const T* x = task.input<T>(0) + first;
    T* y = task.output<T>() + first;
    double squares = 0;
    if constexpr (std::is_same_v<T, float>) {
      multiply(x, x, y, count, 1, 1);
      squares = task.simd->sum(y, count);
    } else {
      squares = sum_of<double>(count, [x](i64 at) { return x[at] * x[at]; });
    }
    const auto scale = static_cast<T>(1 / std::sqrt(squares / static_cast<double>(count) + task.real(0)));
    if constexpr (std::is_same_v<T, float>) {
      multiply(x, &scale, y, count, 1, 0);
      if (weight) multiply(y, weight, y, count, 1, 1);
    } else {
      for (i64 at = 0; at < count; ++at) y[at] = x[at] * scale * (weight ? weight[at] : 1);
    }
  }
  return true;
}

constexpr Kernel rms_norm() {
  return calling<&Simd::sum, Op::mul>({prepare_floating<run_rms_norm<float>, run_rms_norm<double>>});
}

}  // namespace wick::detail::kernels
