// The kernel of attention. A block of queries meets the keys a block at a time, and each query keeps a running softmax,
// so the scratch memory stops growing at one block of scores.
#pragma once

#include <cstring>

#include <wick/kernels/parallel.hpp>
#include <wick/kernels/product/gemm.hpp>
#include <wick/kernels/scalar.hpp>
#include <wick/kernels/walk.hpp>
#include <wick/ops/fused/attention.hpp>

namespace wick::detail::kernels {

/// Where the matrices of one operand, or of the result, lie among its elements.
struct HeadLayout {
  Shape shape{};  ///< [..., length, features]
  i64 strides[max_rank]{};
  i64 start = 0;

  HeadLayout() = default;
  HeadLayout(const Shape& stored, const ops::HeadView& view) : shape{stored} {
    const int rank = stored.rank;
    for (int dim = 0; dim < rank; ++dim) {
      const int from = ops::stored_dim(dim, rank, view.shift);
      shape[dim] = stored[from];
      strides[dim] = stride_of(stored, from);
    }
    if (view.length != max_elements) shape[rank - 2] = view.length;
    if (view.heads == max_elements) return;
    shape[rank - 3] = view.heads;
    start = view.first_head * strides[rank - 3];
  }

  i64 length() const { return shape[shape.rank - 2]; }
  i64 features() const { return shape[shape.rank - 1]; }

  /// Takes each run of `count` heads, which have one row each, as the rows of one head.
  void group_heads(i64 count) {
    const int heads = shape.rank - 3;
    shape[heads] /= count;
    shape[heads + 1] = count;
    strides[heads + 1] = strides[heads];
    strides[heads] *= count;
  }

  /// Where the matrix for matrix number `head` of the result starts. Along a dimension in which this is smaller, runs
  /// of the result's matrices share one of its own: that is both broadcasting and grouping.
  i64 offset(const Shape& result, i64 head) const {
    i64 offset = start;
    for (int back = 3; back <= shape.rank; ++back) {
      const i64 size = result[result.rank - back];
      const int own = shape.rank - back;
      offset += head % size / (size / shape[own]) * strides[own];
      head /= size;
    }
    return offset;
  }
};

/// The parts of a thread's scratch memory, in elements. The scores come first.
struct AttentionScratch {
  /// So many queries share one copy of a block of keys and values,
  static constexpr i64 block_queries = block_rows;
  /// and so many of them have scores at once, which then stay in the first-level cache.
  static constexpr i64 group_queries = 4 * tile_rows;
  static constexpr i64 block_keys = block_depth;
  /// Up to this many queries, reading keys and values where they lie costs less than copying them.
  static constexpr i64 few_queries = 8;

  i64 scores_stride = 0;
  i64 bias_at = 0;
  i64 values_at = 0;
  i64 keys_at = 0;
  i64 widened_at = 0;  ///< A block of f16 keys as f32, and then their values.
  i64 size = 0;

  AttentionScratch() = default;
  AttentionScratch(const Simd& simd, const HeadLayout& query, const HeadLayout& key, const HeadLayout& value,
                   bool widens)
      : scores_stride{simd.padded(lesser(key.length(), block_keys))},
        bias_at{clamp(query.length(), few_queries, group_queries) * scores_stride},
        values_at{bias_at + scores_stride},
        keys_at{values_at + scores_stride * simd.padded(value.features())},
        widened_at{keys_at + (query.length() > few_queries ? scores_stride * key.features() : 0)},
        size{widened_at + (widens ? scores_stride * (key.features() + value.features()) : 0)} {}
};

/// How a block of queries reads the f32 keys and values.
enum class AttentionRoute : std::uint8_t { in_place, packed };

constexpr AttentionRoute attention_route(i64 queries, i64 depth) {
  return queries > AttentionScratch::few_queries && depth > 0 ? AttentionRoute::packed : AttentionRoute::in_place;
}

struct AttentionPlan {
  HeadLayout query;
  HeadLayout key;
  HeadLayout value;
  HeadLayout mask;
  HeadLayout result;
  AttentionScratch scratch;
  double scale = 1;
};

/// Some keys, and their values.
template <class T>
struct KeyBlock {
  Rows<const T> keys;
  Rows<const T> values;
  i64 count = 0;
  i64 depth = 0;
  i64 width = 0;
};

/// What attention does with one block of keys and values of type `T`.
template <class T>
class AttentionRoutines;

template <>
class AttentionRoutines<float> {
 public:
  AttentionRoutines(const Simd& simd, const KeyBlock<float>& block, i64 queries, float* key_room, float* value_room)
      : simd_{simd},
        block_{block},
        is_packed_{attention_route(queries, block.depth) == AttentionRoute::packed},
        key_room_{key_room},
        value_room_{value_room} {
    if (!is_packed_) return;
    PackedSource::pack<TransposedSource>(simd, block.keys, block.depth, block.count, key_room);
    PackedSource::pack<PlainSource>(simd, block.values, block.count, block.width, value_room);
  }

