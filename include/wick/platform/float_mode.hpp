// The floating-point environment that wick computes in, whatever the calling thread has set.
#pragma once

#include <cstdint>
#include <type_traits>

#include <wick/core/config.hpp>

namespace wick::detail {

/// While it lives, this thread rounds to nearest, traps nothing, and keeps denormals unless it is told to flush them.
/// Afterwards the caller has its own settings and exception flags back, since unused lanes raise false ones.
class FloatMode {
 public:
  explicit FloatMode(bool flushes = false) : saved_{read()} {
    if (control_for(flushes) != saved_.control) flush(flushes);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { restore(saved_); }

  /// Whether denormals are read and written as zero from here on.
  void flush(bool flushes) const { write(control_for(flushes)); }
  static bool is_flushing() { return (read().control & flush_bits) != 0; }

 private:
#if defined(__SSE2__)
  /// MXCSR. Its six lowest bits record past exceptions, and changing them is slow.
  using Control = std::uint32_t;
  struct Saved {
    Control control;
  };
  static constexpr Control kept_bits = 0x3f;
  static constexpr Control usual_bits = 0x1f80;
  static constexpr Control flush_bits = 0x8040;

  static Saved read() {
    Saved now{};
    __asm__ volatile("stmxcsr %0" : "=m"(now.control) : : "memory");
    return now;
  }
  static void write(Control control) { __asm__ volatile("ldmxcsr %0" : : "m"(control) : "memory"); }
  static void restore(Saved saved) { write(saved.control); }
#elif defined(__aarch64__)
  /// FPCR. Past exceptions are in FPSR.
  using Control = std::uint64_t;
  struct Saved {
    Control control;
    std::uint64_t status;
  };
  static constexpr Control kept_bits = 0;
  static constexpr Control usual_bits = 0;
  static constexpr Control flush_bits = Control{1} << 24;

  static Saved read() {
    Saved now{};
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(now.control), "=r"(now.status) : : "memory");
    return now;
  }
  static void write(Control control) { __asm__ volatile("msr fpcr, %0" : : "r"(control) : "memory"); }
  /// Writing either register drains the pipeline.
  static void restore(Saved saved) {
    const Saved now = read();
    if (now.control != saved.control) write(saved.control);
    if (now.status != saved.status) __asm__ volatile("msr fpsr, %0" : : "r"(saved.status) : "memory");
  }
#elif defined(__arm__) && defined(__ARM_FP)
  /// FPSCR. What is cleared: the traps, the rounding mode, flushing, the default NaN and the other half precision.
  using Control = std::uint32_t;
  struct Saved {
    Control control;
  };
  static constexpr Control kept_bits = ~Control{0x07c09f00};
  static constexpr Control usual_bits = 0;
  static constexpr Control flush_bits = Control{1} << 24;

  static Saved read() {
    Saved now{};
    __asm__ volatile("vmrs %0, fpscr" : "=r"(now.control) : : "memory");
    return now;
  }
  static void write(Control control) { __asm__ volatile("vmsr fpscr, %0" : : "r"(control) : "memory", "cc"); }
  static void restore(Saved saved) { write(saved.control); }
#else
  // Other CPUs compute as they are set.
  using Control = unsigned;
  struct Saved {
    Control control;
  };
  static constexpr Control kept_bits = 0;
  static constexpr Control usual_bits = 0;
  static constexpr Control flush_bits = 0;

  static Saved read() { return {}; }
  static void write(Control /*control*/) {}
  static void restore(Saved /*saved*/) {}
#endif

  Control control_for(bool flushes) const {
    return (saved_.control & kept_bits) | usual_bits | (flushes ? flush_bits : 0);
  }

  Saved saved_;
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
