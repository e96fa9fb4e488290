// The digit classifier as native code. Its weights are in flash, and the compiler holds it to a budget.
#include <algorithm>
#include <cmath>

#include "../classifier.hpp"
#include "board.hpp"
#include "digit_weights.hpp"
#include "samples.hpp"

namespace {

wick::Unrolled<digits_graph, digit_weights::weights> model;

static_assert(sizeof model <= 512, "too much RAM");
static_assert(sizeof digit_weights::weights <= 12 * 1024, "too much flash");
static_assert(wick::cost_of(digits_graph).multiply_adds <= 2500, "too slow");

}  // namespace

void run_firmware() {
  std::size_t right = 0;
  const float* pytorch = samples::probabilities;
  for (const unsigned char* next = samples::pixels; const unsigned char label : samples::labels) {
    float pixels[64];
    for (float& pixel : pixels) pixel = static_cast<float>(*next++) / 16;
    float probabilities[10];
    board::timed([&] { model(pixels, probabilities); });
    for (const float probability : probabilities)
      if (!(std::abs(probability - *pytorch++) <= 1e-5f)) board::fail("a probability differs from PyTorch's");
    if (std::ranges::max_element(probabilities) - probabilities == label) ++right;
  }
  board::print_line("right: ", right, " of ", sizeof samples::labels, " digits");
  board::print_weights_in_ram(model.weights());
}
