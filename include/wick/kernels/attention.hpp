// The kernel of attention. A block of queries meets the keys a block at a time, and each query keeps a running softmax,
// so the scratch memory stops growing at one block of scores.
#pragma once

#include <wick/kernels/gemm.hpp>
#include <wick/kernels/scalar.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

/// What attention does with rows and blocks of `T`.
template <class T>
struct AttentionRoutines;

template <>
struct AttentionRoutines<float> {
  const Simd& simd;
  float* room;  ///< For one panel.
  BinaryRow add_row = simd.binary(Op::add);
  BinaryRow multiply_row = simd.binary(Op::mul);
  UnaryRow exp_row = simd.unary(Op::exp);

  void add(float* x, const float* other, i64 count) const { add_row(x, other, x, count, 1, 1); }
  void scale(const float* x, float factor, float* y, i64 count) const { multiply_row(x, &factor, y, count, 1, 0); }
  float largest(const float* x, i64 count) const { return simd.largest(x, count); }
  /// `x = exp(x - top)`. Returns the sum.
  double exponentiate(float* x, float top, i64 count) const {
    const float shift = -top;
    add_row(x, &shift, x, count, 1, 0);
    exp_row(x, x, count);
    return simd.sum(x, count);
  }

  /// `c = a · bᵀ`
  void compare(Rows<const float> a, Rows<const float> b, Rows<float> c, i64 rows, i64 depth, i64 columns) const {
    const Product product{rows, depth, columns, a, b, c};
    // For a few queries, dot products with the keys where they lie cost less than transposing them.
    if (rows <= 8 || depth == 0) simd.multiply_transposed(product);
    else gemm(simd, product, TransposedSource{b, room});
  }
  /// `c += a · b`
  void blend(Rows<const float> a, Rows<const float> b, Rows<float> c, i64 rows, i64 depth, i64 columns) const {
    gemm_plain(simd, {rows, depth, columns, a, b, c, {c.data, c.stride}}, room);
  }
};

template <>
struct AttentionRoutines<double> {
  AttentionRoutines(const Simd& /*simd*/, double* /*room*/) {}

  static void add(double* x, const double* other, i64 count) {
    for (i64 at = 0; at < count; ++at) x[at] += other[at];
  }
  static void scale(const double* x, double factor, double* y, i64 count) {
    for (i64 at = 0; at < count; ++at) y[at] = x[at] * factor;
  }
  static double largest(const double* x, i64 count) {
    double top = x[0];
    for (i64 at = 1; at < count; ++at) top = scalar::maximum(top, x[at]);
    return top;
  }
  static double exponentiate(double* x, double top, i64 count) {
    double sum = 0;
    for (i64 at = 0; at < count; ++at) sum += x[at] = std::exp(x[at] - top);
    return sum;
  }

  static void compare(Rows<const double> a, Rows<const double> b, Rows<double> c, i64 rows, i64 depth, i64 columns) {
    for (i64 row = 0; row < rows; ++row) {
      for (i64 column = 0; column < columns; ++column) {
        double sum = 0;
        for (i64 step = 0; step < depth; ++step) sum += a[row][step] * b[column][step];
        c[row][column] = sum;
      }
    }
  }
  static void blend(Rows<const double> a, Rows<const double> b, Rows<double> c, i64 rows, i64 depth, i64 columns) {
    for (i64 row = 0; row < rows; ++row)
      for (i64 step = 0; step < depth; ++step)
        for (i64 column = 0; column < columns; ++column) c[row][column] += a[row][step] * b[step][column];
  }
};

/// The sizes of one head, and the parts of the scratch memory in elements.
struct AttentionPlan {
  static constexpr i64 block_queries = 16 * tile_rows;
  static constexpr i64 block_keys = block_depth;

  i64 queries = 0;
  i64 keys = 0;
  i64 depth = 0;
  i64 width = 0;
  i64 scores_at = 0;
  i64 scores_stride = 0;
  i64 scaled_at = 0;
  i64 bias_at = 0;
  i64 scratch = 0;
};

