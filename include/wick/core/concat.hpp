// The parts of a message as a string.
#pragma once

#include <string>

#include <wick/core/message_parts.hpp>

namespace wick::detail {

WICK_SET_UP inline std::string string_of(MessageParts parts) {
  Text text;
  return std::string{(text << parts).view()};
}

template <class... Parts>
[[gnu::always_inline]] inline std::string concat(const Parts&... parts) {
  return string_of(MessageParts::List<Parts...>{parts...});
}

}  // namespace wick::detail
