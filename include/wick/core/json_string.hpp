// Writing any bytes as a JSON string.
#pragma once

#include <wick/core/text.hpp>

namespace wick::detail {

/// How many bytes the well-formed UTF-8 character at the start of `text` has, or 0.
inline std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t index) {
    return index < text.size() ? static_cast<unsigned char>(text[index]) : 0U;
  };
  const unsigned first = byte(0);
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  const std::size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  if (byte(1) < (first == 0xe0 ? 0xa0U : first == 0xf0 ? 0x90U : 0x80U)) return 0;
  if (byte(1) > (first == 0xed ? 0x9fU : first == 0xf4 ? 0x8fU : 0xbfU)) return 0;
  for (std::size_t index = 2; index < length; ++index)
    if ((byte(index) & 0xc0) != 0x80) return 0;
  return length;
}

inline bool is_utf8(std::string_view text) {
  while (!text.empty() && character_length(text) != 0) text.remove_prefix(character_length(text));
  return text.empty();
}

/// Writes `text` in quotes. A byte that is no part of a well-formed character becomes U+FFFD.
inline Text& write_json_string(Text& json, std::string_view text) {
  json << '"';
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const std::size_t length = character_length(text);
    if (length == 0) json << "\\ufffd";
    else if (first < ' ') json.write("\\u00", first / 16, "0123456789abcdef"[first % 16]);
    else json.write(first == '"' || first == '\\' ? "\\" : "", text.substr(0, length));
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return json << '"';
}

}  // namespace wick::detail
