// A chain of pointwise operators, run a block at a time so that the intermediate results stay in L1. It calls the
// operators' own routines, so it is bit-identical to the unfused operators.
#pragma once

#include <wick/kernels/element.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/ops/table.hpp>

namespace wick::detail::kernels {

enum class LinkRoute : std::uint8_t {
  unary,
  binary,            ///< Each operand is whole, or one number.
  repeated_row,      ///< One operand is broadcast along leading dimensions.
  repeated_elements  ///< One is broadcast along trailing dimensions, and perhaps leading ones too.
};

struct ChainPlan {
  static constexpr i64 block = 512;

  struct Step {
    UnaryRow unary = nullptr;
    BinaryRow binary = nullptr;
    /// Element `i` of the result meets element `i / repeat % period` of an operand that is broadcast.
    i64 repeat = 0;
    i64 period = 0;
    LinkRoute route{};
    std::uint8_t a = 0;
    std::uint8_t b = 0;
    std::uint8_t buffer = 0;  ///< The block of scratch memory for the result.
    bool broadcasts_a = false;
    bool broadcasts_b = false;
  };

  i64 count = 0;
  i64 element_size = 0;
  int buffer_count = 0;
  int missing = -1;  ///< A link whose routine a selective build has left out.
  Step steps[max_attributes]{};
};

/// Fills in what follows from the links alone. A result takes the first buffer that no later link reads.
inline void plan_buffers(const Task& task, ChainPlan& plan) {
  int last_reader[ops::max_chain_operands + max_attributes]{};
  for (int index = 0; index < task.attribute_count; ++index) {
    const ops::Link link = ops::Link::of(task.attributes[index]);
    last_reader[link.a] = last_reader[link.b] = index;
    plan.steps[index].a = static_cast<std::uint8_t>(link.a);
    plan.steps[index].b = static_cast<std::uint8_t>(link.b);
  }
  int busy_until[max_attributes]{};
  for (int index = 0; index + 1 < task.attribute_count; ++index) {
    std::uint8_t& buffer = plan.steps[index].buffer;
    while (busy_until[buffer] > index) ++buffer;
    busy_until[buffer] = last_reader[task.input_count + index];
    if (buffer == plan.buffer_count) ++plan.buffer_count;
  }
}

/// Applies a link with a broadcast operand to `count` elements from `start` on. The other operand is at `whole`.
inline void run_broadcast_link(const ChainPlan::Step& step, const char* whole, const char* small, char* y, i64 start,
                               i64 count, i64 size) {
  const bool moves = step.route == LinkRoute::repeated_row;
  const i64 row = moves ? step.period : step.repeat;
  i64 column = start % row;
  i64 element = moves ? 0 : start / row % step.period;
  for (i64 at = 0; at < count; column = 0) {
    const i64 length = lesser(row - column, count - at);
    const char* x = small + (moves ? column : element) * size;
    if (step.broadcasts_a) step.binary(x, whole + at * size, y + at * size, length, moves ? 1 : 0, 1);
    else step.binary(whole + at * size, x, y + at * size, length, 1, moves ? 1 : 0);
    at += length;
    if (++element == step.period) element = 0;
  }
}

/// Only the last link writes the result, so that may be the first operand.
inline void run_chain_block(const Task& task, i64 start, i64 count, char* scratch) {
  const auto& plan = task.get_plan<ChainPlan>();
  const i64 size = plan.element_size;
  const int inputs = task.input_count;
  const auto value = [&](int index) -> const char* {
    return index < inputs ? task.input<char>(index) + start * size
                          : scratch + plan.steps[index - inputs].buffer * ChainPlan::block * size;
  };
  for (int index = 0; index < task.attribute_count; ++index) {
    const ChainPlan::Step& step = plan.steps[index];
    char* y = index + 1 < task.attribute_count ? scratch + step.buffer * ChainPlan::block * size
                                               : task.output<char>() + start * size;
    const char* a = step.broadcasts_a ? task.input<char>(step.a) : value(step.a);
    const char* b = step.broadcasts_b ? task.input<char>(step.b) : value(step.b);
    if (step.route == LinkRoute::unary) step.unary(a, y, count);
    else if (step.route == LinkRoute::binary)
      step.binary(a, b, y, count, step.broadcasts_a ? 0 : 1, step.broadcasts_b ? 0 : 1);
    else run_broadcast_link(step, step.broadcasts_a ? b : a, step.broadcasts_a ? a : b, y, start, count, size);
  }
}

inline bool run_chain(const Task& task) {
  // A link takes about as long for an element as a product does for this many multiply-adds.
  constexpr i64 cost = 4;
  const i64 count = task.get_plan<ChainPlan>().count;
  const i64 threads = threads_for(task, count * task.attribute_count * cost);
  for_each_part(task, threads, threads, [&](i64 part, void* scratch) {
    for (auto [start, end] = part_of(count, ChainPlan::block, threads, part); start < end; start += ChainPlan::block)
      run_chain_block(task, start, lesser(ChainPlan::block, end - start), static_cast<char*>(scratch));
  });
  return true;
}

WICK_COLD inline bool fail_missing_link(const Task& task) {
#define WICK_NAME(name) #name,
  static constexpr char unary[][12] = {WICK_UNARY_LINKS(WICK_NAME)};
  static constexpr char binary[][12] = {WICK_BINARY_LINKS(WICK_NAME)};
#undef WICK_NAME
  const ops::Link link = ops::Link::of(task.attributes[task.get_plan<ChainPlan>().missing]);
  const char* name = link.is_binary() ? binary[link.function - ops::Link::first_binary] : unary[link.function];
  return task.fail("this build leaves out the operator ", name);
}

/// Notes how the operand is repeated, if the value is one that is broadcast.
inline bool plan_broadcast(const Task& task, int value, ChainPlan::Step& step) {
  const Shape& result = task.output_shape();
  if (value >= task.input_count || task.shape(value).numel() == result.numel()) return false;
  const Shape& shape = task.shape(value);
  step.period = shape.numel();
  step.repeat = 1;
  for (int back = 1; back <= shape.rank && shape[shape.rank - back] == 1; ++back)
    step.repeat *= result[result.rank - back];
  return true;
}

WICK_COLD inline Run prepare_chain(const Task& task, ChainPlan& plan) {
#define WICK_POSITION(name) Op::name,
  static constexpr UnaryRows::Position unary[] = {WICK_UNARY_LINKS(WICK_POSITION)};
  static constexpr BinaryRows::Position binary[] = {WICK_BINARY_LINKS(WICK_POSITION)};
#undef WICK_POSITION
  const DType dtype = task.type(0).dtype;
  plan.count = task.output_shape().numel();
  plan.element_size = element_size(task.type(0));
  plan_buffers(task, plan);
  for (int index = 0; index < task.attribute_count; ++index) {
    const ops::Link link = ops::Link::of(task.attributes[index]);
    ChainPlan::Step& step = plan.steps[index];
    if (link.is_binary()) step.binary = task.simd->binary(binary[link.function - ops::Link::first_binary], dtype);
    else step.unary = task.simd->unary(unary[link.function], dtype);
    if (!step.unary && !step.binary) plan.missing = index;
    step.broadcasts_a = plan_broadcast(task, link.a, step);
    step.broadcasts_b = plan_broadcast(task, link.b, step);
    if (step.period > 1) step.route = step.repeat == 1 ? LinkRoute::repeated_row : LinkRoute::repeated_elements;
    else step.route = link.is_binary() ? LinkRoute::binary : LinkRoute::unary;
  }
  return plan.missing < 0 ? run_chain : fail_missing_link;
}

inline Needs measure_chain(const Task& task) {
  ChainPlan plan;
  plan_buffers(task, plan);
  return {.thread_scratch = bytes_of<char>(plan.buffer_count * ChainPlan::block * element_size(task.type(0)))};
}

constexpr Kernel pointwise_chain() { return planned<prepare_chain, measure_chain>; }

template <class T>
bool run_eager_lerp(const Task& task) {
  const T* start = task.input<T>(0);
  const T* end = task.input<T>(1);
  const T* origin = task.attributes[1] != 0 ? end : start;
  fill_in_blocks(task.output<T>(), task.output_shape().numel(), [=, share = static_cast<T>(task.real(0))](i64 at) {
    return (end[at] - start[at]) * share + origin[at];
  });
  return true;
}

constexpr Kernel eager_lerp() { return {prepare_floating<run_eager_lerp<float>, run_eager_lerp<double>>}; }

}  // namespace wick::detail::kernels
