// Kernels that work element by element. `prepare` picks a routine for one row, and the run hands it rows.
#pragma once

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

template <class T, class Function>
void unary_row(const void* x, void* y, i64 count) {
  for (i64 at = 0; at < count; ++at) write(y, at, Function{}(read<T>(x, at)));
}

template <Op Name, class Function>
Run prepare_unary(const Task& task) {
  const DType dtype = task.type(0).dtype;
  if (const UnaryRow row = dtype == DType::f32 ? task.simd->unary(Name) : nullptr) return plan_unary(task, row);
  return plan_unary(task, with_element(dtype, []<class T>(T) -> UnaryRow {
                      if constexpr (takes<T>(Name)) return unary_row<T, Function>;
                      else return nullptr;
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

template <double (*Function)(double, const Settings&)>
void tuned_row(const void* x, void* y, i64 count, const Settings& settings) {
  for (i64 at = 0; at < count; ++at) write(y, at, Function(read<double>(x, at), settings));
}

template <Op Name, double (*Function)(double, const Settings&)>
Run prepare_tuned(const Task& task) {
  auto& plan = task.make_plan<TunedPlan>();
  plan.row = task.type(0).dtype == DType::f32 ? task.simd->tuned(Name) : tuned_row<Function>;
  plan.count = task.output_shape().numel();
  for (int at = 0; at < task.attribute_count; ++at) plan.settings[at] = task.real(at);
  return run_tuned;
}

#define WICK_TUNED(name) \
  constexpr Kernel name() { return calling<Op::name>({prepare_tuned<Op::name, scalar::name>, sizeof(TunedPlan)}); }
WICK_TUNED_ACTIVATIONS(WICK_TUNED)
#undef WICK_TUNED

struct BinaryPlan {
  BinaryRow row = nullptr;
  Loop<2> inner{};
  Walk<2> outer{};
};

WICK_COLD inline bool fail_division(const Task& task) { return task.fail("integer division by zero"); }

/// Operands of one shape, or a tensor and a scalar, are a single row.
inline bool run_binary_row(const Task& task) {
  const auto& plan = task.get_plan<BinaryPlan>();
  const auto& [count, steps] = plan.inner;
  return plan.row(task.data[0], task.data[1], task.data[2], count, steps[0], steps[1]) || fail_division(task);
}

inline bool run_binary(const Task& task) {
  const auto& plan = task.get_plan<BinaryPlan>();
  const auto& [count, steps] = plan.inner;
  const i64 size = element_size(task.type(0));
  const i64 row_bytes = count * element_size(task.output_type());
  char* y = task.output<char>();
  Cursor at{plan.outer};
  do {
    if (!plan.row(task.input<char>(0) + at[0] * size, task.input<char>(1) + at[1] * size, y, count, steps[0], steps[1]))
      return fail_division(task);
    y += row_bytes;
  } while (at.advance());
  return true;
}

inline Run plan_binary(const Task& task, BinaryRow row) {
  if (has_empty_result(task)) return run_nothing;
  auto& plan = task.make_plan<BinaryPlan>();
  plan.row = row;
  plan.outer = broadcast_walk<2>(task);
  plan.inner = plan.outer.take_innermost();
  return plan.outer.rank == 0 ? run_binary_row : run_binary;
}

template <class T, Op Name, class Function>
bool binary_row(const void* a, const void* b, void* y, i64 count, i64 a_step, i64 b_step) {
  for (i64 at = 0; at < count; ++at) {
    const T right = read<T>(b, at * b_step);
    if constexpr (std::is_integral_v<T> && (Name == Op::floor_divide || Name == Op::remainder || Name == Op::fmod))
      if (right == 0) return false;
    write(y, at, Function{}(read<T>(a, at * a_step), right));
  }
  return true;
}

template <Op Name, class Function>
Run prepare_binary(const Task& task) {
  const DType dtype = task.type(0).dtype;
  if (const BinaryRow row = dtype == DType::f32 ? task.simd->binary(Name) : nullptr) return plan_binary(task, row);
  return plan_binary(task, with_element(dtype, []<class T>(T) -> BinaryRow {
                       if constexpr (takes<T>(Name)) return binary_row<T, Name, Function>;
                       else return nullptr;
                     }));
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
  // Images, masks and weights become f32 far more often than anything else is converted, which keeps the rest small.
  if constexpr (std::is_same_v<To, float> && std::is_same_v<From, bool>)
    fill_in_blocks(static_cast<float*>(y), count, [x](i64 at) {
      // A choice between two floats would be a branch.
      return std::bit_cast<float>(-int{read<bool>(x, at)} & std::bit_cast<int>(1.0F));
    });
  else if constexpr (std::is_same_v<To, float> && sizeof(From) <= sizeof(float) && !std::is_same_v<From, Half>)
    fill_in_blocks(static_cast<float*>(y), count, [x](i64 at) { return convert<float>(read<From>(x, at)); });
  else
    for (i64 at = 0; at < count; ++at) write(y, at, convert<To>(read<From>(x, at)));
}

inline Run prepare_to(const Task& task) {
  return plan_unary(task, with_stored_element(task.type(0).dtype, [&]<class From>(From) {
                      return with_stored_element(task.output_type().dtype,
                                                 []<class To>(To) -> UnaryRow { return convert_row<From, To>; });
                    }));
}

constexpr Kernel to() { return {prepare_to, sizeof(UnaryPlan)}; }

}  // namespace wick::detail::kernels
