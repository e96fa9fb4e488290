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

/// Looks through static RAM for each word in the second half of `file`, which is all weights, and prints the count.
void print_weights_in_ram(std::span<const unsigned char> file);

void start_timer();
void stop_timer();

/// Gives what `call` gives. The board prints the time of the longest such call at the end.
template <class Call>
auto timed(Call call) {
  struct Stop {
    ~Stop() { stop_timer(); }
  } const stop;
  start_timer();
  return call();
}

/// Prints why, and stops with a failure.
[[noreturn]] void fail(const char* message);

}  // namespace board

/// The application, which the board calls once after a reset.
void run_firmware();
