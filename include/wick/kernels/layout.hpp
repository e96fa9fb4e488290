// Kernels that rearrange, cut and join elements. They know an element only by its size.
#pragma once

#include <cstring>

#include <wick/kernels/copy.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

// Views have no routine, since the result is the operand's own memory.
constexpr Kernel reshape() { return {}; }
constexpr Kernel detach() { return {}; }

/// Where the elements of a result lie in the operand.
struct StridedView {
  i64 start = 0;
  i64 strides[max_rank]{};  ///< One for each dimension of the result.
};

/// In each loop, the first stride is the operand's and the second the result's.
struct StridedPlan {
  i64 start = 0;
  Loop<2> inner{};
  Loop<2> across{};  ///< In a transpose, the loop along which the operand is contiguous.
  Loop<2> rows{};    ///< The loop around a short inner one.
  Walk<2> outer{};
};

/// `y[i] = last[-i]`
template <class Word>
void copy_reversed(const Word* last, Word* y, i64 count) {
  // SSE2 cannot shuffle bytes.
  i64 done = 0;
#pragma GCC unroll 4
  for (; done + 8 <= (sizeof(Word) == 1 ? count : 0); done += 8) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, last - done - 7, sizeof bytes);
    bytes = __builtin_bswap64(bytes);
    std::memcpy(y + done, &bytes, sizeof bytes);
  }
  fill_in_blocks(y + done, count - done, [last, done](i64 at) { return read<Word>(last, -done - at); });
}

template <class Word>
bool run_strided(const Task& task) {
  const auto& plan = task.get_plan<StridedPlan>();
  const i64 count = plan.inner.size;
  const i64 step = plan.inner.strides[0];
  for_each_interval(task, plan.outer.places(), count * plan.across.size * plan.rows.size, [&](Interval places) {
    Cursor at{plan.outer, places.first};
    for (i64 left = places.size(); left > 0; --left, at.advance()) {
      const Word* x = task.input<Word>(0) + plan.start + at[0];
      Word* y = task.output<Word>() + at[1];
      if (plan.rows.size > 1) copy_short_rows<Word>(x, plan.rows.strides[0], step, y, count, plan.rows.size, count);
      else if (step == 1) std::memcpy(y, x, bytes_of<Word>(count));
      else if (step == 0) fill_words<Word>(x, y, count);
      else if (plan.across.size > 1) transpose<Word>({x, step}, {y, plan.across.strides[1]}, count, plan.across.size);
      else if (step == -1) copy_reversed(x, y, count);
      else copy_short_rows<Word>(x, step, 0, y, 1, count, 1);
    }
  });
  return true;
}

inline void plan_loops(StridedPlan& plan, const StridedView& view, const Shape& part) {
  plan.start = view.start;
  for (int dim = 0; dim < part.rank; ++dim) plan.outer.push({part[dim], {view.strides[dim], stride_of(part, dim)}});
  plan.inner = plan.outer.take_innermost();
}

inline Run plan_strided(const Task& task, StridedPlan& plan, const StridedView& view) {
  plan_loops(plan, view, task.output_shape());
  for (int level = 0; plan.inner.strides[0] > 1 && level < plan.outer.rank; ++level) {
    if (plan.outer.loops[level].strides[0] != 1) continue;
    plan.across = plan.outer.take(level);
    break;
  }
  if (Walk<2>& outer = plan.outer;
      plan.across.size == 1 && outer.rank > 0 && are_short_rows(outer.loops[outer.rank - 1].size, plan.inner.size))
    plan.rows = outer.take_innermost();
  return with_word(size_of(task.type(0).dtype), []<class Word>(Word) -> Run { return run_strided<Word>; });
}

template <StridedView (*Describe)(const Task&)>
Run prepare_strided(const Task& task, StridedPlan& plan) {
  return plan_strided(task, plan, Describe(task));
}

inline StridedView permute_view(const Task& task) {
  StridedView view;
  for (int dim = 0; dim < task.attribute_count; ++dim)
    view.strides[dim] = stride_of(task.shape(0), static_cast<int>(task.attributes[dim]));
  return view;
}

inline StridedView expand_view(const Task& task) {
  const Shape& x = task.shape(0);
  const int added = task.output_shape().rank - x.rank;
  StridedView view;
  for (int dim = 0; dim < x.rank; ++dim) view.strides[added + dim] = x[dim] == 1 ? 0 : stride_of(x, dim);
  return view;
}

/// The operand from `start` on, along the dimension in the first attribute. A negative start counts from the end.
inline StridedView view_from(const Task& task, i64 start) {
  const Shape& x = task.shape(0);
  StridedView view;
  for (int dim = 0; dim < x.rank; ++dim) view.strides[dim] = stride_of(x, dim);
  view.start = (start < 0 ? start + x.sizes[task.attributes[0]] : start) * view.strides[task.attributes[0]];
  return view;
}

