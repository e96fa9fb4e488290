// A plug-in with a runtime of its own, for plugin_host.cpp and old_cpu.cpp. ENTRY names its one function.
#include <cmath>

#include <wick/kernels/only.hpp>
#include <wick/runtime.hpp>
#include <wick/runtime/linked.hpp>

#ifndef ENTRY
#define ENTRY run_plugin
#endif

/// Runs silu.wick, which is SiLU of f32[<=7, <=3, <=9]. Gives the address of the code that ran, or null if the answer
/// is wrong.
extern "C" const void* ENTRY() {
  const auto program = wick::Program::load("test/build/silu.wick", {}, wick::only<wick::Selection{"silu"}>);
  if (!program) return nullptr;
  wick::Result<wick::Instance> model = wick::Instance::create(*program);
  const float x[] = {0, 1, 100};
  if (!model || !model->invoke({wick::View{x, {1, 1, 3}}})) return nullptr;
  const std::span<const float> y = model->output(0).span<float>();
  if (y.size() != 3 || y[0] != 0 || std::abs(y[1] - 0.7310586F) > 1e-6F || y[2] != 100) return nullptr;
  return reinterpret_cast<const void*>(wick::detail::linked_of(*program).simd->unary(wick::detail::Op::silu));
}
