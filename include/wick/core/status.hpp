// Reporting failure: by a status, which needs no exceptions or allocation, or else by an Error.
#pragma once

#include <cstdio>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <utility>

#include <wick/core/message_parts.hpp>

namespace wick {

/// The one exception that wick throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// For a mistake in the calling code, where no status can be returned. It throws an `Error`, or without exceptions or a
/// heap writes the message to standard error and traps.
[[noreturn]] WICK_COLD inline void raise_or_trap(const char* message) {
#if defined(__cpp_exceptions) && WICK_HAS_HEAP
  throw Error{message};
#else
#if WICK_MICROCONTROLLER
  // There is no standard error, so the message stays in a register for the debugger.
  __asm__ volatile("" : : "r"(message) : "memory");
#else
  static_cast<void>(std::fprintf(stderr, "wick: %s\n", message));
#endif
  __builtin_trap();
#endif
}

}  // namespace detail

/// Success, which is `true` in a condition, or a failure with its message. A status owns its text and never allocates.
class [[nodiscard]] Status {
 public:
  /// Longer messages are cut.
  static constexpr std::size_t max_message = WICK_MAX_MESSAGE;
  static_assert(WICK_MAX_MESSAGE >= 63, "WICK_MAX_MESSAGE must be at least 63");

  // Success is on the real-time path, so it writes one byte of the message and no more.
  Status() noexcept { message_[0] = 0; }
  // Nearly every copy passes a failure on, and a runtime has scores of those.
  [[gnu::noinline]] Status(const Status& other) noexcept { copy(other); }
  Status& operator=(const Status& other) noexcept {
    if (this != &other) copy(other);
    return *this;
  }

  /// A failure whose message is the parts in a row: text, numbers, dtypes and shapes.
  template <class... Parts>
  [[gnu::always_inline]] static Status failure(const Parts&... parts) noexcept {
    return from_parts(detail::MessageParts::List<Parts...>{parts...});
  }

  explicit operator bool() const noexcept { return size_ == 0; }
  /// Zero-terminated, empty on success, and valid while this status is.
  const char* message() const noexcept { return message_; }

 private:
  WICK_COLD static Status from_parts(detail::MessageParts parts) noexcept {
    Status status;
    detail::Text text{status.message_, max_message};
    if ((text << parts).empty()) text << "failed";
    status.size_ = text.size();
    status.message_[status.size_] = 0;
    return status;
  }

  void copy(const Status& other) noexcept {
    size_ = other.size_;
    message_[0] = 0;
    if (size_ != 0) copy_message(other);
  }
  WICK_SMALL void copy_message(const Status& other) noexcept { std::memcpy(message_, other.message_, size_ + 1); }

  std::size_t size_ = 0;
  char message_[max_message + 1];
};

/// A value, or the failure that prevented it. `*` and `->` of a failure throw its message as an `Error`, or
/// without exceptions print it and trap.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_{std::move(value)} {}
  Result(const Status& failure) : status_{failure} {}

  explicit operator bool() const noexcept { return value_.has_value(); }
  const Status& status() const noexcept { return status_; }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): `require_value` checks.
  T& operator*() & { return require_value(), *value_; }
  const T& operator*() const& { return require_value(), *value_; }
  /// By value, so that a reference to it does not outlive a temporary result.
  T operator*() && { return std::move(**this); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  // NOLINTEND(bugprone-unchecked-optional-access)

 private:
  void require_value() const {
    if (!value_) detail::raise_or_trap(status_ ? "the result holds no value" : status_.message());
  }

  std::optional<T> value_;
  Status status_;
};

}  // namespace wick
