// What kernels need to know of the CPU that runs them.
#pragma once

#include <cstdint>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include <wick/platform/instruction_sets.hpp>

namespace wick::detail::kernels {

inline constexpr int most_streams = 12;

struct alignas(4) Cpu {
  Features features = baseline_features;
  /// How many streams of addresses it takes to fetch from memory at full speed.
  std::uint16_t streams = 4;

  /// Where many streams pay, a software prefetch only takes the place of one of the hardware's.
  constexpr bool prefetches() const { return streams < most_streams; }
};

/// Asks for a cache line to be brought to L2. It need not exist.
[[gnu::always_inline]] inline void prefetch(const void* start, std::int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer must not be moved beyond its array.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::intptr_t>(start) + bytes), 0, 2);
}

#ifdef __x86_64__
struct CpuWords {
  unsigned a, b, c, d;
};

inline CpuWords cpuid(unsigned leaf, unsigned part = 0) {
  CpuWords words{};
  asm volatile("cpuid" : "=a"(words.a), "=b"(words.b), "=c"(words.c), "=d"(words.d) : "a"(leaf), "c"(part));
  return words;
}

/// `__builtin_cpu_supports` would do, but it links in 5 KB that tell every model of CPU from every other.
WICK_COLD inline Cpu ask_cpu() {
  const auto has = [](unsigned word, unsigned bits) { return (word & bits) == bits; };
  const CpuWords identity = cpuid(0);
  Cpu cpu;
  // Ice Lake needs a dozen streams, with which Zen 4 loses a third of its bandwidth.
  constexpr unsigned intel = 0x756e6547;
  if (identity.b == intel) cpu.streams = most_streams;

  constexpr unsigned osxsave_avx = 1U << 27 | 1U << 28;
  const unsigned basic = cpuid(1).c;
  if (identity.a < 7 || !has(basic, osxsave_avx)) return cpu;

  // The system must save the wider registers too.
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  constexpr unsigned ymm = 0x06;
  constexpr unsigned zmm = 0xe0;
  if (!has(saved, ymm)) return cpu;
  const CpuWords extended = cpuid(7);
  if (has(basic, 1U << 12)) cpu.features |= feature::fma;
  if (has(basic, 1U << 29)) cpu.features |= feature::f16c;
  if (has(extended.b, 1U << 5)) cpu.features |= feature::avx2;
  if (has(saved, zmm) && has(extended.b, 3U << 16 | 3U << 30)) cpu.features |= feature::avx512_f_dq_bw_vl;
  if (has(extended.c, 1U << 11)) cpu.features |= feature::avx512_vnni;
  if (extended.a > 0 && has(cpuid(7, 1).a, 1U << 4)) cpu.features |= feature::avx_vnni;
  return cpu;
}

inline Cpu this_cpu() {
  // Asking is slow in a virtual machine. Threads that race here get one answer, and so need no lock.
  static constinit Cpu known{.streams = 0};
  Cpu cpu;
  __atomic_load(&known, &cpu, __ATOMIC_RELAXED);
  if (cpu.streams == 0) __atomic_store(&known, &(cpu = ask_cpu()), __ATOMIC_RELAXED);
  return cpu;
}
#elif defined(__ARM_FEATURE_DOTPROD)
inline Cpu this_cpu() { return {possible_features}; }
#elif defined(__aarch64__) && defined(__linux__)
inline Cpu this_cpu() {
  constexpr unsigned long dot_product = 1UL << 20;
  return {(::getauxval(AT_HWCAP) & dot_product) != 0 ? possible_features : baseline_features};
}
#else
inline Cpu this_cpu() { return {}; }
#endif

}  // namespace wick::detail::kernels
