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

constexpr bool is_identifier(std::string_view name) {
  for (const char letter : name)
    if (letter != '_' && (letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z') &&
        (letter < '0' || letter > '9'))
      return false;
  return !name.empty() && (name[0] < '0' || name[0] > '9');
}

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

/// Set in the id of a type whose name another type may have too: one that is local, unnamed or in an unnamed namespace,
/// or is made from such a type. The address of `type_name` tells them apart.
inline constexpr std::uint64_t ambiguous_name = std::uint64_t{1} << 63;

constexpr std::uint64_t id_of_name(std::string_view name) {
  const bool is_ambiguous = name.find_first_of("({") != name.npos || name.find("<unnamed") != name.npos;
  return (hash_text(name) & ~ambiguous_name) | (is_ambiguous ? ambiguous_name : 0);
}

/// A hash and not the address of a tag, which is no constant under g++'s UBSan.
template <class T>
inline constexpr std::uint64_t type_id = id_of_name(spell_type<T>());

}  // namespace wick::detail
