// Catching what the code under test prints and logs.
#pragma once

#include <cstdio>

#include <unistd.h>

#include "support/checks.hpp"

namespace wick::test {

inline std::string& logged() {
  static std::string lines;
  return lines;
}

struct WriteNote {
  void operator()(std::string_view line) const { logged().append(line) += '\n'; }
};
struct WriteWarning {
  void operator()(std::string_view line) const { logged().append("! ").append(line) += '\n'; }
};
inline constexpr auto log_note = log_sink<"note">(WriteNote{});
inline constexpr auto log_warning = log_sink<"warn">(WriteWarning{});

/// What those two sinks were given since the last call.
inline std::string take_log() { return std::exchange(logged(), {}); }

/// What `action`, which does not throw, writes to the standard output.
template <class Action>
std::string printed_by(Action action) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::tmpfile(), &std::fclose};
  REQUIRE(file != nullptr);
  static_cast<void>(std::fflush(stdout));
  const int original = dup(STDOUT_FILENO);
  dup2(fileno(file.get()), STDOUT_FILENO);
  action();
  static_cast<void>(std::fflush(stdout));
  dup2(original, STDOUT_FILENO);
  close(original);
  std::string text(static_cast<std::size_t>(lseek(fileno(file.get()), 0, SEEK_END)), ' ');
  CHECK(pread(fileno(file.get()), text.data(), text.size(), 0) == std::ssize(text));
  return text;
}

}  // namespace wick::test
