// Runs the random model of SEED from the weights in HEADER, and compares it with the eager results there.
#include "board.hpp"
#include "unrolled/random_model.hpp"
#include HEADER

namespace {

wick::Unrolled<wick::test::random_graph<SEED>, embedded::weights> model;
float result[std::size(results[0])];

void check_calls() {
  for (std::size_t call = 0; call < std::size(inputs); ++call) {
    wick::test::fill_temporaries_with_nan(model);
    model(inputs[call], result);
    for (std::size_t at = 0; at < std::size(result); ++at) {
      if (wick::test::is_near(result[at], results[call][at])) continue;
      board::print_line("call ", call, ", element ", at);
      board::fail("it differs from the eager result");
    }
  }
}

}  // namespace

void run_firmware() {
  check_calls();
  model.reset();
  check_calls();
}
