// Loads the mlp from a file and prints its results for an input of ones. Then it waits, so that it can be measured.
#include <array>
#include <cstdio>

#include <wick/runtime.hpp>

int main(int /*argc*/, char** argv) {
  std::array<float, 64> x{};
  x.fill(1);
  const wick::Result<wick::Program> program = wick::Program::load(argv[1]);
  if (!program) return 1;
  wick::Result<wick::Instance> model = wick::Instance::create(*program);
  if (!model || !model->invoke({wick::View{x.data(), {1, 64}}})) return 1;
  for (const float y : model->output(0).span<float>()) std::printf("%g ", y);
  std::puts("");
  std::fflush(stdout);
  std::getchar();
}