  static void scale(const Simd& simd, float* x, float factor, i64 count) {
    simd.binary(Op::mul)(x, &factor, x, count, 1, 0);
  }

  float weigh(float* scores, const float* bias, i64 count, float scale, float& top) const {
    return simd_.weigh_scores(scores, bias, count, scale, top);
  }

  /// `scores = queries · keysᵀ`, for at least the first `count` keys.
  void compare(Rows<const float> queries, Rows<float> scores, i64 rows, i64 count) const {
    if (!is_packed_) return multiply_dots(simd_, {rows, block_.depth, count, queries, block_.keys, scores});
    const i64 in_whole_panels = lesser(block_.count, ceil_divide(count, simd_.panel_width) * simd_.panel_width);
    gemm(simd_, {rows, block_.depth, in_whole_panels, queries, {}, scores}, PackedSource{key_room_, block_.depth});
  }

  /// `result = weights · values`, for the first `count` values, or with `adds` that much more than it was.
  void blend(Rows<const float> weights, Rows<float> result, i64 rows, i64 count, bool adds) const {
    const Product product{
        rows, count, block_.width, weights, block_.values, result, {adds ? result.data : nullptr, result.stride}};
    if (is_packed_) gemm(simd_, product, PackedSource{value_room_, block_.count});
    else gemm_plain(simd_, product, value_room_);
  }

 private:
  const Simd& simd_;
  KeyBlock<float> block_;
  bool is_packed_;
  float* key_room_;
  float* value_room_;
};

template <>
class AttentionRoutines<double> {
 public:
  AttentionRoutines(const Simd& simd, const KeyBlock<double>& block, i64 /*queries*/, double* /*key_room*/,
                    double* /*value_room*/)
      : simd_{simd}, block_{block} {}

  static void scale(const Simd& /*simd*/, double* x, double factor, i64 count) {
    for (i64 at = 0; at < count; ++at) x[at] *= factor;
  }

  double weigh(double* scores, const double* bias, i64 count, double scale, double& top) const {
    for (i64 at = 0; at < count; ++at) {
      scores[at] = scores[at] * scale + (bias ? bias[at] : 0);
      if (scores[at] > top) top = scores[at];
    }
    const double shift = top < std::numeric_limits<double>::lowest() ? 0 : top;
    fill_in_blocks(scores, count, [=](i64 at) { return scores[at] - shift; });
    simd_.exp_f64(scores, scores, count);
    return simd_.sum_f64(scores, count, nullptr).sum;
  }

  void compare(Rows<const double> queries, Rows<double> scores, i64 rows, i64 count) const {
    gemm_f64(simd_, {rows, block_.depth, count, queries, nullptr, scores}, block_.keys, true, false);
  }

  void blend(Rows<const double> weights, Rows<double> result, i64 rows, i64 count, bool adds) const {
    gemm_f64(simd_, {rows, count, block_.width, weights, nullptr, result}, block_.values, false, adds);
  }

 private:
  const Simd& simd_;
  KeyBlock<double> block_;
};

/// Computes one block of the queries of one head.
template <class T>
class Attention {
 public:
  Attention(const Task& task, void* scratch, i64 head, i64 first_query)
      : task_{task},
        plan_{task.get_plan<AttentionPlan>()},
        scratch_{static_cast<T*>(scratch)},
        head_{head},
        first_query_{first_query},
        mask_start_{plan_.mask.offset(plan_.result.shape, head)},
        queries_{corner(matrix(plan_.query, task.input<T>(0)), first_query, 0)},
        result_{corner(matrix(plan_.result, task.output<T>()), first_query, 0)} {}

  void attend() {
    const i64 rows = lesser(Scratch::block_queries, plan_.query.length() - first_query_);
    const i64 keys = seen_by(rows - 1, 0, plan_.key.length());
    const i64 width = plan_.value.features();
    for (i64 row = 0; row < rows; ++row) running_[row] = {lowest, 0};
    for (i64 first = 0; first < keys; first += Scratch::block_keys) {
      const i64 count = lesser(Scratch::block_keys, keys - first);
      const i64 depth = plan_.key.features();
      const KeyBlock<T> block{cached(1, plan_.key, first, count, 0),
                              cached(2, plan_.value, first, count, count * depth), count, depth, width};
      const Routines routines{*task_.simd, block, rows, scratch_ + plan_.scratch.keys_at,
                              scratch_ + plan_.scratch.values_at};
      for (i64 row = 0; row < rows; row += Scratch::group_queries)
        meet(routines, row, lesser(Scratch::group_queries, rows - row), first, block.count);
    }
    for (i64 row = 0; row < rows; ++row) {
      // A query that may see no key has a total of zero, and so is its result.
      const double total = running_[row].total;
      if (total != 0) Routines::scale(*task_.simd, result_[row], static_cast<T>(1 / total), width);
    }
  }

