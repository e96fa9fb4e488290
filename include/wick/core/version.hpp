// The library's version.
#pragma once

#include <compare>

#include <wick/core/config.hpp>

namespace wick {

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): the comparison with 0 that the compiler writes.
  friend constexpr auto operator<=>(const Version&, const Version&) = default;
};

/// `if constexpr (wick::version >= wick::Version{0, 2}) ...`
inline constexpr Version version{0, 2, 0};

}  // namespace wick
