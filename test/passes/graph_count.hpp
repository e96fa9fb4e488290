// How many graphs a random test draws.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace wick::test {

/// The value of WICK_RANDOM_GRAPHS, or else `usual`, which keeps a run of the suite quick.
inline std::uint32_t random_graph_count(std::uint32_t usual) {
  const char* asked = std::getenv("WICK_RANDOM_GRAPHS");
  return asked ? static_cast<std::uint32_t>(std::stoul(asked)) : usual;
}

}  // namespace wick::test
