// Start-up code for a Cortex-M4F, and output by semihosting.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "board.hpp"

using Word = std::uint32_t;
using Handler = void (*)();

// From board.ld.
extern "C" {
extern Word stack_start[], stack_end[], data_start[], data_end[], data_in_flash[], zeros_start[], zeros_end[];
extern const Handler constructors_start[], constructors_end[];
[[noreturn]] void reset();
}

namespace {

enum class Request : Word { write_text = 0x04, stop = 0x18 };
constexpr Word stopped_normally = 0x20026;
constexpr Word stopped_by_error = 0x20023;

void ask_debugger(Request request, std::uintptr_t argument) {
  __asm__ volatile("mov r0, %0\n mov r1, %1\n bkpt 0xab" : : "r"(request), "r"(argument) : "r0", "r1", "memory");
}

[[noreturn]] void stop(Word reason) {
  for (;;) ask_debugger(Request::stop, reason);
}

/// What the stack holds where it has never been used.
constexpr Word paint = 0xa5c3e187;

void paint_stack() {
  Word* in_use = nullptr;
  __asm__ volatile("mov %0, sp" : "=r"(in_use));
  for (volatile Word* word = stack_start; word < in_use; ++word) *word = paint;
}

std::size_t peak_stack() {
  const Word* deepest = std::find_if(stack_start, stack_end, [](Word word) { return word != paint; });
  return static_cast<std::size_t>(stack_end - deepest) * sizeof(Word);
}

void enable_floating_point() {
  volatile Word& coprocessor_access = *reinterpret_cast<volatile Word*>(0xe000ed88);
  coprocessor_access = coprocessor_access | Word{0xf} << 20;
  __asm__ volatile("dsb\n isb" : : : "memory");
}

/// TIM2's count. Under qemu's `-icount shift=0` it ticks once for each instruction.
Word ticks() { return *reinterpret_cast<volatile Word*>(0x40000024); }

Word timer_start = 0;
Word longest_call = 0;

void fault() { board::fail("the processor took a fault"); }

/// Every other fault is disabled, and so arrives as a hard one.
[[gnu::used, gnu::section(".vectors")]] const struct {
  Word* stack = stack_end;
  Handler on_reset = reset;
  Handler on_non_maskable_interrupt = fault;
  Handler on_hard_fault = fault;
} vectors;

}  // namespace

void reset() {
  enable_floating_point();
  std::copy_n(data_in_flash, data_end - data_start, data_start);
  std::fill(zeros_start, zeros_end, 0);
  paint_stack();
  std::for_each(constructors_start, constructors_end, [](Handler construct) { construct(); });
  run_firmware();
  if (longest_call != 0) board::print_line("longest call: ", longest_call, " instructions");
  board::print_line("peak stack: ", peak_stack(), " bytes");
  stop(stopped_normally);
}

void board::print(const char* text) { ask_debugger(Request::write_text, reinterpret_cast<std::uintptr_t>(text)); }

void board::print(std::size_t number) {
  if (number >= 10) print(number / 10);
  const char digit[] = {static_cast<char>('0' + number % 10), 0};
  print(digit);
}

void board::print_answer(std::span<const float> values) {
  print("=");
  for (const float value : values) {
    char text[] = " 00000000";
    for (Word bits = std::bit_cast<Word>(value), at = 8; at > 0; --at, bits >>= 4)
      text[at] = "0123456789abcdef"[bits & 15];
    print(text);
  }
  print("\n");
}

void board::print_weights_in_ram(std::span<const unsigned char> file) {
  std::size_t weights = 0;
  std::size_t found = 0;
  for (std::size_t at = file.size() / 8 * 4; at + sizeof(Word) <= file.size(); at += sizeof(Word)) {
    Word weight = 0;
    std::memcpy(&weight, &file[at], sizeof weight);
    if (weight == 0) continue;
    ++weights;
    if (std::find(data_start, zeros_end, weight) != zeros_end) ++found;
  }
  print_line("weights found in RAM: ", found, " of ", weights);
}

void board::start_timer() { timer_start = ticks(); }
void board::stop_timer() { longest_call = std::max(longest_call, ticks() - timer_start); }

void board::fail(const char* message) {
  print_line("failed: ", message);
  stop(stopped_by_error);
}
