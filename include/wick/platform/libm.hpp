// `libm::` is `std::` for the functions of <cmath>, but for those that a C library gets wrong.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include <wick/core/config.hpp>

#if !defined(_WIN32) || !defined(__x86_64__)
namespace wick::detail {
namespace libm = std;
}
#else
// MinGW reduces an angle with the x87 unit's 66 bits of π, so its sine of 1e30 has no correct digit.
namespace wick::detail::libm {

using namespace std;

/// The bits of 2/π, with the point after the first word.
inline constexpr std::uint64_t two_over_pi[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

/// The sine of `x` plus some quarter turns, by Payne and Hanek's reduction. `x` is finite and at least 1.
inline long double turned_sine(double x, unsigned quarters) {
  __extension__ using Wide = unsigned __int128;
  const auto bits = __builtin_bit_cast(std::uint64_t, x);
  const Wide digits = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  // Earlier bits of 2/π than these would add only whole turns.
  const int first = static_cast<int>(bits >> 52) - 1075 + 62;
  const auto product = [&](int part) {
    const std::uint64_t* const pair = two_over_pi + first / 64 + part;
    return digits * static_cast<std::uint64_t>((Wide{pair[0]} << 64 | pair[1]) >> (64 - first % 64));
  };
  // Quarter turns, with 126 bits after the point.
  const Wide turns = (product(0) << 64) + product(1) + (product(2) >> 64);
  const auto quadrant = static_cast<unsigned>((turns + (Wide{1} << 125)) >> 126) + quarters;
  const long double fraction = __extension__ static_cast<long double>(static_cast<__int128>(turns << 2));
  const long double rest = fraction * 0x1p-129L * std::numbers::pi_v<long double>;
  const long double size = (quadrant & 1) == 0 ? std::sin(rest) : std::cos(rest);
  return (quadrant & 2) == 0 ? size : -size;
}

constexpr bool needs_reduction(double x) {
  return !std::is_constant_evaluated() && (__builtin_bit_cast(std::uint64_t, x) >> 52 & 0x7ff) - 1023 < 1024;
}

WICK_LAZY constexpr double sin(double x) {
  return needs_reduction(x) ? static_cast<double>(turned_sine(std::fabs(x), x < 0 ? 2 : 0)) : std::sin(x);
}
WICK_LAZY constexpr double cos(double x) {
  return needs_reduction(x) ? static_cast<double>(turned_sine(std::fabs(x), 1)) : std::cos(x);
}
WICK_LAZY constexpr double tan(double x) {
  if (!needs_reduction(x)) return std::tan(x);
  return static_cast<double>(turned_sine(std::fabs(x), x < 0 ? 2 : 0) / turned_sine(std::fabs(x), 1));
}

}  // namespace wick::detail::libm
#endif
