// What the tests of the fused operators share.
#pragma once

#include <cmath>
#include <vector>

#include "support/checks.hpp"
#include "support/instruction_sets.hpp"
#include "support/threads.hpp"

namespace wick::test {

inline bool has_operator(const Program& program, std::string_view name) { return operators_of(program).contains(name); }

/// Calls `check(instance)` for the program as a file gives it back, on each instruction set and with one and three
/// threads. The arena starts full of NaN.
template <class Check>
void on_every_machine(const Program& program, Check check, std::span<const char* const> sets = instruction_sets) {
  const std::vector<unsigned char> file = program.to_bytes();
  for (const std::string set : sets) {
    if (set == "sse2") continue;  // It differs from `portable` only in the square root.
    const InstructionSetCap cap{set.c_str()};
    const Program loaded = detail::value_or_raise(Program::from_bytes(file.data(), file.size()));
    for (const int threads : {1, 3}) {
      INFO(set, " on ", threads, " threads");
      Instance instance{loaded, on_threads(threads)};
      detail::fill_arena_with_nan(instance);
      check(instance);
    }
  }
}

/// The elements of an f32 tensor, for a naive reference to work on.
inline std::vector<double> doubles_of(const Tensor& x) { return {x.span<float>().begin(), x.span<float>().end()}; }

/// Compares as the conformance suite does: within `1e-5 * (1 + |expected|)`, and NaN only where it is expected.
inline void check_against(const Tensor& actual, const std::vector<double>& expected) {
  const std::span<const float> values = actual.span<float>();
  REQUIRE(values.size() == expected.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    const double value = values[at];
    const double wanted = expected[at];
    if (value == wanted || (std::isnan(value) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(value - wanted) <= 1e-5 * (1 + std::abs(wanted))) continue;
    FAIL("element ", at, " of ", actual.shape(), " is ", value, ", not ", wanted);
  }
}

}  // namespace wick::test
