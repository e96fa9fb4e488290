// The kernels of linear layers, with or without an epilogue, and of batched matrix products.
#pragma once

#include <wick/kernels/parallel.hpp>
#include <wick/kernels/product/epilogue.hpp>
#include <wick/kernels/product/gemm.hpp>
#include <wick/kernels/product/row_product.hpp>
#include <wick/kernels/sum.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

struct MatrixPlan {
  i64 rows = 0;
  i64 depth = 0;
  i64 columns = 0;
  bool transposed = false;  ///< The right operand is [columns, depth].
  Epilogue epilogue{};
  Walk<2> batches{};
  void (*compute)(const MatrixPlan& plan, const void* a, const void* b, const void* bias, void* c) = nullptr;
};

/// One result, which for f64 is without any rounding to speak of.
template <class T>
void multiply_row_and_column(const MatrixPlan& plan, const void* a, const void* b, const void* bias, void* c) {
  const i64 stride = plan.transposed ? 1 : plan.columns;
  const T sum =
      sum_of<T>(plan.depth, [&](i64 step) { return scalar::mul(read<T>(a, step), read<T>(b, step * stride)); });
  write(c, 0, scalar::add(bias ? read<T>(bias, 0) : T{}, sum));
}

inline bool run_matrix_loops(const Task& task) {
  const auto& plan = task.get_plan<MatrixPlan>();
  const i64 size = element_size(task.type(0));
  char* c = task.output<char>();
  Cursor at{plan.batches};
  do {
    for (i64 row = 0; row < plan.rows; ++row) {
      for (i64 column = 0; column < plan.columns; ++column, c += size) {
        plan.compute(
            plan, task.input<char>(0) + (at[0] + row * plan.depth) * size,
            task.input<char>(1) + (at[1] + column * (plan.transposed ? plan.depth : lesser(plan.depth, 1))) * size,
            task.input_count > 2 ? task.input<char>(2) + column * size : nullptr, c);
      }
    }
  } while (at.advance());
  return true;
}

/// Takes panels of the right operand: in f64, or for a matmul of integers, which has no bias.
template <class T>
bool run_matrix_panels(const Task& task) {
  const auto& plan = task.get_plan<MatrixPlan>();
  const i64 columns = plan.columns;
  Rows<T> c{task.output<T>(), columns};
  Cursor at{plan.batches};
  do {
    const Rows<const T> a{task.input<T>(0) + at[0], plan.depth};
    const Rows<const T> b{task.input<T>(1) + at[1], plan.transposed ? plan.depth : columns};
    if (task.input_count > 2)
      copy_runs({task.input<char>(2), 0}, {reinterpret_cast<char*>(c.data), columns * i64{sizeof(T)}}, plan.rows,
                columns * i64{sizeof(T)});
    else std::memset(c.data, 0, bytes_of<T>(plan.rows * columns));
    if constexpr (std::is_same_v<T, double>) {
      gemm_f64(*task.simd, {plan.rows, plan.depth, columns, a, nullptr, c}, b, plan.transposed, true);
    } else {
      constexpr i64 width = 32;
      const auto add_product = [](T sum, T left, T right) { return scalar::add(sum, scalar::mul(left, right)); };
      const i64 depth = plan.depth;
      i64 first = 0;
      for (; first + width <= columns; first += width) {
        for (i64 row = 0; row < plan.rows; ++row) {
          T sums[width]{};
          for (i64 step = 0; step < depth; ++step)
            fill_block<width>(sums, [&, left = a[row][step], right = b[step] + first](i64 lane) {
              return add_product(sums[lane], left, right[lane]);
            });
          std::memcpy(c[row] + first, sums, sizeof sums);
        }
      }
      for (i64 row = 0; row < plan.rows && first < columns; ++row)
        for (i64 step = 0; step < depth; ++step)
          for (i64 column = first; column < columns; ++column)
            c[row][column] = add_product(c[row][column], a[row][step], b[step][column]);
    }
    c.data = c[plan.rows];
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
          .row_bias = nullptr,
          .residual = {task.input_count > 3 ? task.input<float>(3) : nullptr, plan.columns},
          .bounds = plan.epilogue.clamping()};
}

/// How a block of an f32 product with one right operand is computed.
enum class ProductRoute : std::uint8_t {
  packed_blocks,
  packed_panels,
  packed_streams,
  plain,
  transposed,
  dot_products
};

