// Kernels that pick or replace elements at positions held in a tensor. They check every index before they write.
#pragma once

#include <cstring>

#include <wick/kernels/layout.hpp>
#include <wick/kernels/scalar.hpp>

namespace wick::detail::kernels {

/// Whether all lie from 0 up to `size`. Otherwise one of them or of their distances from the last place is negative.
template <class Index>
bool are_below(const Index* indices, i64 count, i64 size) {
  const auto signs = [&](i64 at) {
    return wrapping(i64{indices[at]}) | (wrapping(size - 1) - wrapping(i64{indices[at]}));
  };
  std::uint64_t seen = 0;
  i64 at = 0;
  for (; at + 16 <= count; at += 16)
    for (i64 lane = 0; lane < 16; ++lane) seen |= signs(at + lane);
  for (; at < count; ++at) seen |= signs(at);
  return seen >> 63 == 0;
}

/// An operand that is i32 or i64.
class Indices {
 public:
  explicit Indices(const Task& task, int operand = 1)
      : data_{task.data[operand]},
        count_{task.shape(operand).numel()},
        is_narrow_{task.type(operand).dtype == DType::i32} {}

  i64 count() const { return count_; }
  i64 operator[](i64 at) const { return is_narrow_ ? read<std::int32_t>(data_, at) : read<i64>(data_, at); }

  /// Calls `work` with the elements, so that its loops need not ask for their type.
  template <class Work>
  auto visit(const Work& work) const {
    return is_narrow_ ? work(static_cast<const std::int32_t*>(data_)) : work(static_cast<const i64*>(data_));
  }

  /// Fails unless they all lie in dimension `dim` of the first operand.
  bool check(const Task& task, i64 dim) const {
    return are_within(task, task.shape(0).sizes[dim], dim == 0 ? " rows" : " places");
  }

  bool are_within(const Task& task, i64 size, const char* unit) const {
    if (visit([this, size]<class Index>(const Index* all) { return are_below(all, count_, size); })) return true;
    for (i64 at = 0; at < count_; ++at)
      if (const i64 index = (*this)[at]; index < 0 || index >= size)
        return task.fail("index ", index, " is out of range for ", size, unit);
    return true;
  }

