// The whole table of kernels, and the choice of instruction set.
#pragma once

#include <wick/kernels/only.hpp>
#include <wick/kernels/table.hpp>

namespace wick::detail::kernels {

WICK_DECL const Catalogue& whole_catalogue() { return only<every_operator()>; }

WICK_DECL const Kernel* find_kernel(Op op, const Catalogue& catalogue) {
  // A catalogue keeps the order of `Op`, so the first guess is right unless an earlier operator is left out.
  for (std::size_t end = std::min(static_cast<std::size_t>(op) + 1, catalogue.operators.size()); end > 0; --end)
    if (catalogue.operators[end - 1].name == detail::name_of(op)) return catalogue.operators[end - 1].kernel;
  return nullptr;
}

WICK_DECL const Simd& portable_simd(const Catalogue& catalogue) { return *catalogue.instruction_sets[0]; }

WICK_DECL Result<const Simd*> choose_simd(const Catalogue& catalogue) {
  int best = this_cpu().instruction_set;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): wick never writes the environment, and a microcontroller has none.
  const char* asked = WICK_MICROCONTROLLER ? nullptr : std::getenv("WICK_ISA");
  if (asked != nullptr && asked[0] != 0) {
    const int cap = find_instruction_set(asked);
    if (cap < 0) return Status::failure("WICK_ISA is '", asked, "', and must be portable, sse2, avx2, avx512 or neon");
    if (cap < best) best = cap;
  }
  while (catalogue.instruction_sets[best] == nullptr) --best;
  return catalogue.instruction_sets[best];
}

WICK_DECL const char* name_of(const Simd& simd) { return simd.name; }

}  // namespace wick::detail::kernels
