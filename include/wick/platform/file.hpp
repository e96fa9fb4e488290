// An open file that closes itself.
#pragma once

#include <cstdio>
#include <memory>

#include <wick/core/config.hpp>

namespace wick::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace wick::detail
