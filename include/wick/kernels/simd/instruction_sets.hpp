// The vector routines of every instruction set, and how a kernel says which of them it calls.
//
// No binary refers to a target's whole table unless it holds every operator. Otherwise a table starts empty, and each
// kernel that will run adds its own routines.
#pragma once

#include <wick/kernels/simd/targets/avx2.hpp>
#include <wick/kernels/simd/targets/avx512.hpp>
#include <wick/kernels/simd/targets/avx512_vnni.hpp>
#include <wick/kernels/simd/targets/avx_vnni.hpp>
#include <wick/kernels/simd/targets/neon.hpp>
#include <wick/kernels/simd/targets/neon_dot.hpp>
#include <wick/kernels/simd/targets/portable.hpp>
#include <wick/kernels/simd/targets/simd128.hpp>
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
using Targets = TargetTables<std::make_integer_sequence<int, target_count>>;

template <class T>
struct ByInstructionSet {
  T rows[target_count];
};

template <auto Member>
WICK_HIDDEN inline constexpr auto versions_of = [] {
  ByInstructionSet<std::remove_cvref_t<decltype(portable::routines.*Member)>> versions{};
  for (int row = 0; row < target_count; ++row) versions.rows[row] = Targets::all[row]->*Member;
  return versions;
}();

/// The rows of a pointwise operator are in no target's table, so that only a program that names it instantiates them.
template <Op Name>
WICK_HIDDEN inline constexpr auto rows_of = []<int... Row>(std::integer_sequence<int, Row...>) {
  return ByInstructionSet<ByFloatingType<RowOf<Name>>>{{FixedRoutinesOf<Row>::template rows<Name>...}};
}(std::make_integer_sequence<int, target_count>{});

/// A plain loop, as the compiler vectorises it for the instruction set of `simd`. It is for integer work that SSE2 is
/// poor at, and costs a copy of the loop for each target.
template <auto Loop>
decltype(Loop) retargeted(const Simd& simd) {
  return [&]<int... Row>(std::integer_sequence<int, Row...>) {
    const decltype(Loop) versions[] = {FixedRoutinesOf<Row>::template retargeted<Loop>...};
    return versions[simd.instruction_set];
  }(std::make_integer_sequence<int, target_count>{});
}

template <auto Routine>
constexpr void add_routine(Simd& simd) {
  if constexpr (std::is_same_v<decltype(Routine), AddRoutines>) Routine(simd);
  else if constexpr (!std::is_same_v<decltype(Routine), Op>)
    simd.*Routine = versions_of<Routine>.rows[simd.instruction_set];
  else if constexpr (UnaryRows::has(Routine)) simd.unary.at(Routine) = rows_of<Routine>.rows[simd.instruction_set];
  else if constexpr (BinaryRows::has(Routine)) simd.binary.at(Routine) = rows_of<Routine>.rows[simd.instruction_set];
  else simd.tuned.at(Routine) = rows_of<Routine>.rows[simd.instruction_set];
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