inline StridedView slice_view(const Task& task) {
  const i64* at = task.attributes;
  const ops::Range range = ops::slice_range(Rule{}, task.shape(0).sizes[at[0]], at[1], at[2], at[3]);
  StridedView view = view_from(task, range.start);
  // A step that is never taken may be large enough to overflow.
  if (range.length > 1) view.strides[at[0]] *= at[3];
  return view;
}

inline StridedView narrow_view(const Task& task) { return view_from(task, task.attributes[1]); }

inline StridedView flip_view(const Task& task) {
  const Shape& x = task.shape(0);
  StridedView view;
  for (int dim = 0; dim < x.rank; ++dim) {
    const bool is_flipped = (task.attributes[0] >> dim & 1) != 0;
    view.strides[dim] = is_flipped ? -stride_of(x, dim) : stride_of(x, dim);
    if (is_flipped) view.start += (x[dim] - 1) * stride_of(x, dim);
  }
  return view;
}

constexpr Kernel flip() { return planned<prepare_strided<flip_view>>; }
constexpr Kernel permute() { return planned<prepare_strided<permute_view>>; }
constexpr Kernel expand() { return planned<prepare_strided<expand_view>>; }
constexpr Kernel slice() { return planned<prepare_strided<slice_view>>; }
constexpr Kernel narrow() { return planned<prepare_strided<narrow_view>>; }

/// Starts the result of an operator that `updates` as its first operand, unless it already is that.
inline bool keep_operand(const Task& task) {
  if (task.output<void>() != task.data[0])
    copy_bytes(task.data[0], task.output<void>(), static_cast<i64>(task.type(0).bytes()));
  return true;
}

/// The reverse of `run_strided`: the first strides are the result's, and the second the source's.
template <class Word>
bool run_replace_part(const Task& task) {
  const auto& plan = task.get_plan<StridedPlan>();
  const i64 step = plan.inner.strides[0];
  keep_operand(task);
  Cursor at{plan.outer};
  do {
    const Word* source = task.input<Word>(1) + at[1];
    Word* y = task.output<Word>() + plan.start + at[0];
    if (step == 1) std::memcpy(y, source, bytes_of<Word>(plan.inner.size));
    else
      for (i64 i = 0; i < plan.inner.size; ++i) write(y, i * step, read<Word>(source, i));
  } while (at.advance());
  return true;
}

template <StridedView (*Describe)(const Task&)>
Run prepare_replace_part(const Task& task) {
  if (task.shape(1).numel() == 0) return keep_operand;
  plan_loops(task.make_plan<StridedPlan>(), Describe(task), task.shape(1));
  return with_word(size_of(task.type(0).dtype), []<class Word>(Word) -> Run { return run_replace_part<Word>; });
}

constexpr Kernel slice_scatter() { return {prepare_replace_part<slice_view>, sizeof(StridedPlan)}; }

/// The operand is [outer, size, inner] with `inner` in bytes, and the chosen part of each row begins at `start`.
struct SelectPlan {
  Axis whole{};
  i64 start = 0;
};

inline bool adjust_select(const Task& task) {
  auto& plan = *static_cast<SelectPlan*>(task.plan);
  const i64 given = task.attributes[1];
  const i64 index = given < 0 ? given + plan.whole.size : given;
  if (index < 0 || index >= plan.whole.size) return false;
  plan.start = index * plan.whole.inner;
  return true;
}

inline bool run_select(const Task& task) {
  const auto& [whole, start] = task.get_plan<SelectPlan>();
  copy_runs({task.input<char>(0) + start, whole.size * whole.inner}, {task.output<char>(), whole.inner}, whole.outer,
            whole.inner);
  return true;
}

inline bool run_select_scatter(const Task& task) {
  const auto& [whole, start] = task.get_plan<SelectPlan>();
  keep_operand(task);
  copy_runs({task.input<char>(1), whole.inner}, {task.output<char>() + start, whole.size * whole.inner}, whole.outer,
            whole.inner);
  return true;
}

template <Run Routine>
Run prepare_select(const Task& task) {
  Axis& whole = task.make_plan<SelectPlan>().whole = axis_of(task.shape(0), task.attributes[0]);
  whole.inner *= element_size(task.type(0));
  adjust_select(task);
  return has_empty_result(task) ? run_nothing : Routine;
}

/// A scan calls these two in every step, with nothing new but the index.
constexpr Kernel select() {
  return {.prepare = prepare_select<run_select>, .plan_bytes = sizeof(SelectPlan), .adjust = adjust_select};
}
constexpr Kernel select_scatter() {
  return {.prepare = prepare_select<run_select_scatter>, .plan_bytes = sizeof(SelectPlan), .adjust = adjust_select};
}

