// The usual ways to put a `Kernel` together.
#pragma once

#include <wick/kernels/simd/routines.hpp>

namespace wick::detail::kernels {

/// The routine of every kernel whose result is empty. Choosing it first keeps zeros and null pointers out of the rest.
inline bool run_nothing(const Task& /*task*/) { return true; }

inline bool has_empty_result(const Task& task) { return task.output_shape().numel() == 0; }

/// A kernel that has one routine and no plan.
template <Run Routine>
constexpr Kernel unplanned(decltype(Kernel::measure) measure = nullptr) {
  return {.prepare = [](const Task&) { return Routine; }, .measure = measure};
}

/// For a kernel that needs no plan, and has one routine for each floating type.
template <Run Single, Run Double>
Run prepare_floating(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  return task.type(0).dtype == DType::f32 ? Single : Double;
}

template <class Plan>
Plan plan_filled_by(Run (*prepare)(const Task&, Plan&));

template <auto Prepare>
Run prepare_unless_empty(const Task& task) {
  return has_empty_result(task) ? run_nothing : Prepare(task, task.make_plan<decltype(plan_filled_by(Prepare))>());
}

/// A kernel with nothing to do for an empty result. For any other, `Prepare(task, plan)` fills in a new plan.
template <auto Prepare, decltype(Kernel::measure) Measure = nullptr, decltype(Kernel::pack) Pack = nullptr>
WICK_HIDDEN inline constexpr Kernel planned{prepare_unless_empty<Prepare>, sizeof plan_filled_by(Prepare), Measure,
                                            Pack};

/// What `Pack` wrote when the program was linked, or else writes now, in the scratch memory.
template <decltype(Kernel::pack) Pack, class T = float>
WICK_INLINE const T* packed_weights(const Task& task) {
  if (!task.packed) Pack(task, task.scratch);
  return static_cast<const T*>(task.packed ? task.packed : task.scratch);
}

}  // namespace wick::detail::kernels