inline AttentionPlan plan_attention(const Task& task) {
  const auto last = [&task](int operand, int back) { return task.shape(operand)[task.shape(operand).rank - back]; };
  AttentionPlan plan{last(0, 2), last(1, 2), last(0, 1), last(2, 1)};
  const i64 rows = lesser(plan.queries, AttentionPlan::block_queries);
  plan.scores_stride = task.simd->padded(lesser(plan.keys, AttentionPlan::block_keys));
  plan.scores_at = panel_floats(*task.simd, greater(plan.depth, plan.keys));
  plan.bias_at = plan.scores_at + rows * plan.scores_stride;
  plan.scaled_at = plan.bias_at + plan.scores_stride;
  plan.scratch = plan.scaled_at + rows * plan.depth;
  return plan;
}

/// Where an operand's matrix for matrix number `head` of the result starts, in elements. Along a dimension in which the
/// operand is smaller, runs of the result's matrices share one of its own: that is both broadcasting and grouping.
inline i64 head_offset(const Shape& operand, const Shape& result, i64 head) {
  i64 offset = 0;
  for (int back = 3; back <= operand.rank; ++back) {
    const i64 size = result[result.rank - back];
    const int own = operand.rank - back;
    offset += head % size / (size / operand[own]) * stride_of(operand, own);
    head /= size;
  }
  return offset;
}

/// Computes one block of queries at a time.
template <class T>
class Attention {
 public:
  explicit Attention(const Task& task)
      : task_{task},
        plan_{task.get_plan<AttentionPlan>()},
        scratch_{static_cast<T*>(task.scratch)},
        routines_{*task.simd, scratch_} {}

  void attend(i64 head, i64 first_query) {
    const i64 rows = lesser(AttentionPlan::block_queries, plan_.queries - first_query);
    const bool is_causal = task_.attributes[0] != 0;
    const i64 keys = is_causal ? lesser(plan_.keys, first_query + rows) : plan_.keys;
    const Rows<const T> key{task_.input<T>(1) + offset(1, head), plan_.depth};
    const Rows<const T> value{task_.input<T>(2) + offset(2, head), plan_.width};
    const Rows<T> result{task_.output<T>() + (head * plan_.queries + first_query) * plan_.width, plan_.width};
    const Rows<T> scores{scratch_ + plan_.scores_at, plan_.scores_stride};
    const i64 mask = task_.input_count > 3 ? offset(3, head) : 0;
    const Rows<const T> query = scaled_queries(head, first_query, rows);
    zero_bytes(result.data, rows * plan_.width * element);
    for (i64 row = 0; row < rows; ++row) running_[row] = {lowest, 0};
    for (i64 first = 0; first < keys; first += AttentionPlan::block_keys) {
      const i64 count = lesser(AttentionPlan::block_keys, keys - first);
      routines_.compare(query, {key[first], key.stride}, scores, rows, plan_.depth, count);
      for (i64 row = 0; row < rows; ++row) {
        if (task_.input_count > 3) routines_.add(scores[row], bias(mask, first_query + row, first), count);
        const i64 seen = is_causal ? clamp(first_query + row + 1 - first, 0, count) : count;
        const i64 weighed = weigh(scores[row], seen, running_[row], result[row]);
        zero_bytes(scores[row] + weighed, (count - weighed) * element);
      }
      routines_.blend({scores.data, scores.stride}, {value[first], value.stride}, result, rows, count, plan_.width);
    }
    // A query that may see no key has a total of zero, and its result stays zero.
    for (i64 row = 0; row < rows; ++row)
      if (const double total = running_[row].total; total != 0)
        routines_.scale(result[row], static_cast<T>(1 / total), result[row], plan_.width);
  }

 private:
  /// The softmax of one query so far: its largest score, and the sum of `exp(score - top)`.
  struct Running {
    T top;
    double total;
  };

  static constexpr T lowest = -std::numeric_limits<T>::infinity();
  static constexpr i64 element = sizeof(T);

  i64 offset(int operand, i64 head) const { return head_offset(task_.shape(operand), task_.output_shape(), head); }

