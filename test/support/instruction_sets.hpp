// Choosing the instruction set that kernels run on.
#pragma once

#include <array>
#include <cstdlib>
#include <optional>
#include <string>

namespace wick::test {

/// The values of WICK_ISA, the most capable last. One that the CPU lacks gives the best that it has.
#ifdef __aarch64__
inline constexpr std::array instruction_sets{"portable", "neon"};
#else
inline constexpr std::array instruction_sets{"portable", "sse2", "avx2", "avx512"};
#endif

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
