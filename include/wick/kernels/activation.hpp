// Kernels of activation functions. The functions here serve f64, and simd/activation.inc has those of f32.
#pragma once

#include <wick/kernels/pointwise.hpp>

namespace wick::detail::kernels {
namespace scalar {

inline constexpr auto prelu = [](auto x, auto slope) { return x > 0 ? x : x * slope; };
inline constexpr auto mish = [](auto x) { return x * std::tanh(std::log1p(std::exp(x))); };
inline constexpr auto hardsigmoid = []<class T>(T x) { return minimum(maximum(x + 3, T{0}), T{6}) / 6; };
inline constexpr auto hardswish = [](auto x) { return x * hardsigmoid(x); };

inline double clamp(double x, const Settings& bounds) { return minimum(maximum(x, bounds[0]), bounds[1]); }
inline double leaky_relu(double x, const Settings& slope) { return prelu(x, slope[0]); }

inline double elu(double x, const Settings& settings) {
  const auto [alpha, scale, input_scale] = settings;
  return x > 0 ? x * scale : std::expm1(x * input_scale) * (alpha * scale);
}

inline double softplus(double x, const Settings& settings) {
  const double beta = settings[0];
  const double scaled = x * beta;
  return scaled > settings[1] ? x : (relu(scaled) + std::log1p(std::exp(-std::fabs(scaled)))) / beta;
}

}  // namespace scalar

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

template <Op Name, double (*Function)(double, const Settings&)>
constexpr Kernel tuned() {
  return calling<Name>({prepare_tuned<Name, Function>, sizeof(TunedPlan)});
}

constexpr Kernel clamp() { return tuned<Op::clamp, scalar::clamp>(); }
constexpr Kernel hardtanh() { return tuned<Op::hardtanh, scalar::clamp>(); }
constexpr Kernel leaky_relu() { return tuned<Op::leaky_relu, scalar::leaky_relu>(); }
constexpr Kernel elu() { return tuned<Op::elu, scalar::elu>(); }
constexpr Kernel softplus() { return tuned<Op::softplus, scalar::softplus>(); }

constexpr Kernel clamp_min() { return pointwise<Op::clamp_min>(scalar::maximum); }
constexpr Kernel clamp_max() { return pointwise<Op::clamp_max>(scalar::minimum); }
constexpr Kernel mish() { return pointwise<Op::mish>(scalar::mish); }
constexpr Kernel hardsigmoid() { return pointwise<Op::hardsigmoid>(scalar::hardsigmoid); }
constexpr Kernel hardswish() { return pointwise<Op::hardswish>(scalar::hardswish); }
constexpr Kernel prelu() { return pointwise<Op::prelu>(scalar::prelu); }

}  // namespace wick::detail::kernels
