// The whole table of kernels, and the choice of instruction set.
#pragma once

#include <wick/kernels/only.hpp>
#include <wick/kernels/table.hpp>
#include <wick/ops/primitive.hpp>

namespace wick::detail::built_in {

#define WICK_DEFINE(name) WICK_DATA Kernel name##_kernel = kernels::kernel_table[static_cast<int>(Op::name)];
WICK_OPERATORS(WICK_DEFINE)
#undef WICK_DEFINE

}  // namespace wick::detail::built_in

namespace wick::detail::kernels {

WICK_DECL const Catalogue& whole_catalogue() { return only<every_operator()>; }

WICK_DECL Simd start_table(int instruction_set) { return empty_table(instruction_set); }

WICK_DECL void add_every_routine(Simd& simd) { simd = *whole_catalogue().instruction_sets[simd.instruction_set](); }

struct InstructionSetNames {
  friend Text& operator<<(Text& text, InstructionSetNames /*all*/) {
    for (int row = 0; row < instruction_set_count; ++row)
      text << (row == 0 ? "" : row + 1 < instruction_set_count ? ", " : " or ") << instruction_sets[row].name;
    return text;
  }
};

WICK_DECL Result<int> choose_instruction_set(unsigned candidates) {
  int best = target_count - 1;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): wick never writes the environment, and a microcontroller has none.
  const char* asked = WICK_MICROCONTROLLER ? nullptr : std::getenv("WICK_ISA");
  if (asked != nullptr && asked[0] != 0) {
    const int cap = find_instruction_set(asked);
    if (cap < 0) return Status::failure("WICK_ISA is '", asked, "', and must be ", InstructionSetNames{});
    if (instruction_sets[cap].is_built()) best = cap;
  }
  const Features features = this_cpu().features;
  while (best > 0 && ((candidates >> best & 1) == 0 || !instruction_sets[best].runs_on(features))) --best;
  return best;
}

WICK_DECL Result<const Simd*> choose_simd(const Catalogue& catalogue) {
  if (catalogue.chosen) return catalogue.chosen;
  unsigned candidates = 0;
  for (int row = 0; row < target_count; ++row) candidates |= catalogue.instruction_sets[row] ? 1U << row : 0;
  const Result<int> best = choose_instruction_set(candidates);
  if (!best) return best.status();
  return catalogue.instruction_sets[*best]();
}

}  // namespace wick::detail::kernels
