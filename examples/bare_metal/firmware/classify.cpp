// The digit classifier on a Cortex-M: its program and weights are in flash, and all that it needs of RAM is static.
#include <algorithm>

#include <wick/runtime.hpp>

#include "board.hpp"
#include "digits.hpp"
#include "samples.hpp"

namespace {

std::byte program_memory[digits::program_bytes];
std::byte instance_memory[digits::instance_bytes];

wick::Result<wick::Program> load(std::span<std::byte> memory) {
  return wick::Program::from_bytes(digits::file, sizeof digits::file, {.memory = memory, .pack_weights = false},
                                   wick::only<digits::operators>);
}

}  // namespace

void run_firmware() {
  // A failure needs no heap either.
  board::print_line("too little memory: ", load(std::span{program_memory}.first(1000)).status().message());

  const wick::Result<wick::Program> program = load(program_memory);
  if (!program) board::fail(program.status().message());
  wick::Result<wick::Instance> model = wick::Instance::create(*program, {.memory = instance_memory});
  if (!model) board::fail(model.status().message());

  float pixels[64]{};
  board::print_line("a bad input: ", model->invoke({wick::View{pixels, {1, 63}}}).message());

  std::size_t right = 0;
  for (const unsigned char* next = samples::pixels; const unsigned char label : samples::labels) {
    for (float& pixel : pixels) pixel = static_cast<float>(*next++) / 16;
    const wick::Status status = board::timed([&] { return model->invoke({wick::View{pixels, {1, 64}}}); });
    if (!status) board::fail(status.message());
    const std::span<const float> probabilities = model->output(0).span<float>();
    board::print_answer(probabilities);
    if (std::ranges::max_element(probabilities) - probabilities.begin() == label) ++right;
  }
  board::print_line("right: ", right, " of ", sizeof samples::labels, " digits");
  board::print_weights_in_ram(digits::file);
  board::print_line("needed: ", program->required_bytes(), " bytes for the program, ",
                    wick::Instance::required_bytes(*program), " for the instance");
}
