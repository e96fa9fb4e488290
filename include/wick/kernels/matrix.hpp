// The kernels of linear layers and batched matrix products.
#pragma once

#include <wick/kernels/gemm.hpp>
#include <wick/kernels/scalar.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

struct MatrixPlan {
  i64 rows = 0;
  i64 depth = 0;
  i64 columns = 0;
  bool transposed = false;  ///< The right operand is [columns, depth].
  Walk<2> batches{};
};

/// Serves every type but f32, and f32 when the depth is zero.
template <class T>
bool run_matrix_loops(const Task& task) {
  const auto& [rows, depth, columns, transposed, batches] = task.get_plan<MatrixPlan>();
  const i64 step_stride = transposed ? 1 : columns;
  const i64 column_stride = transposed ? depth : 1;
  i64 written = 0;
  Cursor at{batches};
  do {
    for (i64 row = 0; row < rows; ++row) {
      for (i64 column = 0; column < columns; ++column) {
        T sum = task.input_count > 2 ? read<T>(task.data[2], column) : T{};
        for (i64 step = 0; step < depth; ++step) {
          const T left = read<T>(task.data[0], at[0] + row * depth + step);
          const T right = read<T>(task.data[1], at[1] + column * column_stride + step * step_stride);
          sum = scalar::add(sum, scalar::mul(left, right));
        }
        write(task.output<T>(), written++, sum);
      }
    }
  } while (at.advance());
  return true;
}

/// The product of the first matrices of the task's operands.
WICK_INLINE Product first_product(const Task& task) {
  const auto& plan = task.get_plan<MatrixPlan>();
  return {.rows = plan.rows,
          .depth = plan.depth,
          .columns = plan.columns,
          .a = {task.input<float>(0), plan.depth},
          .b = {task.input<float>(1), plan.transposed ? plan.depth : plan.columns},
          .c = {task.output<float>(), plan.columns},
          .addend = {task.input_count > 2 ? task.input<float>(2) : nullptr, 0},
          .row_bias = nullptr};
}

/// One right operand for all rows: a linear layer, or a matmul that is not batched on the right.
template <bool Transposed>
bool run_single_product(const Task& task) {
  // Up to this many rows or columns, dot products cost less than transposing the weight.
  constexpr i64 few = 8;
  const Simd& simd = *task.simd;
  Product product = first_product(task);
  const PackedSource packed{static_cast<const float*>(task.packed), product.depth};
  if (task.packed && product.rows <= tile_rows) gemv(simd, product, packed);
  else if (task.packed) gemm(simd, product, packed);
  else if constexpr (!Transposed) gemm_plain(simd, product, task.scratch);
  else if (product.rows <= few || product.columns <= few / 2) simd.multiply_transposed(product);
  else gemm(simd, product, TransposedSource{product.b, static_cast<float*>(task.scratch)});
  return true;
}

inline bool run_batched_product(const Task& task) {
  Product product = first_product(task);
  Cursor at{task.get_plan<MatrixPlan>().batches};
  do {
    product.a.data = task.input<float>(0) + at[0];
    product.b.data = task.input<float>(1) + at[1];
    gemm_plain(*task.simd, product, task.scratch);
    product.c.data += product.rows * product.columns;
  } while (at.advance());
  return true;
}

template <bool Transposed>
Run prepare_matrix(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  const Shape& a = task.shape(0);
  const Shape& b = task.shape(1);
  const Shape& result = task.output_shape();
  const bool batched = !Transposed && b.numel(0, b.rank - 2) != 1;
  auto& plan = task.make_plan<MatrixPlan>();
  plan.rows = batched ? a[a.rank - 2] : a.numel(0, a.rank - 1);
  plan.depth = a[a.rank - 1];
  plan.columns = result[result.rank - 1];
  plan.transposed = Transposed;
  if (batched) plan.batches = broadcast_walk<2>(task, 2);
  if (task.type(0).dtype == DType::f32 && plan.depth > 0)
    return batched ? run_batched_product : run_single_product<Transposed>;
  return with_element(task.type(0).dtype, []<class T>(T) -> Run {
    if constexpr (std::is_same_v<T, bool>) return nullptr;
    else return run_matrix_loops<T>;
  });
}

template <bool Transposed>
Needs measure_matrix(const Task& task) {
  const Shape& b = task.shape(1);
  if (task.type(1).dtype != DType::f32 || b.numel() == 0) return {};
  const i64 depth = b[b.rank - (Transposed ? 1 : 2)];
  const i64 columns = b[b.rank - (Transposed ? 2 : 1)];
  // A panel of one or two columns would be nearly all padding.
  const bool packs = (task.frozen & 2) != 0 && b.rank == 2 && columns > 2;
  if (packs) return {.packed = PackedSource::bytes(*task.simd, depth, columns)};
  return {.scratch = bytes_of<float>(panel_floats(*task.simd, depth))};
}

inline void pack_linear(const Task& task, void* packed) {
  const Shape& weight = task.shape(1);
  PackedSource::pack<TransposedSource>(*task.simd, {task.input<float>(1), weight[1]}, weight[1], weight[0], packed);
}

inline void pack_matmul(const Task& task, void* packed) {
  const Shape& b = task.shape(1);
  PackedSource::pack<PlainSource>(*task.simd, {task.input<float>(1), b[1]}, b[0], b[1], packed);
}

constexpr Kernel linear() { return {prepare_matrix<true>, sizeof(MatrixPlan), measure_matrix<true>, pack_linear}; }
constexpr Kernel matmul() { return {prepare_matrix<false>, sizeof(MatrixPlan), measure_matrix<false>, pack_matmul}; }

}  // namespace wick::detail::kernels
