// Choosing the instruction set that kernels run on.
#pragma once

#include <cstdlib>
#include <optional>
#include <span>
#include <string>

#include <wick/platform/cpu.hpp>

namespace wick::test {

/// The values of WICK_ISA that this CPU runs, the most capable last. Any other would only repeat that one.
inline const std::span<const char* const> instruction_sets{
    detail::instruction_set_names, std::size_t{detail::kernels::this_cpu().instruction_set} + 1};

/// Caps the instruction set while it lives.
class InstructionSetCap {
 public:
  explicit InstructionSetCap(const char* name) {
    if (const char* value = std::getenv("WICK_ISA")) previous_ = value;
    setenv("WICK_ISA", name, 1);
  }
  InstructionSetCap(const InstructionSetCap&) = delete;
  InstructionSetCap& operator=(const InstructionSetCap&) = delete;
  ~InstructionSetCap() {
    if (previous_) setenv("WICK_ISA", previous_->c_str(), 1);
    else unsetenv("WICK_ISA");
  }

 private:
  std::optional<std::string> previous_;
};

}  // namespace wick::test
