// Output that a program logs, as the runtime sees it. Formatting lies behind pointers, so a program that only deploys
// carries none of it.
#pragma once

#include <span>

#include <wick/core/shared.hpp>
#include <wick/core/status.hpp>
#include <wick/core/view.hpp>

namespace wick::detail {

/// The lines that one call has logged so far, with copies of their values.
class PendingLines : public Shared {
 public:
  /// Gives each line to its sink, in order. A sink that throws ends that.
  virtual void write() = 0;
  /// The same, with what a sink throws as the failure.
  virtual Status deliver() noexcept = 0;
};

/// Where the lines of one logging operator go.
struct Sink {
  const char* name = "";
  void (*write)(std::string_view line) = nullptr;
  /// Adds a line to `lines`, which it makes if they are null. False if there is no memory.
  bool (*hold)(Ref<PendingLines>& lines, const Sink& self, std::string_view pattern,
               std::span<const View> values) noexcept = nullptr;
};

}  // namespace wick::detail