 private:
  const void* data_;
  i64 count_;
  bool is_narrow_;
};

/// Copies whole slices: out of the indexed places of the first operand or, if `Writes`, into them.
template <bool Writes, bool HasDim = true>
bool copy_slices(const Task& task) {
  const i64 dim = HasDim ? task.attributes[0] : 0;
  const Indices indices{task};
  if (!indices.check(task, dim)) return false;
  if (Writes) keep_operand(task);
  const auto [outer, size, inner] = axis_of(task.shape(0), dim);
  const i64 bytes = inner * element_size(task.type(0));
  if (bytes == 0 || indices.count() == 0) return true;
  const auto copy = [&, rows = outer, places = size](auto slice_bytes) {
    const Indices own = indices;
    const char* from = task.input<char>(Writes ? 2 : 0);
    char* to = task.output<char>();
    for (i64 row = 0; row < rows; ++row) {
      for (i64 at = 0; at < own.count(); ++at) {
        const i64 indexed = (row * places + own[at]) * slice_bytes;
        const i64 listed = (row * own.count() + at) * slice_bytes;
        std::memcpy(to + (Writes ? indexed : listed), from + (Writes ? listed : indexed), bytes_of<char>(slice_bytes));
      }
    }
  };
  // A copy of known length is one instruction, and single elements are the usual short slice.
  if (bytes == 1) copy(std::integral_constant<i64, 1>{});
  else if (bytes == 4) copy(std::integral_constant<i64, 4>{});
  else if (bytes == 8) copy(std::integral_constant<i64, 8>{});
  else copy(bytes);
  return true;
}

constexpr Kernel embedding() { return unplanned<copy_slices<false, false>>(); }
constexpr Kernel index_select() { return unplanned<copy_slices<false>>(); }
constexpr Kernel index_copy() { return unplanned<copy_slices<true>>(); }

inline bool run_repeat_indices(const Task& task) {
  const Indices counts{task, 0};
  const i64 total = task.attributes[0];
  i64 written = 0;
  for (i64 at = 0; at < counts.count(); ++at) {
    if (counts[at] < 0) return task.fail("the number of repeats is negative: ", counts[at]);
    if (counts[at] > total - written) return task.fail("the repeats add up to more than the output size, ", total);
    for (i64 left = counts[at]; left > 0; --left) write(task.output<void>(), written++, at);
  }
  return written == total || task.fail("the repeats add up to ", written, ", and the output size is ", total);
}

constexpr Kernel repeat_indices() { return unplanned<run_repeat_indices>(); }

/// A walk over the index. The first strides are the first operand's, but for the indexed dimension, and the second the
/// source's, if there is one.
struct ElementPlan {
  i64 indexed_stride = 0;
  Loop<2> inner{};
  Walk<2> outer{};
};

inline void plan_elements(const Task& task, ElementPlan& plan) {
  const Shape& index = task.shape(1);
  const auto along = static_cast<int>(task.attributes[0]);
  plan.indexed_stride = stride_of(task.shape(0), along);
  for (int dim = 0; dim < index.rank; ++dim) {
    const i64 stride = dim == along ? 0 : stride_of(task.shape(0), dim);
    plan.outer.push({index[dim], {stride, stride_of(task.shape(task.input_count - 1), dim)}});
  }
  plan.inner = plan.outer.take_innermost();
}

/// Calls `move(indexed, listed)` with each index's place in the first operand, and in the last.
template <class Move>
void for_each_index(const Task& task, Move move) {
  const auto& plan = task.get_plan<ElementPlan>();
  // Copies, since any store might otherwise have changed them.
  Indices{task}.visit([&plan, move, stride = plan.indexed_stride, inner = plan.inner](const auto* indices) {
    Cursor at{plan.outer};
    const auto [size, steps] = inner;
    const i64 indexed_stride = stride;
    const Move own = move;
    do {
      i64 indexed = at[0];
      i64 listed = at[1];
      for (const auto* end = indices + size; indices != end; ++indices, indexed += steps[0], listed += steps[1])
        own(indexed + *indices * indexed_stride, listed);
    } while (at.advance());
  });
}

template <class Word>
bool run_gather(const Task& task) {
  if (!Indices{task}.check(task, task.attributes[0])) return false;
  for_each_index(task, [x = task.data[0], y = task.output<void>()](i64 indexed, i64 listed) {
    write(y, listed, read<Word>(x, indexed));
  });
  return true;
}

template <class T, bool Adds>
bool run_scatter(const Task& task) {
  if (!Indices{task}.check(task, task.attributes[0])) return false;
  keep_operand(task);
  for_each_index(task, [source = task.data[2], y = task.output<void>()](i64 indexed, i64 listed) {
    if constexpr (Adds) write<T>(y, indexed, scalar::add(read<T>(y, indexed), read<T>(source, listed)));
    else write(y, indexed, read<T>(source, listed));
  });
  return true;
}

inline Run prepare_gather(const Task& task, ElementPlan& plan) {
  plan_elements(task, plan);
  return with_word(size_of(task.type(0).dtype), []<class Word>(Word) -> Run { return run_gather<Word>; });
}

template <bool Adds>
Run prepare_scatter(const Task& task) {
  if (task.shape(1).numel() == 0) return keep_operand;
  plan_elements(task, task.make_plan<ElementPlan>());
  const DType dtype = task.type(0).dtype;
  if constexpr (Adds) return with_element(dtype, []<class T>(T) -> Run { return run_scatter<T, true>; });
  else return with_word(size_of(dtype), []<class Word>(Word) -> Run { return run_scatter<Word, false>; });
}

constexpr Kernel gather() { return planned<prepare_gather>; }
constexpr Kernel scatter() { return {prepare_scatter<false>, sizeof(ElementPlan)}; }
constexpr Kernel scatter_add() { return {prepare_scatter<true>, sizeof(ElementPlan)}; }

}  // namespace wick::detail::kernels
