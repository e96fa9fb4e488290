// Compiled header-only with -fno-exceptions -fno-rtti, as a program that only deploys would be.
#include <wick/runtime.hpp>

wick::Status run_once(const wick::Program& program, const float* samples) {
  wick::Result<wick::Instance> model = wick::Instance::create(program);
  return model ? model->invoke({wick::View{samples, {1, 64}}}) : model.status();
}
