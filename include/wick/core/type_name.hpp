// Names as template arguments, and the names of types, without RTTI.
#pragma once

#include <cstdint>
#include <string_view>

#include <wick/core/config.hpp>

namespace wick::detail {

/// A string literal as a template argument.
template <std::size_t Length>
struct Literal {
  char letters[Length]{};

  constexpr Literal(const char (&text)[Length]) : Literal{std::string_view{text, Length - 1}} {}
  constexpr explicit Literal(std::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) letters[i] = text[i];
  }
  constexpr std::string_view view() const { return {letters, Length - 1}; }
};

template <class T>
constexpr auto spell_type() {
  // g++ gives "... [with T = Net]" and clang "... [T = Net]".
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::size_t first = signature.find("T = ") + 4;
  return signature.substr(first, signature.size() - 1 - first);
}

template <class T>
inline constexpr Literal<spell_type<T>().size() + 1> type_name{spell_type<T>()};

constexpr std::uint64_t hash_text(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

/// A hash and not the address of a tag, which is no constant under g++'s UBSan.
template <class T>
inline constexpr std::uint64_t type_id = hash_text(type_name<T>.view());

}  // namespace wick::detail