inline bool run_cat(const Task& task) {
  const auto [outer, size, inner] = task.get_plan<Axis>();
  char* y = task.output<char>();
  for (int operand = 0; operand < task.input_count; ++operand) {
    const i64 bytes = task.shape(operand).sizes[task.attributes[0]] * inner;
    const char* x = task.input<char>(operand);
    if (bytes > 0) copy_runs({x, bytes}, {y, size * inner}, outer, bytes);
    y += bytes;
  }
  return true;
}

inline Run prepare_cat(const Task& task, Axis& result) {
  result = axis_of(task.output_shape(), task.attributes[0]);
  result.inner *= element_size(task.output_type());
  return run_cat;
}

constexpr Kernel cat() { return planned<prepare_cat>; }

/// Brings a position outside a dimension of `size` inside it.
constexpr i64 padding_source(ops::PadMode mode, i64 position, i64 size) {
  switch (mode) {
    case ops::PadMode::reflect: return position < 0 ? -position : 2 * (size - 1) - position;
    case ops::PadMode::circular: return position < 0 ? position + size : position - size;
    default: return position < 0 ? 0 : size - 1;
  }
}

struct PadPlan {
  Axis result{};
  AnyElement value{};
};

template <class Word>
bool run_pad(const Task& task) {
  const auto& plan = task.get_plan<PadPlan>();
  const auto [outer, length, inner] = plan.result;
  const i64 size = task.shape(0).sizes[task.attributes[0]];
  const i64 before = task.attributes[1];
  const auto mode = static_cast<ops::PadMode>(task.attributes[3]);
  // The result's positions from `first` to `last` lie inside the operand.
  const i64 first = clamp(before, 0, length);
  const i64 last = clamp(before + size, first, length);
  // Short rows are filled many at a time, and then overwritten.
  const i64 together = mode == ops::PadMode::constant ? 4096 / (length * inner * i64{sizeof(Word)}) : 0;
  for (i64 row = 0, filled = 0; row < outer; ++row) {
    const Rows<const Word> x{task.input<Word>(0) + row * size * inner, inner};
    const Rows<Word> y{task.output<Word>() + row * length * inner, inner};
    if (together > 1 && row == filled) {
      filled = lesser(outer, row + together);
      fill_words<Word>(plan.value.bytes, y.data, (filled - row) * length * inner);
    }
    const auto pad_range = [&](i64 begin, i64 end) {
      if (together > 1) return;
      if (mode == ops::PadMode::constant) return fill_words<Word>(plan.value.bytes, y[begin], (end - begin) * y.stride);
      for (i64 at = begin; at < end; ++at) {
        const Word* source = x[padding_source(mode, at - before, size)];
        if (y.stride == 1) write(y.data, at, read<Word>(source, 0));
        else std::memcpy(y[at], source, bytes_of<Word>(y.stride));
      }
    };
    pad_range(0, first);
    if (first < last) std::memcpy(y[first], x[first - before], bytes_of<Word>((last - first) * inner));
    pad_range(last, length);
  }
  return true;
}

inline Run prepare_pad(const Task& task, PadPlan& plan) {
  plan = {axis_of(task.output_shape(), task.attributes[0]), element_attribute(task, 4)};
  return with_word(size_of(task.type(0).dtype), []<class Word>(Word) -> Run { return run_pad<Word>; });
}

constexpr Kernel pad() { return planned<prepare_pad>; }

template <bool Lower>
bool run_triangle(const Task& task) {
  const Shape& shape = task.shape(0);
  const auto [matrices, rows, columns] = axis_of(shape, shape.rank - 2);
  const i64 size = element_size(task.type(0));
  const i64 diagonal = clamp(task.attributes[0], -rows, columns) + (Lower ? 1 : 0);
  const i64 bytes = columns * size;
  for (i64 row = 0; row < matrices * rows; ++row) {
    const char* x = task.input<char>(0) + row * bytes;
    char* y = task.output<char>() + row * bytes;
    const i64 left = clamp(row % rows + diagonal, 0, columns) * size;
    if constexpr (Lower) {
      copy_bytes(x, y, left);
      zero_bytes(y + left, bytes - left);
    } else {
      zero_bytes(y, left);
      copy_bytes(x + left, y + left, bytes - left);
    }
  }
  return true;
}

template <bool Lower>
Run prepare_triangle(const Task& task) {
  return has_empty_result(task) ? run_nothing : run_triangle<Lower>;
}

constexpr Kernel tril() { return {prepare_triangle<true>}; }
constexpr Kernel triu() { return {prepare_triangle<false>}; }

}  // namespace wick::detail::kernels
