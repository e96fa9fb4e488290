// Selective builds. A selection is a template argument and not a macro, so files that choose differently never define
// one name in two ways, and the compiler generates no code for what was left out.
#pragma once

#include <array>

#include <wick/kernels/catalogue.hpp>
#include <wick/kernels/families.hpp>
#include <wick/kernels/routines_for.hpp>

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
      entries_[next] = {operator_names[index], &descriptions_[next], &kernels_[next]};
      ++next;
    }
  }

  constexpr Catalogue catalogue() const {
    Catalogue result{entries_};
    [&result]<std::size_t... Set>(std::index_sequence<Set...>) {
      ((result.instruction_sets[Set] = is_chosen(Set) ? &routines<Set> : nullptr), ...);
    }(std::make_index_sequence<std::size(built_routines)>{});
    return result;
  }

 private:
  static constexpr bool is_chosen(std::size_t set) {
    // All other routines of SSE2 are the portable ones.
    if (std::string_view{instruction_set_names[set]} == "sse2" && !Chosen.contains(Op::sqrt) &&
        !Chosen.contains(Op::rsqrt))
      return false;
    return set == 0 || (Chosen.instruction_set_bits >> set & 1) != 0;
  }

  template <std::size_t Set>
  static constexpr Simd routines = routines_for(Chosen, *built_routines[Set]);

  std::array<Operator, Chosen.size()> descriptions_{};
  std::array<Kernel, Chosen.size()> kernels_{};
  std::array<CustomOperator, Chosen.size()> entries_{};
};

template <Selection Chosen>
WICK_HIDDEN inline constexpr SelectedTables<Chosen> selected_tables{};

}  // namespace detail::kernels

/// The catalogue of a selection, for `Program::load` and `Program::from_bytes`.
template <Selection Chosen>
WICK_HIDDEN inline constexpr Catalogue only = detail::kernels::selected_tables<Chosen>.catalogue();

}  // namespace wick
