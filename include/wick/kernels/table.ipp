// The whole table of kernels, and the choice of instruction set.
#pragma once

#include <wick/kernels/only.hpp>
#include <wick/kernels/table.hpp>

namespace wick::detail::kernels {

WICK_DECL const Catalogue& whole_catalogue() { return only<every_operator()>; }

WICK_DECL const Kernel& kernel_of(Op op) { return *whole_catalogue().operators[static_cast<std::size_t>(op)].kernel; }

WICK_DECL const Simd& portable_simd() { return *whole_catalogue().instruction_sets[0]; }

WICK_DECL Result<const Simd*> choose_simd(const Catalogue& catalogue) {
  int best = this_cpu().instruction_set;
  const char* asked = std::getenv("WICK_ISA");  // NOLINT(concurrency-mt-unsafe): wick never writes the environment.
  if (asked != nullptr && asked[0] != 0) {
    int cap = 0;
    while (cap < instruction_set_count && std::strcmp(asked, instruction_set_names[cap]) != 0) ++cap;
    if (cap == instruction_set_count)
      return Status::failure("WICK_ISA is '", asked, "', and must be portable, sse2, avx2 or avx512");
    if (cap < best) best = cap;
  }
  while (catalogue.instruction_sets[best] == nullptr) --best;
  return catalogue.instruction_sets[best];
}

WICK_DECL const char* name_of(const Simd& simd) { return simd.name; }

}  // namespace wick::detail::kernels
