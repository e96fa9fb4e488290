// The program whose size is measured: it loads a classifier and prints the digit in 64 floats on its standard input.
// It holds the operators of SELECTION, a braced list, and without that all of them.
#include <algorithm>
#include <cstdio>

#include <wick/runtime.hpp>

namespace {

int report(const wick::Status& status) {
  std::puts(status.message());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  float pixels[64];
  if (argc != 2 || std::fread(pixels, sizeof pixels, 1, stdin) != 1) return 2;
#ifdef SELECTION
  const wick::Result<wick::Program> program = wick::Program::load(argv[1], {}, wick::only<wick::Selection SELECTION>);
#else
  const wick::Result<wick::Program> program = wick::Program::load(argv[1]);
#endif
  if (!program) return report(program.status());
  wick::Result<wick::Instance> model = wick::Instance::create(*program);
  if (!model) return report(model.status());
  if (const wick::Status status = model->invoke({wick::View{pixels, {1, 64}}}); !status) return report(status);
  const std::span<const float> probabilities = model->output(0).span<float>();
  std::printf("%td\n", std::ranges::max_element(probabilities) - probabilities.begin());
}