  Rows<const T> scaled_queries(i64 head, i64 first, i64 rows) const {
    T* scaled = scratch_ + plan_.scaled_at;
    if (plan_.depth == 0) return {scaled, 0};
    const double factor = task_.attributes[1] != 0 ? task_.real(2) : 1 / std::sqrt(static_cast<double>(plan_.depth));
    const T* query = task_.input<T>(0) + offset(0, head) + first * plan_.depth;
    routines_.scale(query, static_cast<T>(factor), scaled, rows * plan_.depth);
    return {scaled, plan_.depth};
  }

  /// Zero where a key is allowed, and minus infinity elsewhere.
  static void convert_mask(const std::uint8_t* __restrict allowed, T* __restrict bias, i64 count) {
    constexpr i64 block = 16;
    i64 at = 0;
    // A loop of fixed length is the only kind that g++ vectorises at -O2.
    for (; at + block <= count; at += block)
      for (i64 i = 0; i < block; ++i) bias[at + i] = allowed[at + i] != 0 ? 0 : lowest;
    for (; at < count; ++at) bias[at] = allowed[at] != 0 ? 0 : lowest;
  }

  /// What the mask whose matrix starts at `start` adds to one query's scores for a block of keys.
  const T* bias(i64 start, i64 query, i64 first_key) {
    const Shape& shape = task_.shape(3);
    const bool by_key = shape.rank > 0 && shape[shape.rank - 1] != 1;
    const bool by_query = shape.rank > 1 && shape[shape.rank - 2] != 1;
    const bool is_bool = task_.type(3).dtype == DType::boolean;
    start += (by_query ? query * shape[shape.rank - 1] : 0) + (by_key ? first_key : 0);
    if (by_key && !is_bool) return task_.input<T>(3) + start;
    T* row = scratch_ + plan_.bias_at;
    // A padding mask is the same for every query, so it is converted once for them all.
    if (start == converted_) return row;
    converted_ = start;
    if (by_key) {
      convert_mask(task_.input<std::uint8_t>(3) + start, row,
                   lesser(AttentionPlan::block_keys, plan_.keys - first_key));
    } else {
      T all = 0;
      if (is_bool) convert_mask(task_.input<std::uint8_t>(3) + start, &all, 1);
      else all = read<T>(task_.data[3], start);
      fill(&all, element, row, plan_.scores_stride);
    }
    return row;
  }

  /// Turns scores into weights, and rescales what was summed under an earlier, smaller top. Returns how many weights it
  /// wrote; the others are zero.
  i64 weigh(T* scores, i64 count, Running& running, T* result) const {
    if (count == 0) return 0;
    const T top = scalar::maximum(running.top, routines_.largest(scores, count));
    if (top == lowest) return 0;
    if (running.total != 0 && top != running.top) {
      const T shrink = std::exp(running.top - top);
      routines_.scale(result, shrink, result, plan_.width);
      running.total *= shrink;
    }
    running = {top, running.total + routines_.exponentiate(scores, top, count)};
    return count;
  }

  const Task& task_;
  const AttentionPlan& plan_;
  T* scratch_;
  AttentionRoutines<T> routines_;
  i64 converted_ = -1;  ///< Where in the mask the bias in the scratch memory comes from.
  Running running_[AttentionPlan::block_queries];
};

template <class T>
bool run_attention(const Task& task) {
  const Shape& result = task.output_shape();
  Attention<T> attention{task};
  for (i64 head = 0, heads = result.numel(0, result.rank - 2); head < heads; ++head)
    for (i64 first = 0; first < result[result.rank - 2]; first += AttentionPlan::block_queries)
      attention.attend(head, first);
  return true;
}

inline Run prepare_attention(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  task.make_plan<AttentionPlan>() = plan_attention(task);
  return task.type(0).dtype == DType::f32 ? run_attention<float> : run_attention<double>;
}

inline Needs measure_attention(const Task& task) {
  return {.scratch = bytes_of<char>(plan_attention(task).scratch * element_size(task.type(0)))};
}

constexpr Kernel scaled_dot_product_attention() {
  return {prepare_attention, sizeof(AttentionPlan), measure_attention};
}

}  // namespace wick::detail::kernels
