// Runs the model that app.cpp saved, with the runtime alone. Prints "0.5 3".
#include <cstdio>

#include <wick/runtime.hpp>

int main() {
  const wick::Result<wick::Program> program = wick::Program::load("amplifier.wick");
  if (!program) return 1;
  wick::Result<wick::Instance> model = wick::Instance::create(*program);
  const float samples[] = {0.25f, 1.5f};
  if (!model || !model->invoke({wick::View{samples, {2}}})) return 1;
  const auto louder = model->output(0).span<float>();
  std::printf("%g %g\n", static_cast<double>(louder[0]), static_cast<double>(louder[1]));
}
