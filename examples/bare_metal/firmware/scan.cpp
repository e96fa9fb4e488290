// A recurrent model on a Cortex-M. Its state lives in the instance from one call to the next.
#include <wick/runtime.hpp>

#include "board.hpp"
#include "samples.hpp"
#include "scanner.hpp"

namespace {

std::byte program_memory[scanner::program_bytes];
std::byte instance_memory[scanner::instance_bytes];

}  // namespace

void run_firmware() {
  const wick::Result<wick::Program> program =
      wick::Program::from_bytes(scanner::file, sizeof scanner::file, {.memory = program_memory, .pack_weights = false},
                                wick::only<scanner::operators>);
  if (!program) board::fail(program.status().message());
  wick::Result<wick::Instance> model = wick::Instance::create(*program, {.memory = instance_memory});
  if (!model) board::fail(model.status().message());
  const wick::Result<wick::Slot> state = program->slot("h");
  if (!state) board::fail(state.status().message());

  const unsigned char* next = samples::pixels;
  for (int step = 0; step < 128; ++step) {
    if (step == 64) model->reset();
    float row[8];
    for (float& pixel : row) pixel = static_cast<float>(*next++) / 16;
    if (const wick::Status status = model->invoke({wick::View{row, {1, 8}}}); !status) board::fail(status.message());
    board::print_answer(model->output(0).span<float>());
    board::print_answer(model->get(*state).span<float>());
  }
  board::print_weights_in_ram(scanner::file);
  board::print_line("needed: ", program->required_bytes(), " bytes for the program, ",
                    wick::Instance::required_bytes(*program), " for the instance");
}