 private:
  using Routines = AttentionRoutines<T>;
  using Scratch = AttentionScratch;

  /// The softmax of one query so far: its largest score, and the sum of `exp(score - top)`.
  struct Running {
    T top;
    double total;
  };

  static constexpr T lowest = static_cast<T>(-math::infinity);
  static constexpr i64 element = sizeof(T);

  template <class Element>
  Rows<Element> matrix(const HeadLayout& layout, Element* elements) const {
    return {elements + layout.offset(plan_.result.shape, head_), layout.strides[layout.shape.rank - 2]};
  }

  /// Some rows of the keys or the values. Those of f16 are widened to `place` in the room for that.
  Rows<const T> cached(int operand, const HeadLayout& layout, i64 first, i64 count, i64 place) const {
    if constexpr (std::is_same_v<T, float>) {
      if (task_.type(operand).dtype == DType::f16) {
        const Rows<float> to{scratch_ + plan_.scratch.widened_at + place, layout.features()};
        task_.simd->widen_halves(corner(matrix(layout, task_.input<Half>(operand)), first, 0), to, count);
        return {to.data, to.stride};
      }
    }
    return corner(matrix(layout, task_.input<T>(operand)), first, 0);
  }

  /// How many of `count` keys from `first_key` on are not in the future of a query of the block.
  i64 seen_by(i64 row, i64 first_key, i64 count) const {
    return task_.attributes[0] != 0 ? clamp(first_query_ + row + 1 - first_key, 0, count) : count;
  }

  /// Adds a block of values to the results of a group of queries.
  void meet(const Routines& routines, i64 first_row, i64 rows, i64 first_key, i64 keys) {
    const i64 count = seen_by(first_row + rows - 1, first_key, keys);
    if (count == 0) return;
    const Rows<T> scores{scratch_, plan_.scratch.scores_stride};
    routines.compare(corner(queries_, first_row, 0), scores, rows, count);
    for (i64 row = first_row; row < first_row + rows; ++row) {
      T* own = scores[row - first_row];
      Running& running = running_[row];
      const i64 seen = seen_by(row, first_key, count);
      const T* added = task_.input_count > 3 ? bias(first_query_ + row, first_key) : nullptr;
      const T earlier = running.top;
      const T sum = routines.weigh(own, added, seen, static_cast<T>(plan_.scale), running.top);
      zero_bytes(own + seen, (count - seen) * element);
      if (running.total != 0 && running.top != earlier) {
        const T shrink = std::exp(earlier - running.top);
        Routines::scale(*task_.simd, result_[row], shrink, plan_.value.features());
        running.total *= shrink;
      }
      running.total += sum;
    }
    routines.blend({scores.data, scores.stride}, corner(result_, first_row, 0), rows, count, first_key > 0);
  }

  /// Zero where a key is allowed, and minus infinity elsewhere.
  static void convert_mask(const std::uint8_t* allowed, T* bias, i64 count) {
    // By its bits, since under -ffast-math clang assumes that no function returns an infinity.
    using Bits = std::conditional_t<std::is_same_v<T, float>, std::uint32_t, std::uint64_t>;
    constexpr auto hidden = std::bit_cast<Bits>(lowest);
    Bits words[Scratch::block_keys];
    fill_in_blocks(words, count, [allowed](i64 at) { return allowed[at] != 0 ? Bits{} : hidden; });
    std::memcpy(bias, words, bytes_of<T>(count));
  }

