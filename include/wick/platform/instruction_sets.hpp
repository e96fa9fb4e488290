// The instruction sets that kernels are built for, and the features that each needs of a CPU.
#pragma once

#include <cstdint>
#include <string_view>

#include <wick/core/config.hpp>

namespace wick::detail {

/// A set of the bits in `feature`.
using Features = std::uint16_t;

namespace feature {
enum : Features {
  sse2 = 1 << 0,
  avx2 = 1 << 1,
  fma = 1 << 2,
  f16c = 1 << 3,
  avx_vnni = 1 << 4,
  avx512_f_dq_bw_vl = 1 << 5,
  avx512_vnni = 1 << 6,
  neon = 1 << 7,
  neon_dot = 1 << 8,
  simd128 = 1 << 9,
};
}

/// What every CPU of the architecture has, and what some have.
#if defined(__x86_64__)
inline constexpr Features baseline_features = feature::sse2;
inline constexpr Features possible_features = feature::neon - 1;
#elif defined(__aarch64__) && defined(__ARM_NEON)
inline constexpr Features baseline_features = feature::neon;
inline constexpr Features possible_features = feature::neon | feature::neon_dot;
#elif defined(__wasm_simd128__)
// An engine refuses a whole module that has an instruction it lacks, so this choice is the compiler's.
inline constexpr Features baseline_features = feature::simd128;
inline constexpr Features possible_features = feature::simd128;
#else
inline constexpr Features baseline_features = 0;
inline constexpr Features possible_features = 0;
#endif

struct InstructionSet {
  char name[12];  ///< As WICK_ISA spells it. Its routines are in the file of that name in kernels/simd/targets.
  Features needs;
  bool is_for_integers = false;  ///< It differs from the row before only in multiplying integers.

  constexpr bool runs_on(Features features) const { return (needs & ~features) == 0; }
  /// One of another architecture selects nothing and caps nothing, so that one source and one environment serve every
  /// machine.
  constexpr bool is_built() const { return runs_on(possible_features); }
};

/// Of those that a CPU runs, the last is the fastest.
inline constexpr InstructionSet instruction_sets[] = {
    {"portable", 0},
    {"sse2", feature::sse2},
    {"avx2", feature::avx2 | feature::fma | feature::f16c},
    {"avx_vnni", feature::avx2 | feature::fma | feature::f16c | feature::avx_vnni, true},
    {"avx512", feature::avx2 | feature::fma | feature::f16c | feature::avx512_f_dq_bw_vl},
    {"avx512_vnni", feature::avx2 | feature::fma | feature::f16c | feature::avx512_f_dq_bw_vl | feature::avx512_vnni,
     true},
    {"neon", feature::neon},
    {"neon_dot", feature::neon | feature::neon_dot, true},
    {"simd128", feature::simd128},
};
inline constexpr int instruction_set_count = std::size(instruction_sets);

/// The rows up to the last that is built. A table by instruction set needs no more.
inline constexpr int target_count = [] {
  int count = instruction_set_count;
  while (!instruction_sets[count - 1].is_built()) --count;
  return count;
}();

/// The row of `instruction_sets` with this name, or -1.
constexpr int find_instruction_set(std::string_view name) {
  for (int row = 0; row < instruction_set_count; ++row)
    if (name == instruction_sets[row].name) return row;
  return -1;
}

}  // namespace wick::detail
