// The one exception that wick throws, and what a mistake in the calling code comes to where no status can be returned.
#pragma once

#include <cstdio>
#include <stdexcept>

#include <wick/core/config.hpp>

namespace wick {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Throws an `Error`. Without exceptions or a heap it writes the message to standard error, and traps.
[[noreturn]] WICK_COLD inline void raise_or_trap(const char* message) {
#if defined(__cpp_exceptions) && WICK_HAS_HEAP
  throw Error{message};
#else
#if WICK_MICROCONTROLLER
  // There is no standard error, so the message stays in a register for the debugger.
  __asm__ volatile("" : : "r"(message) : "memory");
#else
  static_cast<void>(std::fprintf(stderr, "wick: %s\n", message));
#endif
  __builtin_trap();
#endif
}

}  // namespace detail
}  // namespace wick
