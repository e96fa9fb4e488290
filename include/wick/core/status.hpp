// Reporting failure without exceptions or allocation.
#pragma once

#include <cstring>
#include <optional>
#include <utility>

#include <wick/core/message_parts.hpp>

namespace wick {

/// Success, which is `true` in a condition, or a failure with its message. A status owns its text and never allocates.
class [[nodiscard]] Status {
 public:
  /// Longer messages are cut.
  static constexpr std::size_t max_message = WICK_MAX_MESSAGE;
  static_assert(WICK_MAX_MESSAGE >= 63, "WICK_MAX_MESSAGE must be at least 63");

  // Success is on the real-time path, so it writes one byte of the message and no more.
  Status() noexcept { message_[0] = 0; }
  Status(const Status& other) noexcept { copy(other); }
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

/// A value, or the failure that prevented it. Use `*` and `->` only after checking it.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_{std::move(value)} {}
  Result(const Status& failure) : status_{failure} {}

  explicit operator bool() const noexcept { return value_.has_value(); }
  const Status& status() const noexcept { return status_; }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): the caller checks.
  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  // NOLINTEND(bugprone-unchecked-optional-access)

 private:
  std::optional<T> value_;
  Status status_;
};

}  // namespace wick
