// The vector routines of every instruction set, and how a kernel says which of them it calls.
//
// No binary refers to a target's whole table unless it holds every operator. Otherwise a table starts empty, and each
// kernel that will run adds its own routines.
#pragma once

#include <wick/kernels/simd/targets/avx2.hpp>
#include <wick/kernels/simd/targets/avx512.hpp>
#include <wick/kernels/simd/targets/neon.hpp>
#include <wick/kernels/simd/targets/portable.hpp>
#include <wick/kernels/simd/targets/sse2.hpp>

namespace wick::detail::kernels {

template <int Row>
constexpr const Simd& routines_or_portable() {
  return routines_of<instruction_sets[Row].is_built() ? Row : 0>();
}

template <int Row>
using FixedRoutinesOf = FixedTarget<instruction_sets[Row].is_built() ? Row : 0>;

template <class Rows>
struct TargetTables;
template <int... Row>
struct TargetTables<std::integer_sequence<int, Row...>> {
  static constexpr const Simd* all[] = {&routines_or_portable<Row>()...};
};

/// By the rows of `instruction_sets`.
using Targets = TargetTables<std::make_integer_sequence<int, instruction_set_count>>;

/// The place in a table of a member of `Simd`, or of the routine of a pointwise operator.
template <auto Routine, class Table>
constexpr auto& place_of(Table& simd) {
  if constexpr (!std::is_same_v<decltype(Routine), Op>) return simd.*Routine;
  else if constexpr (UnaryRows::has(Routine)) return simd.unary.at(Routine);
  else if constexpr (BinaryRows::has(Routine)) return simd.binary.at(Routine);
  else return simd.tuned.at(Routine);
}

template <class T>
struct ByInstructionSet {
  T rows[instruction_set_count];
};

template <auto Routine>
WICK_HIDDEN inline constexpr auto versions_of = [] {
  ByInstructionSet<std::remove_cvref_t<decltype(place_of<Routine>(portable::routines))>> versions{};
  for (int row = 0; row < instruction_set_count; ++row) versions.rows[row] = place_of<Routine>(*Targets::all[row]);
  return versions;
}();

template <auto Routine>
constexpr void add_routine(Simd& simd) {
  if constexpr (std::is_same_v<decltype(Routine), AddRoutines>) Routine(simd);
  else place_of<Routine>(simd) = versions_of<Routine>.rows[simd.instruction_set];
}

/// Each of `Routines` is a member of `Simd`, a pointwise operator, or another such list.
template <auto... Routines>
constexpr void routine_list(Simd& simd) {
  (add_routine<Routines>(simd), ...);
}

/// `kernel`, which calls these routines and no others.
template <auto... Routines>
constexpr Kernel calling(Kernel kernel) {
  kernel.add_routines = routine_list<Routines...>;
  return kernel;
}

/// A table without routines.
constexpr Simd empty_table(int instruction_set) {
  Simd simd{};
  simd.instruction_set = instruction_set;
  routine_list<&Simd::lanes, &Simd::panel_width>(simd);
  return simd;
}

}  // namespace wick::detail::kernels
