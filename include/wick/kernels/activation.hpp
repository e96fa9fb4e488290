// Kernels of the activation functions that have settings.
#pragma once

#include <wick/kernels/pointwise.hpp>

namespace wick::detail::kernels {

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

}  // namespace wick::detail::kernels
