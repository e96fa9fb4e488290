// The contract between a kernel and its two callers, eager execution and the runtime.
#pragma once

#include <bit>
#include <new>

#include <wick/core/text.hpp>
#include <wick/platform/storage.hpp>

namespace wick::detail {

namespace kernels {
/// The routines of one instruction set.
struct Simd;
}  // namespace kernels

struct Task;

/// The threads that may share an operator's work. Kernels reach them through `for_each_part`.
struct Team {
  using Work = void (*)(const void* closure, i64 part, void* scratch);

  int size = 1;
  void (*run)(const Task& task, i64 threads, i64 parts, Work work, const void* closure) = nullptr;
};

/// One operator call. The caller owns everything that it points to.
///
/// Tensors are row-major, aligned to their element, and have no slack after them. An output never overlaps an input,
/// unless the operator `updates` and the first two share an address.
struct Task {
  void* const* data = nullptr;         ///< The inputs' elements, then the outputs'.
  const Type* const* types = nullptr;  ///< In the same order.
  void* plan = nullptr;                ///< `Kernel::plan_bytes`, aligned to 16, kept from `prepare` to every run.
  int input_count = 0;
  int attribute_count = 0;
  const i64* attributes = nullptr;
  const kernels::Simd* simd = nullptr;
  void* scratch = nullptr;       ///< `Needs::scratch` bytes, aligned to 64, and dirty at the start of every run.
  const void* packed = nullptr;  ///< What `Kernel::pack` wrote. Null if it was not called; kernels work either way.
  std::uint32_t frozen = 0;      ///< Bit `i` says that input `i` never changes, and that `pack` may read it.
  Text* error = nullptr;
  void* thread_scratch = nullptr;  ///< Like `scratch`, for the calling thread's `Needs::thread_scratch`.
  const Team* team = nullptr;      ///< Null if there is one thread.

  const Type& type(int input) const { return *types[input]; }
  const Shape& shape(int input) const { return types[input]->shape; }
  const Type& output_type(int output = 0) const { return *types[input_count + output]; }
  const Shape& output_shape(int output = 0) const { return output_type(output).shape; }
  bool is_frozen(int input) const { return (frozen >> input & 1) != 0; }
  double real(int attribute) const { return std::bit_cast<double>(attributes[attribute]); }

  template <class T>
  const T* input(int index) const {
    return static_cast<const T*>(data[index]);
  }
  template <class T>
  T* output(int index = 0) const {
    return static_cast<T*>(data[input_count + index]);
  }

  template <class Plan>
  Plan& make_plan() const {
    return *::new (plan) Plan{};
  }
  template <class Plan>
  const Plan& get_plan() const {
    return *static_cast<const Plan*>(plan);
  }

  /// Writes why the data cannot be computed on, such as an index out of range, and returns false.
  template <class... Parts>
  [[gnu::cold]] bool fail(const Parts&... parts) const {
    error->write(parts...);
    return false;
  }
};

/// Computes the outputs, writing every element, or returns `task.fail(...)`.
using Run = bool (*)(const Task&);

/// With 32-bit addresses a count of bytes stops at 2 GB, which no object has, so that it is refused and never wraps.
constexpr std::size_t capped_bytes(std::uint64_t bytes) {
  constexpr std::uint64_t most = sizeof(std::size_t) < sizeof bytes ? std::uint64_t{1} << 31 : ~std::uint64_t{0};
  return static_cast<std::size_t>(bytes < most ? bytes : most);
}

struct Needs {
  std::size_t scratch = 0;
  std::size_t packed = 0;          ///< Zero unless there is a frozen input worth packing.
  std::size_t thread_scratch = 0;  ///< For each thread, where `scratch` is for them all.
  /// Bit `i` says that `pack` copies each element of the f32 input `i` as it is, and that no run then reads that input.
  /// With zeros for all other inputs, it must write nothing else that is a normal positive f32.
  std::uint32_t held = 0;

  /// The calling thread's own scratch memory lies after that which is shared.
  constexpr std::size_t thread_scratch_start() const { return align_up(scratch); }
  constexpr std::size_t all_scratch() const {
    return thread_scratch == 0 ? scratch : capped_bytes(std::uint64_t{align_up(scratch)} + thread_scratch);
  }
};

/// Adds vector routines to a table, for the instruction set that the table names.
using AddRoutines = void (*)(kernels::Simd&);
constexpr void add_no_routines(kernels::Simd& /*simd*/) {}

/// No part of a kernel allocates, throws or keeps state outside its task, and only its team locks.
struct Kernel {
  /// Chooses the routine for shapes and attributes that the shape rule has accepted, and fills in the plan. It is
  /// called again whenever they change. It reads no elements, and stores no address but those of functions.
  Run (*prepare)(const Task&) = nullptr;
  std::size_t plan_bytes = 0;

  /// Optional. It reads only `types`, `attributes`, `simd` and `frozen`. Dynamic sizes are at their upper bounds, which
  /// need not agree with each other, and the answer must be enough for all smaller sizes. A caller that will not
  /// pack passes no frozen inputs.
  Needs (*measure)(const Task&) = nullptr;

  /// Optional. Rearranges frozen inputs into `Needs::packed` dirty bytes, aligned to 64. It sees what `measure` saw and
  /// the frozen inputs' data, once for a program, and every instance shares the result.
  void (*pack)(const Task&, void* packed) = nullptr;

  /// Optional, and a short cut for a loop's index. Only `size` attributes have changed since `prepare`, and no rule has
  /// seen them. If the rule is sure to give the same results as before, it updates the plan and returns true.
  bool (*adjust)(const Task&) = nullptr;

  /// Set by `calling`. `Task::simd` has at least these routines.
  AddRoutines add_routines = add_no_routines;
};

}  // namespace wick::detail
