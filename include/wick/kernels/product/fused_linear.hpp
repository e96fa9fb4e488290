// The kernel of a linear layer with an epilogue. It runs the routines of `linear` and `matmul`.
#pragma once

#include <wick/kernels/product/matrix.hpp>

namespace wick::detail::kernels {

inline bool has_inputs_first(const Task& task) { return task.attributes[ops::epilogue_attribute_count] != 0; }

inline Run prepare_fused_linear(const Task& task) {
  if (has_empty_result(task)) return run_nothing;
  task.make_plan<MatrixPlan>() = plan_single_product(task, !has_inputs_first(task), epilogue_of(task));
  return choose_single_product(task);
}

inline Needs measure_fused_linear(const Task& task) { return measure_product(task, !has_inputs_first(task)); }

inline void pack_fused_linear(const Task& task, void* packed) {
  if (has_inputs_first(task)) pack_matmul(task, packed);
  else pack_linear(task, packed);
}

constexpr Kernel fused_linear() {
  return calling<matrix_routines>({prepare_fused_linear, sizeof(MatrixPlan), measure_fused_linear, pack_fused_linear});
}

}  // namespace wick::detail::kernels
