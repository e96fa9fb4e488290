// Selective builds. A selection is a template argument and not a macro, so files that choose differently never define
// one name in two ways, and the compiler generates no code for what was left out.
#pragma once

#include <wick/core/hide_macros.inc>
// The macros of <windows.h> are hidden from here to the end.

#include <array>

#include <wick/kernels/families.hpp>
#include <wick/kernels/table.hpp>

namespace wick {
namespace detail::kernels {

/// Copies of the chosen entries of the tables, which the binary then does not need.
template <Selection Chosen>
class WICK_HIDDEN SelectedTables {
 public:
  constexpr SelectedTables() {
    for (std::size_t index = 0, next = 0; index < operator_count; ++index) {
      if (!Chosen.contains(static_cast<Op>(index))) continue;
      descriptions_[next] = operators[index];
      kernels_[next] = kernel_table[index];
      kernels_[next].add_routines = add_no_routines;  // It refers to every instruction set.
      entries_[next] = {operator_names[index], &descriptions_[next], &kernels_[next]};
      ++next;
    }
  }

  constexpr Catalogue catalogue() const {
    Catalogue result{
        entries_, {}, ranges::count(descriptions_, true, &Operator::is_slice) > 0, Chosen.contains(Op::widen_weight)};
    [&result]<int... Set>(std::integer_sequence<int, Set...>) {
      (add_instruction_set<Set>(result), ...);
    }(std::make_integer_sequence<int, target_count>{});
    return result;
  }

 private:
  static constexpr Simd routines_for(int instruction_set) {
    Simd simd = empty_table(instruction_set);
    simd.has_slow_f64 = !Chosen.has_fast_f64;
    for (int index = 0; index < operator_count; ++index)
      if (Chosen.contains(static_cast<Op>(index))) kernel_table[index].add_routines(simd);
    return simd;
  }

  template <int Set>
  static consteval Simd table() {
    Simd simd = routines_for(Set);
    if (!Chosen.has_fast_f64) simd.take_f64_from(routines_for(0));
    return simd;
  }

  template <int Set>
  WICK_SMALL static Simd write_table() {
    return table<Set>();
  }

  /// Most of a selection's table is null, so the code that fills it takes less of a binary than the table would.
  template <int Set>
  WICK_SMALL static const Simd* routines() {
    if constexpr (WICK_MICROCONTROLLER) {
      static constexpr Simd in_flash = table<Set>();
      return &in_flash;
    } else {
      static const Simd written = write_table<Set>();
      return &written;
    }
  }

  template <int Set>
  static constexpr void add_instruction_set(Catalogue& catalogue) {
    constexpr bool repeats =
        instruction_sets[Set].is_for_integers &&
        !Chosen.has_any_of({"quantized_linear", "integer_linear", "integer_conv2d", "integer_expanded_depthwise"});
    if constexpr (Set == 0 || ((Chosen.instruction_set_bits >> Set & 1) != 0 && !repeats))
      catalogue.instruction_sets[Set] = routines<Set>;
  }

  std::array<Operator, Chosen.size()> descriptions_{};
  std::array<Kernel, Chosen.size()> kernels_{};
  std::array<NamedOperator, Chosen.size()> entries_{};
};

template <Selection Chosen>
WICK_HIDDEN inline constexpr SelectedTables<Chosen> selected_tables{};

}  // namespace detail::kernels

/// The catalogue of a selection, for `Program::load` and `Program::from_bytes`.
template <Selection Chosen>
WICK_HIDDEN inline constexpr Catalogue only = detail::kernels::selected_tables<Chosen>.catalogue();

}  // namespace wick

// The macros of <windows.h> are back.
#include <wick/core/restore_macros.inc>
