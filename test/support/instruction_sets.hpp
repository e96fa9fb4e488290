// Choosing the instruction set that kernels run on.
#pragma once

#include <cstdlib>
#include <optional>
#include <span>
#include <string>

#include <wick/platform/cpu.hpp>

namespace wick::test {

template <bool ForIntegers>
std::span<const char* const> list_instruction_sets() {
  static const char* names[detail::instruction_set_count];
  std::size_t count = 0;
  for (const detail::InstructionSet& set : detail::instruction_sets)
    if (set.runs_on(detail::kernels::this_cpu().features) && (ForIntegers || !set.is_for_integers))
      names[count++] = set.name;
  return std::span{names, count};
}

/// The values of WICK_ISA that this CPU runs, the most capable last. Any other would only repeat that one.
inline const std::span<const char* const> integer_instruction_sets = list_instruction_sets<true>();
/// Without those that differ from another only in multiplying integers.
inline const std::span<const char* const> instruction_sets = list_instruction_sets<false>();

/// Caps the instruction set while it lives.
class InstructionSetCap {
 public:
  explicit InstructionSetCap(const char* name) {
    if (const char* value = std::getenv("WICK_ISA")) previous_ = value;
    set(name);
  }
  InstructionSetCap(const InstructionSetCap&) = delete;
  InstructionSetCap& operator=(const InstructionSetCap&) = delete;
  ~InstructionSetCap() { set(previous_ ? previous_->c_str() : nullptr); }

 private:
  static void set(const char* name) {
#ifdef _WIN32
    _putenv_s("WICK_ISA", name ? name : "");
#else
    if (name) setenv("WICK_ISA", name, 1);
    else unsetenv("WICK_ISA");
#endif
  }

  std::optional<std::string> previous_;
};

}  // namespace wick::test
