// Throwing an Error. The runtime's own calls return a Status instead.
#pragma once

#include <string>

#include <wick/core/status.hpp>

namespace wick {

#ifdef __cpp_exceptions
namespace detail {

[[noreturn]] WICK_COLD inline void raise_parts(MessageParts parts) {
  Text text;
  std::string message{(text << parts).view()};
  // A name from a file may hold a zero byte, which would end the message there.
  for (char& letter : message) letter = letter == 0 ? '?' : letter;
  throw Error{message};
}

/// Throws an `Error` whose message is the parts in a row.
template <class... Parts>
[[noreturn, gnu::always_inline]] inline void raise(const Parts&... parts) {
  raise_parts(MessageParts::List<Parts...>{parts...});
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
