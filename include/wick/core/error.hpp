// Throwing an Error. The runtime's own calls return a Status instead.
#pragma once

#include <string>

#include <wick/core/status.hpp>

// Without exceptions an error traps, as in `raise_or_trap`, and handlers are compiled but never run.
#ifdef __cpp_exceptions
#define WICK_THROW(...) throw __VA_ARGS__
#define WICK_TRY try
#define WICK_CATCH(declaration) catch (declaration)
#define WICK_CATCH_ALL catch (...)
#define WICK_RETHROW throw
#else
#define WICK_THROW(...) ::wick::detail::raise_or_trap((__VA_ARGS__).what())
#define WICK_TRY if (true)
#define WICK_CATCH(declaration) else if (declaration = ::wick::detail::NeverThrown{}; true)
#define WICK_CATCH_ALL else
#define WICK_RETHROW __builtin_trap()
#endif

namespace wick::detail {

struct NeverThrown {
  template <class Exception>
  operator const Exception&() const {
    __builtin_trap();
  }
};

[[noreturn]] WICK_COLD inline void raise_parts(MessageParts parts) {
  Text text;
  std::string message{(text << parts).view()};
  // A name from a file may hold a zero byte, which would end the message there.
  for (char& letter : message) letter = letter == 0 ? '?' : letter;
  WICK_THROW(Error{message});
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

}  // namespace wick::detail
