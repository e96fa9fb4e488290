// The files that make_fixtures.py writes.
#pragma once

#include <filesystem>
#include <string>

#include <wick/io/checkpoint.hpp>

#include "support/paths.hpp"

namespace wick::test {

#ifdef WICK_USE_ZLIB
inline constexpr bool has_zlib = true;
#else
inline constexpr bool has_zlib = false;
#endif

inline std::filesystem::path fixture(const std::string& name) { return source_folder() / "test/io/fixtures" / name; }

inline Checkpoint checkpoint_in(const std::string& bytes) { return Checkpoint::from_bytes(bytes.data(), bytes.size()); }

}  // namespace wick::test
