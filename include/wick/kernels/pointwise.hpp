// Kernels that work element by element. `prepare` picks a routine for one row, and the run hands it rows.
#pragma once

#include <wick/kernels/copy.hpp>
#include <wick/kernels/parallel.hpp>
#include <wick/kernels/scalar.hpp>
#include <wick/kernels/simd/instruction_sets.hpp>
#include <wick/kernels/walk.hpp>

namespace wick::detail::kernels {

/// True if the shape rule of `op` takes elements of type `T`. Asking the rule keeps the two from drifting apart.
template <class T>
consteval bool takes(Op op) {
  const Type operand{dtype_of<T>, Shape{1}};
  const Type* const inputs[] = {&operand, &operand};
  const i64 attributes[max_attributes]{};
  Type outputs[max_outputs]{};
  Text error;
  const Operator& description = describe(op);
  return description.rule(
      {inputs, description.min_inputs, attributes, static_cast<int>(description.attributes.size()), outputs, &error});
}

struct UnaryPlan {
  UnaryRow row = nullptr;
  i64 count = 0;
};

inline bool run_unary(const Task& task) {
  const auto& plan = task.get_plan<UnaryPlan>();
  plan.row(task.data[0], task.data[1], plan.count);
  return true;
}

inline Run plan_unary(const Task& task, UnaryRow row) {
  task.make_plan<UnaryPlan>() = {row, task.output_shape().numel()};
  return run_unary;
}

template <std::integral T, class Function>
void unary_row(const void* x, void* y, i64 count) {
  fill_in_blocks(static_cast<T*>(y), count, [x](i64 at) { return Function{}(read<T>(x, at)); });
}

/// Whether the vector routines have the row of an operator, which the kernel then need not.
template <Op Name, class T>
consteval bool has_vector_row() {
  if constexpr (std::is_floating_point_v<T>) return portable::has_row<Name, T>;
  else return false;
}

template <Op Name, class Function>
Run prepare_unary(const Task& task) {
  return plan_unary(task, with_element(task.type(0).dtype, [&]<class T>(T) -> UnaryRow {
                      if constexpr (!takes<T>(Name)) return nullptr;
                      else if constexpr (has_vector_row<Name, T>()) return task.simd->unary(Name, dtype_of<T>);
                      else return unary_row<T, Function>;
                    }));
}

/// Of an activation function that has settings.
struct TunedPlan {
  TunedRow row = nullptr;
  i64 count = 0;
  Settings settings{};
};

inline bool run_tuned(const Task& task) {
  const auto& plan = task.get_plan<TunedPlan>();
  plan.row(task.data[0], task.data[1], plan.count, plan.settings);
  return true;
}

template <Op Name>
Run prepare_tuned(const Task& task) {
  auto& plan = task.make_plan<TunedPlan>();
  plan.row = task.simd->tuned(Name, task.type(0).dtype);
  plan.count = task.output_shape().numel();
  for (int at = 0; at < task.attribute_count; ++at) plan.settings[at] = task.real(at);
  return run_tuned;
}

#define WICK_TUNED(name) \
  constexpr Kernel name() { return calling<Op::name>({prepare_tuned<Op::name>, sizeof(TunedPlan)}); }
WICK_TUNED_ACTIVATIONS(WICK_TUNED)
#undef WICK_TUNED

struct BinaryPlan {
  BinaryRow row = nullptr;
  decltype(&copy_short_rows<std::uint8_t>) write_out = nullptr;
  i64 count = 0;
  Loop<2> inner{};
  Loop<2> rows{};  ///< Taken out of `outer` if rows are short.
  Walk<2> outer{};
};

WICK_COLD inline bool fail_division(const Task& task) { return task.fail("integer division by zero"); }

/// Operands of one shape, or a tensor and a scalar, are a single row.
inline bool run_binary_row(const Task& task) {
  const auto& plan = task.get_plan<BinaryPlan>();
  const auto& [count, steps] = plan.inner;
  return plan.row(task.data[0], task.data[1], task.data[2], count, steps[0], steps[1]) || fail_division(task);
}

/// Computes some of the result's elements, or returns false after a division by zero.
[[gnu::noinline]] inline bool compute_binary(const Task& task, Interval own) {
  const auto& plan = task.get_plan<BinaryPlan>();
  const auto& [width, steps] = plan.inner;
  const i64 size = element_size(task.type(0));
  const i64 result_size = element_size(task.output_type());
  Cursor at{plan.outer, own.first / width};
  for (i64 done = own.first, column = done % width; done < own.last; column = 0, at.advance()) {
    const i64 count = lesser(width - column, own.last - done);
    if (!plan.row(task.input<char>(0) + (at[0] + column * steps[0]) * size,
                  task.input<char>(1) + (at[1] + column * steps[1]) * size, task.output<char>() + done * result_size,
                  count, steps[0], steps[1]))
      return false;
    done += count;
  }
  return true;
}

inline bool run_binary(const Task& task) {
  const i64 count = task.get_plan<BinaryPlan>().count;
  // Only reals, which cannot fail, are shared among threads.
  if (WICK_MICROCONTROLLER || !task.team || !is_floating(task.type(0).dtype))
    return compute_binary(task, {0, count}) || fail_division(task);
  for_each_interval(task, count, 1, [&](Interval own) { compute_binary(task, own); });
  return true;
}

/// Rows too short to repay a call are joined into long ones, for which a broadcast operand is written out.
WICK_SMALL inline bool run_binary_joined(const Task& task) {
  constexpr i64 room = 2048;
  const auto& plan = task.get_plan<BinaryPlan>();
  const i64 size = element_size(task.type(0));
  const i64 width = plan.inner.size;
  const i64 together = room / size / width;
  alignas(alignment) char written_out[2][room];
  char* y = task.output<char>();
  Cursor at{plan.outer};
  do {
    for (i64 first = 0; first < plan.rows.size; first += together) {
      const i64 rows = lesser(together, plan.rows.size - first);
      const char* operands[2];
      for (int side = 0; side < 2; ++side) {
        const i64 stride = plan.rows.strides[side];
        const i64 step = plan.inner.strides[side];
        operands[side] = task.input<char>(side) + (at[side] + first * stride) * size;
        if (step == 1 && stride == width) continue;
        if (first == 0 || stride != 0)
          plan.write_out(operands[side], stride, step, written_out[side], width, rows, width);
        operands[side] = written_out[side];
      }
      if (!plan.row(operands[0], operands[1], y, rows * width, 1, 1)) return fail_division(task);
      y += rows * width * element_size(task.output_type());
    }
  } while (at.advance());
  return true;
}

/// The plan has its routines already.
WICK_SMALL inline Run plan_binary(const Task& task, BinaryPlan& plan) {
  plan.count = task.output_shape().numel();
  if (plan.count == 0) return run_nothing;
  plan.outer = broadcast_walk<2>(task);
  plan.inner = plan.outer.take_innermost();
  if (!WICK_MICROCONTROLLER && task.team && plan.count >= 1 << 15 && plan.inner.size >= 16) return run_binary;
  if (plan.outer.rank == 0) return run_binary_row;
  if (WICK_MICROCONTROLLER || !are_short_rows(plan.outer.loops[plan.outer.rank - 1].size, plan.inner.size))
    return run_binary;
  plan.rows = plan.outer.take_innermost();
  return run_binary_joined;
}

template <class T, Op Name, class Function>
bool binary_row(const void* a, const void* b, void* y, i64 count, i64 a_step, i64 b_step) {
  constexpr bool divides = Name == Op::floor_divide || Name == Op::remainder || Name == Op::fmod;
  constexpr i64 block = 64;
  i64 at = 0;
  if constexpr (!divides && Name != Op::pow && !WICK_MICROCONTROLLER) {
    // A block of copies stands in for an operand that does not move, so that one loop serves all steps.
    using Result = decltype(Function{}(T{}, T{}));
    alignas(T) char copies[block * sizeof(T)];
    if (count >= block && a_step != b_step) fill(a_step == 0 ? a : b, sizeof(T), copies, block);
    for (; at + block <= count; at += block) {
      const void* left = a_step != 0 ? static_cast<const void*>(static_cast<const T*>(a) + at) : copies;
      const void* right = b_step != 0 ? static_cast<const void*>(static_cast<const T*>(b) + at) : copies;
      fill_block<block>(static_cast<Result*>(y) + at,
                        [=](i64 lane) { return Function{}(read<T>(left, lane), read<T>(right, lane)); });
    }
  }
  for (; at < count; ++at) {
    const T right = read<T>(b, at * b_step);
    if constexpr (std::is_integral_v<T> && divides)
      if (right == 0) return false;
    write(y, at, Function{}(read<T>(a, at * a_step), right));
  }
  return true;
}

template <Op Name, class Function>
Run prepare_binary(const Task& task) {
  auto& plan = task.make_plan<BinaryPlan>();
  with_element(task.type(0).dtype, [&]<class T>(T) {
    if constexpr (takes<T>(Name)) {
      if constexpr (!WICK_MICROCONTROLLER) plan.write_out = copy_short_rows<WordOf<T>>;
      if constexpr (has_vector_row<Name, T>()) plan.row = task.simd->binary(Name, dtype_of<T>);
      else if constexpr ((Name == Op::maximum || Name == Op::minimum) && std::is_signed_v<T>)
        plan.row = retargeted<binary_row<T, Name, Function>>(*task.simd);
      else plan.row = binary_row<T, Name, Function>;
    }
  });
  return plan_binary(task, plan);
}

template <Op Name, class Function>
constexpr Kernel pointwise() {
  Kernel kernel;
  if constexpr (describe(Name).min_inputs == 1) kernel = {prepare_unary<Name, Function>, sizeof(UnaryPlan)};
  else kernel = {prepare_binary<Name, Function>, sizeof(BinaryPlan)};
  if constexpr (UnaryRows::has(Name) || BinaryRows::has(Name)) return calling<Name>(kernel);
  else return kernel;
}

#define WICK_POINTWISE(name) \
  constexpr Kernel name() { return pointwise<Op::name, decltype(scalar::name)>(); }
WICK_ELEMENT_FUNCTIONS(WICK_POINTWISE)
#undef WICK_POINTWISE

struct WherePlan {
  Loop<3> inner{};
  Walk<3> outer{};
};

/// A `Word` of `float` asks for the vector routine.
template <class Word>
bool run_where(const Task& task) {
  const auto& plan = task.get_plan<WherePlan>();
  const auto [count, steps] = plan.inner;
  auto* y = task.output<Word>();
  Cursor at{plan.outer};
  do {
    const auto* condition = task.input<std::uint8_t>(0) + at[0];
    const Word* a = task.input<Word>(1) + at[1];
    const Word* b = task.input<Word>(2) + at[2];
    if constexpr (std::is_same_v<Word, float>) {
      task.simd->choose(condition, a, b, y, count, steps[1], steps[2]);
    } else {
      for (i64 i = 0; i < count; ++i) {
        // Reading both lets the choice be made without a branch.
        const Word chosen = read<Word>(a, i * steps[1]);
        const Word other = read<Word>(b, i * steps[2]);
        write(y, i, condition[i * steps[0]] != 0 ? chosen : other);
      }
    }
    y += count;
  } while (at.advance());
  return true;
}

inline Run prepare_where(const Task& task, WherePlan& plan) {
  plan.outer = broadcast_walk<3>(task);
  plan.inner = plan.outer.take_innermost();
  if (task.type(1).dtype == DType::f32 && plan.inner.strides[0] == 1 && plan.inner.size >= task.simd->lanes)
    return run_where<float>;
  return with_word(size_of(task.type(1).dtype), []<class Word>(Word) -> Run { return run_where<Word>; });
}

constexpr Kernel where() { return calling<&Simd::choose>(planned<prepare_where>); }

template <class From, class To>
void convert_row(const void* x, void* y, i64 count) {
  const auto element = [x](i64 at) {
    // A choice between two reals would be a branch.
    if constexpr (std::is_same_v<From, bool> && std::is_floating_point_v<To>)
      return convert<To>(int{read<bool>(x, at)});
    else return convert<To>(read<From>(x, at));
  };
  if constexpr (std::is_class_v<To> || std::is_same_v<From, Half>)
    for (i64 at = 0; at < count; ++at) write(y, at, element(at));
  else fill_in_blocks(static_cast<To*>(y), count, element);
}

/// Null for the pairs that `run_indirect_conversion` serves, which spares every program their loops.
inline UnaryRow conversion(DType from, DType to) {
  return with_stored_element(from, [to]<class From>(From) {
    return with_stored_element(to, []<class To>(To) -> UnaryRow {
      constexpr bool has_f32 = std::is_same_v<From, float> || std::is_same_v<To, float>;
      if constexpr (std::is_same_v<From, To> && !std::is_same_v<To, bool>) return nullptr;
      else if constexpr ((std::is_class_v<From> || std::is_class_v<To>) && !has_f32) return nullptr;
      else return convert_row<From, To>;
    });
  });
}

/// Copies, or goes through f32 as every conversion of a 16-bit type does.
inline bool run_indirect_conversion(const Task& task) {
  constexpr i64 block = 64;
  const Type& from = task.type(0);
  const Type& to = task.output_type();
  if (from.dtype == to.dtype) return copy_bytes(task.data[0], task.data[1], static_cast<i64>(to.bytes())), true;
  const UnaryRow widen = conversion(from.dtype, DType::f32);
  const UnaryRow narrow = conversion(DType::f32, to.dtype);
  float between[block];
  for (i64 at = 0, count = to.shape.numel(); at < count; at += block) {
    widen(task.input<char>(0) + at * element_size(from), between, lesser(block, count - at));
    narrow(between, task.output<char>() + at * element_size(to), lesser(block, count - at));
  }
  return true;
}

inline Run prepare_to(const Task& task) {
  const UnaryRow row = conversion(task.type(0).dtype, task.output_type().dtype);
  return row ? plan_unary(task, row) : run_indirect_conversion;
}

constexpr Kernel to() { return {prepare_to, sizeof(UnaryPlan)}; }

}  // namespace wick::detail::kernels
