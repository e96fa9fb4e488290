// A saved program in memory.
#pragma once

#include <vector>

#include <wick/runtime.hpp>

namespace wick::test {

using Bytes = std::vector<unsigned char>;

inline Result<Program> load(const Bytes& bytes, const Program::LoadOptions& options = {}) {
  return Program::from_bytes(bytes.data(), bytes.size(), options);
}

}  // namespace wick::test
