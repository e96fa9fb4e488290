// Throwing an Error. The runtime's own calls return a Status instead.
#pragma once

#include <string>

#include <wick/core/status.hpp>

namespace wick {

#ifdef __cpp_exceptions
namespace detail {

/// Throws an `Error` whose message is the parts in a row.
template <class... Parts>
[[noreturn]] void raise(const Parts&... parts) {
  Text text;
  throw Error{std::string{text.write(parts...).view()}};
}

inline void raise_if_failed(const Status& status) {
  if (!status) raise(status.message());
}

template <class T>
T value_or_raise(Result<T> result) {
  if (!result) raise(result.status().message());
  return *std::move(result);
}

}  // namespace detail
#endif

}  // namespace wick