  /// What the mask adds to one query's scores for a block of keys.
  const T* bias(i64 query, i64 first_key) {
    const Shape& shape = task_.shape(3);
    const bool by_key = shape.rank > 0 && shape[shape.rank - 1] != 1;
    const bool by_query = shape.rank > 1 && shape[shape.rank - 2] != 1;
    const bool is_bool = task_.type(3).dtype == DType::boolean;
    const i64 start = mask_start_ + (by_query ? query * shape[shape.rank - 1] : 0) + (by_key ? first_key : 0);
    if (by_key && !is_bool) return task_.input<T>(3) + start;
    T* row = scratch_ + plan_.scratch.bias_at;
    // A padding mask is the same for every query, so it is converted once for them all.
    if (start == converted_) return row;
    converted_ = start;
    if (by_key) {
      convert_mask(task_.input<std::uint8_t>(3) + start, row,
                   lesser(Scratch::block_keys, plan_.key.length() - first_key));
    } else {
      T all = 0;
      if (is_bool) convert_mask(task_.input<std::uint8_t>(3) + start, &all, 1);
      else all = read<T>(task_.data[3], start);
      fill(&all, element, row, plan_.scratch.scores_stride);
    }
    return row;
  }

  const Task& task_;
  const AttentionPlan& plan_;
  T* scratch_;
  i64 head_;
  i64 first_query_;
  i64 mask_start_;
  Rows<const T> queries_;
  Rows<T> result_;
  i64 converted_ = -1;  ///< Where in the mask the bias in the scratch memory comes from.
  Running running_[Scratch::block_queries];
};

template <class T>
bool run_attention(const Task& task) {
  const auto& plan = task.get_plan<AttentionPlan>();
  const i64 heads = plan.result.shape.numel(0, plan.result.shape.rank - 2);
  const i64 blocks = ceil_divide(plan.query.length(), AttentionScratch::block_queries);
  // However few the queries are, fetching a key takes as long as using it for several.
  const i64 pairs = times(heads * greater(plan.query.length(), tile_rows), plan.key.length());
  const i64 threads = threads_for(task, times(pairs, plan.key.features() + plan.value.features()));
  for_each_part(task, threads, heads * blocks, [&](i64 part, void* scratch) {
    Attention<T>{task, scratch, part / blocks, part % blocks * AttentionScratch::block_queries}.attend();
  });
  return true;
}

/// Plain attention has no attributes that say how its operands are stored.
inline bool has_views(const Task& task) { return task.attribute_count > std::ssize(ops::attention_attributes); }

inline ops::HeadView view_of(const Task& task, int operand) {
  return has_views(task) ? ops::operand_view(task.attributes, operand) : ops::HeadView{};
}

/// How many heads of a single query share their keys, values and mask, and so can be the rows of one product.
inline i64 heads_together(const Task& task, const AttentionPlan& plan) {
  const auto heads = [](const HeadLayout& layout) {
    return layout.shape.rank < 3 ? 1 : layout.shape[layout.shape.rank - 3];
  };
  const i64 count = heads(plan.query) / greater(heads(plan.key), heads(plan.value));
  const bool suits = plan.query.length() == 1 && task.attributes[0] == 0 && heads(plan.mask) == 1 &&
                     heads(plan.key) == heads(plan.value) && count <= AttentionScratch::few_queries;
  return suits ? count : 1;
}

inline Run prepare_attention(const Task& task, AttentionPlan& plan) {
  plan.query = {task.shape(0), view_of(task, 0)};
  plan.key = {task.shape(1), view_of(task, 1)};
  plan.value = {task.shape(2), view_of(task, 2)};
  if (plan.key.length() == 0) return run_zeros;
  if (task.input_count > 3) plan.mask = {task.shape(3), {}};
  plan.result = {task.output_shape(), has_views(task) ? ops::result_view(task.attributes) : ops::HeadView{}};
  if (const i64 together = heads_together(task, plan); together > 1) {
    plan.query.group_heads(together);
    plan.result.group_heads(together);
  }
  plan.scratch = {*task.simd, plan.query, plan.key, plan.value, task.type(1).dtype == DType::f16};
  if (const auto depth = static_cast<double>(plan.key.features()); depth > 0)
    plan.scale = task.attributes[1] != 0 ? task.real(2) : 1 / std::sqrt(depth);
  return task.type(0).dtype == DType::f32 ? run_attention<float> : run_attention<double>;
}

inline Needs measure_attention(const Task& task) {
  const auto uncut = [&task](int operand) { return HeadLayout{task.shape(operand), {view_of(task, operand).shift}}; };
  const AttentionScratch scratch{*task.simd, uncut(0), uncut(1), uncut(2), task.type(1).dtype == DType::f16};
  return {.thread_scratch = bytes_of<char>(scratch.size * element_size(task.type(0)))};
}

constexpr Kernel scaled_dot_product_attention() {
  return calling<gemm_routines, &Simd::weigh_scores, &Simd::widen_halves, &Simd::sum_f64, &Simd::exp_f64, Op::mul>(
      planned<prepare_attention, measure_attention>);
}

constexpr Kernel fused_attention() { return scaled_dot_product_attention(); }

}  // namespace wick::detail::kernels
