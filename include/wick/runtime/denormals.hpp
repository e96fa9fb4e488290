// Flushing denormals, which would otherwise slow a decaying signal down a hundredfold.
#pragma once

#include <cstdint>

#include <wick/core/config.hpp>

namespace wick::detail::runtime {

/// While it lives, this thread reads and writes denormals as zero. Afterwards the caller has its own flags back.
class FlushDenormals {
 public:
  FlushDenormals() : saved_{read()} { write(while_running(saved_)); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { write(saved_); }

 private:
#if defined(__SSE2__)
  using Flags = std::uint32_t;

  /// MXCSR with flush-to-zero and denormals-are-zero, rounding to nearest and no traps. The six lowest bits record
  /// past exceptions, and changing them is slow.
  static Flags while_running(Flags flags) { return (flags & 0x3f) | 0x9fc0; }
  static Flags read() {
    Flags flags = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(flags) : : "memory");
    return flags;
  }
  static void write(Flags flags) { __asm__ volatile("ldmxcsr %0" : : "m"(flags) : "memory"); }
#elif defined(__aarch64__)
  using Flags = std::uint64_t;

  /// FPCR with flush-to-zero, and rounding to nearest.
  static Flags while_running(Flags flags) { return (flags & ~(Flags{3} << 22)) | Flags{1} << 24; }
  static Flags read() {
    Flags flags = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(flags) : : "memory");
    return flags;
  }
  static void write(Flags flags) { __asm__ volatile("msr fpcr, %0" : : "r"(flags) : "memory"); }
#elif defined(__arm__) && defined(__ARM_FP)
  using Flags = std::uint32_t;

  /// FPSCR with flush-to-zero, and rounding to nearest.
  static Flags while_running(Flags flags) { return (flags & ~(Flags{3} << 22)) | Flags{1} << 24; }
  static Flags read() {
    Flags flags = 0;
    __asm__ volatile("vmrs %0, fpscr" : "=r"(flags) : : "memory");
    return flags;
  }
  static void write(Flags flags) { __asm__ volatile("vmsr fpscr, %0" : : "r"(flags) : "memory", "cc"); }
#else
  // Other CPUs keep their denormals.
  using Flags = int;

  static Flags while_running(Flags flags) { return flags; }
  static Flags read() { return 0; }
  static void write(Flags /*flags*/) {}
#endif

  Flags saved_;
};

}  // namespace wick::detail::runtime