WICK_INLINE ProductRoute product_route(const Task& task, i64 rows_of_block) {
  // Up to this many rows or columns, dot products cost less than transposing the weight. Long ones are worth more.
  constexpr i64 few = 8;
  const auto& plan = task.get_plan<MatrixPlan>();
  if (task.packed) {
    if (rows_of_block > tile_rows || plan.depth > longest_run) return ProductRoute::packed_blocks;
    return is_worth_streaming(plan.rows, plan.depth, plan.columns) ? ProductRoute::packed_streams
                                                                   : ProductRoute::packed_panels;
  }
  if (!plan.transposed) return ProductRoute::plain;
  const i64 few_rows = plan.depth >= 256 ? 4 * few : few;
  return plan.rows > few_rows && plan.columns > few / 2 ? ProductRoute::transposed : ProductRoute::dot_products;
}

/// Computes the block of the task's product that starts at `column`, which is the start of a panel.
[[gnu::noinline]] inline void multiply_block(const Task& task, Product block, i64 column, void* scratch) {
  const ProductRoute route = product_route(task, block.rows);
  const Simd& simd = *task.simd;
  const auto& plan = task.get_plan<MatrixPlan>();
  const Activation& activation = plan.epilogue.activation;
  if (task.packed) {
    const PackedSource packed{static_cast<const float*>(task.packed) + column * block.depth, block.depth};
    if (route == ProductRoute::packed_blocks) return gemm(simd, block, packed, 0, activation);
    const bool streams = route == ProductRoute::packed_streams;
    const i64 done = streams ? multiply_streaming(simd, block, packed, this_cpu().streams) : 0;
    Product rest = block_of(block, 0, block.rows, done, block.columns - done);
    gemv(simd, rest, {packed.panels + done * block.depth, block.depth});
  } else {
    block.b.data += plan.transposed ? column * block.depth : column;
    if (route == ProductRoute::plain) return gemm_plain(simd, block, scratch, activation);
    if (route == ProductRoute::transposed)
      return gemm(simd, block, TransposedSource{block.b, static_cast<float*>(scratch)}, 0, activation);
    multiply_dots(simd, block);
  }
  activate(block, activation);
}

/// Gives each thread a band of columns, so that no weight is fetched twice, unless there are too few to go round.
WICK_SMALL inline void share_product(const Task& task, const Product& whole, i64 threads) {
  const i64 width = task.simd->panel_width;
  const i64 panels = ceil_divide(whole.columns, width);
  const bool by_columns = panels % threads == 0 || panels > 4 * threads || whole.rows < threads * tile_rows;
  const i64 parts = by_columns ? lesser(threads, panels) : threads;
  for_each_part(task, threads, parts, [&](i64 part, void* scratch) {
    const Interval own =
        by_columns ? part_of(whole.columns, width, parts, part) : part_of(whole.rows, tile_rows, parts, part);
    if (by_columns) multiply_block(task, block_of(whole, 0, whole.rows, own.first, own.size()), own.first, scratch);
    else multiply_block(task, block_of(whole, own.first, own.size(), 0, whole.columns), 0, scratch);
  });
}

/// One right operand for all rows: a linear layer, or a matmul that is not batched on the right.
inline bool run_single_product(const Task& task) {
  const Product product = first_product(task);
  const i64 threads = task.team ? threads_for(task, times(product.rows * product.columns, product.depth)) : 1;
  if (threads > 1) share_product(task, product, threads);
  else multiply_block(task, product, 0, task.thread_scratch);
  return true;
}

inline bool run_batched_product(const Task& task) {
  const Product first = first_product(task);
  const i64 elements = task.output_shape().numel();
  const i64 batches = elements / (first.rows * first.columns);
  const i64 threads = lesser(threads_for(task, times(elements, first.depth)), batches);
  for_each_part(task, threads, threads, [&](i64 part, void* scratch) {
    const auto [start, end] = part_of(batches, 1, threads, part);
    Cursor at{task.get_plan<MatrixPlan>().batches, start};
    for (i64 batch = start; batch < end; ++batch, at.advance()) {
      Product product = first;
      product.a.data += at[0];
      product.b.data += at[1];
      product.c.data += batch * first.rows * first.columns;
      gemm_plain(*task.simd, product, scratch);
    }
  });
  return true;
}

WICK_COLD inline MatrixPlan plan_single_product(const Task& task, bool transposed, const Epilogue& epilogue = {}) {
  const Shape& a = task.shape(0);
  const Shape& result = task.output_shape();
  return {a.numel(0, a.rank - 1), a[a.rank - 1], result[result.rank - 1], transposed, epilogue};
}

