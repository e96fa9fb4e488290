// Where warnings go.
#pragma once

#include <concepts>
#include <cstdio>
#include <functional>

#include <wick/core/text.hpp>

namespace wick {

/// A function that is given each warning. Whatever can warn takes one, so there is no global setting.
class WarningSink {
 public:
  /// Writes a line to standard error.
  WarningSink() = default;
  template <std::invocable<std::string_view> Function>
  WarningSink(Function function) : function_{std::move(function)} {}

  /// The message is the parts in a row. It lasts only until the function returns.
  template <class... Parts>
  void warn(const Parts&... parts) const {
    detail::Text text;
    const std::string_view message = text.write(parts...).view();
    if (function_) function_(message);
    else
      static_cast<void>(
          std::fprintf(stderr, "wick: warning: %.*s\n", static_cast<int>(message.size()), message.data()));
  }

 private:
  std::function<void(std::string_view)> function_;
};

}  // namespace wick
