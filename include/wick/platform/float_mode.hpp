// The floating-point environment that wick computes in, whatever the calling thread has set.
#pragma once

#include <cstdint>
#include <type_traits>

#include <wick/core/config.hpp>

namespace wick::detail {

#if defined(_WIN32) && defined(__x86_64__)
/// MinGW computes `exp`, `pow` and their like on the x87 unit, which has a mode and flags of its own. Even its
/// precision differs between a program's first thread and the others.
class X87Mode {
 public:
  X87Mode() {
    if (control_ != usual) write(usual);
  }
  X87Mode(const X87Mode&) = delete;
  X87Mode& operator=(const X87Mode&) = delete;
  ~X87Mode() {
    if (read_flags() != flags_) {
      // The flags can be written only with the whole environment, which is slow.
      std::uint16_t environment[14];
      __asm__ volatile("fnstenv %0" : "=m"(environment) : : "memory");
      environment[2] = static_cast<std::uint16_t>((environment[2] & ~flag_bits) | flags_);
      __asm__ volatile("fldenv %0" : : "m"(environment) : "memory");
    }
    if (control_ != usual) write(control_);
  }

  static bool is_set() { return read() == usual; }

 private:
  static constexpr std::uint16_t usual = 0x37f;
  static constexpr int flag_bits = 0x3f;

  static std::uint16_t read() {
    std::uint16_t now = 0;
    __asm__ volatile("fnstcw %0" : "=m"(now) : : "memory");
    return now;
  }
  static void write(std::uint16_t control) { __asm__ volatile("fldcw %0" : : "m"(control) : "memory"); }
  static int read_flags() {
    std::uint16_t now = 0;
    __asm__ volatile("fnstsw %0" : "=m"(now) : : "memory");
    return now & flag_bits;
  }

  std::uint16_t control_ = read();
  int flags_ = read_flags();
};
#else
struct X87Mode {};
#endif

/// While it lives, this thread rounds to nearest, traps nothing, and keeps denormals unless it is told to flush them.
/// Afterwards the caller has its own settings and exception flags back, since unused lanes raise false ones.
class FloatMode : X87Mode {
 public:
  explicit FloatMode(bool flushes = false) : saved_{read()} {
    if (control_for(saved_, flushes) != saved_) flush(flushes);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
#ifndef __aarch64__
  ~FloatMode() { write(saved_); }
#else
  /// Writing either register drains the pipeline.
  ~FloatMode() {
    if (read() != saved_) write(saved_);
    if (read_status() != saved_status_) __asm__ volatile("msr fpsr, %0" : : "r"(saved_status_) : "memory");
  }
#endif

  /// Whether denormals are read and written as zero from here on.
  void flush(bool flushes) const { write(control_for(saved_, flushes)); }
  /// True if the thread computes in this mode already.
  static bool is_set(bool flushes) {
#if defined(_WIN32) && defined(__x86_64__)
    if (!X87Mode::is_set()) return false;
#endif
    const Control now = read();
    return control_for(now, flushes) == now;
  }
  static bool is_flushing() { return (read() & bits.flush) != 0; }

 private:
  /// Of the control register: those that stay as the caller has them, those that are set, and those that flush.
  struct Bits {
    std::uint32_t kept, usual, flush;
  };

#if defined(__SSE2__)
  /// MXCSR. Its six lowest bits record past exceptions, and changing them is slow.
  using Control = std::uint32_t;
  static constexpr Bits bits{.kept = 0x3f, .usual = 0x1f80, .flush = 0x8040};
  static void read(Control& now) { __asm__ volatile("stmxcsr %0" : "=m"(now) : : "memory"); }
  static void write(Control control) { __asm__ volatile("ldmxcsr %0" : : "m"(control) : "memory"); }
#elif defined(__aarch64__)
  /// FPCR. Past exceptions are in FPSR.
  using Control = std::uint64_t;
  static constexpr Bits bits{.kept = 0, .usual = 0, .flush = 1U << 24};
  static void read(Control& now) { __asm__ volatile("mrs %0, fpcr" : "=r"(now) : : "memory"); }
  static void write(Control control) { __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory"); }

  static Control read_status() {
    Control now = 0;
    __asm__ volatile("mrs %0, fpsr" : "=r"(now) : : "memory");
    return now;
  }
  Control saved_status_ = read_status();
#elif defined(__arm__) && defined(__ARM_FP)
  /// FPSCR. What is cleared: the traps, the rounding mode, flushing, the default NaN and the other half precision.
  using Control = std::uint32_t;
  static constexpr Bits bits{.kept = ~0x07c09f00U, .usual = 0, .flush = 1U << 24};
  static void read(Control& now) { __asm__ volatile("vmrs %0, fpscr" : "=r"(now) : : "memory"); }
  static void write(Control control) { __asm__ volatile("vmsr fpscr, %0" : : "r"(control) : "memory", "cc"); }
#else
  // Other CPUs compute as they are set.
  using Control = unsigned;
  static constexpr Bits bits{};
  static void read(Control& /*now*/) {}
  static void write(Control /*control*/) {}
#endif

  static Control read() {
    Control now = 0;
    read(now);
    return now;
  }

  static Control control_for(Control now, bool flushes) {
    return (now & bits.kept) | bits.usual | (flushes ? bits.flush : 0);
  }

  Control saved_;
};

/// The number that `compute()` gives in a `FloatMode`. A compiler may move arithmetic on registers past a change of
/// mode, so here the operands pass through memory after the first change, and the result before the second.
template <class Compute>
auto compute_in_float_mode(const Compute& compute) {
  const FloatMode mode;
  __asm__ volatile("" : : "r"(&compute) : "memory");
  auto result = compute();
  __asm__ volatile("" : "+m"(result) : : "memory");
  return result;
}

/// The same for code that the compiler may run too.
template <class Compute>
constexpr auto in_float_mode(const Compute& compute) {
  if (std::is_constant_evaluated()) return compute();
  return compute_in_float_mode(compute);
}

}  // namespace wick::detail