/// For an f32 product of some depth, whose `MatrixPlan` is made.
WICK_COLD inline Run choose_single_product(const Task& task) {
  static_assert(sizeof(RowPlan) <= sizeof(MatrixPlan));
  const auto& plan = task.get_plan<MatrixPlan>();
  const Run row = plan_row_product(task, plan.rows, plan.depth, plan.columns, plan.epilogue);
  return row ? row : run_single_product;
}

template <bool Transposed>
Run prepare_matrix(const Task& task, MatrixPlan& plan) {
  const Shape& a = task.shape(0);
  const Shape& b = task.shape(1);
  const bool batched = !Transposed && b.numel(0, b.rank - 2) != 1;
  plan = plan_single_product(task, Transposed);
  if (batched) {
    plan.rows = a[a.rank - 2];
    plan.batches = broadcast_walk<2>(task, 2);
  }
  if (task.type(0).dtype == DType::f32 && plan.depth > 0)
    return batched ? run_batched_product : choose_single_product(task);
  const bool takes_panels = !WICK_MICROCONTROLLER && plan.columns >= 4 && plan.depth > 0 && plan.depth <= longest_run;
  return with_number(task.type(0).dtype, [&]<class T>(T) -> Run {
    if constexpr (std::is_same_v<T, double>) {
      if (takes_panels && task.simd->multiply_matrices_f64) return task.simd->multiply_matrices_f64;
    } else if constexpr (std::is_integral_v<T> && !Transposed) {
      if (takes_panels) return retargeted<run_matrix_panels<T>>(*task.simd);
    }
    plan.compute = multiply_row_and_column<T>;
    return run_matrix_loops;
  });
}

/// Whether a linear layer's weight is [in, out]. Only a fused one has the attribute.
inline bool has_inputs_first(const Task& task) {
  return task.attribute_count > 0 && task.attributes[ops::epilogue_attribute_count] != 0;
}

inline Run prepare_fused_linear(const Task& task, MatrixPlan& plan) {
  plan = plan_single_product(task, !has_inputs_first(task), epilogue_of(task));
  return choose_single_product(task);
}

template <bool IsLinear>
WICK_COLD Needs measure_product(const Task& task) {
  const bool transposed = IsLinear && !has_inputs_first(task);
  const Shape& b = task.shape(1);
  if (task.type(1).dtype != DType::f32 || b.numel() == 0) return {};
  const i64 depth = b[b.rank - (transposed ? 1 : 2)];
  const i64 columns = b[b.rank - (transposed ? 2 : 1)];
  // A panel of one or two columns would be nearly all padding.
  const bool packs = task.is_frozen(1) && b.rank == 2 && columns > 2;
  if (packs) return {.packed = bytes_with_flag(*task.simd, depth, columns), .held = 1U << 1};
  return {.thread_scratch = bytes_of<float>(panel_floats(*task.simd, depth))};
}

template <bool IsLinear>
WICK_COLD void pack_product(const Task& task, void* packed) {
  const bool transposed = IsLinear && !has_inputs_first(task);
  const Rows<const float> b{task.input<float>(1), task.shape(1)[1]};
  const i64 depth = task.shape(1)[transposed ? 1 : 0];
  const i64 columns = task.shape(1)[transposed ? 0 : 1];
  if (transposed) PackedSource::pack<TransposedSource>(*task.simd, b, depth, columns, packed);
  else PackedSource::pack<PlainSource>(*task.simd, b, depth, columns, packed);
  flag_finite_weights(task, depth, columns, packed);
}

constexpr void add_f64_matrices(Simd& simd) {
  if (WICK_MICROCONTROLLER || simd.has_slow_f64) return;
  add_routine<&Simd::multiply_f64>(simd);
  simd.multiply_matrices_f64 = run_matrix_panels<double>;
}

template <bool IsLinear, auto Prepare>
constexpr Kernel matrix_product() {
  return calling<gemm_f32_routines, add_f64_matrices, &Simd::multiply_packed_row, &Simd::multiply_row_by_column,
                 streaming_routines>(planned<Prepare, measure_product<IsLinear>, pack_product<IsLinear>>);
}

constexpr Kernel linear() { return matrix_product<true, prepare_matrix<true>>(); }
constexpr Kernel fused_linear() { return matrix_product<true, prepare_fused_linear>(); }
constexpr Kernel matmul() { return matrix_product<false, prepare_matrix<false>>(); }

}  // namespace wick::detail::kernels
