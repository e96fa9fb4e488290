// What the firmware needs of its board: a start, and a console, which is the debugger's or the emulator's.
#pragma once

#include <cstddef>
#include <span>

namespace board {

void print(const char* text);
void print(std::size_t number);

template <class... Parts>
void print_line(const Parts&... parts) {
  (print(parts), ...);
  print("\n");
}

/// A line of `=` and the bits of each value. The C library's formatting would bring a heap with it.
void print_answer(std::span<const float> values);

/// Looks through static RAM for each word of a saved program's second half, which is all weights, and prints the count.
void print_weights_in_ram(std::span<const unsigned char> file);

/// Prints why, and stops with a failure.
[[noreturn]] void fail(const char* message);

}  // namespace board

/// The application, which the board calls once after a reset.
void run_firmware();
