// Names as template arguments, and the names of types, without RTTI.
#pragma once

#include <cstdint>
#include <string>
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

/// Copies a type's name without folders, unless `to` is null, and gives the new length. clang spells a type that has no
/// name as `(lambda at /home/me/net.cpp:3:14)`, and names end up in files.
constexpr std::size_t copy_without_folders(std::string_view name, char* to) {
  const char* const letters = name.data();
  std::size_t length = 0;
  for (std::size_t at = 0, size = name.size(); at < size; ++at, ++length) {
    if (at >= 4 && letters[at - 1] == ' ' && name.substr(at - 4, 4) == " at ") {
      // A folder's name may hold brackets too, so the end is the first one that follows `:column`.
      std::size_t end = name.find(')', at);
      while (end != name.npos && name[name.find_last_not_of("0123456789", end - 1)] != ':')
        end = name.find(')', end + 1);
      if (end != name.npos) at += name.substr(at, end - at).find_last_of("/\\") + 1;
    }
    if (to) to[length] = letters[at];
  }
  return length;
}

template <std::size_t Length>
constexpr Literal<Length + 1> without_folders(std::string_view name) {
  if (name.size() == Length) return Literal<Length + 1>{name};
  char letters[Length + 1]{};
  copy_without_folders(name, letters);
  return letters;
}

template <class T>
inline constexpr auto type_name = without_folders<copy_without_folders(spell_type<T>(), nullptr)>(spell_type<T>());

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

/// A type's name without what compilers spell differently: it has no namespaces or spaces, and each integer type has
/// one spelling.
WICK_LAZY std::string portable_name(std::string_view spelled) {
  constexpr std::string_view changes[][2] = {{"long long unsigned int", "unsignedlonglong"},
                                             {"long unsigned int", "unsignedlong"},
                                             {"short unsigned int", "unsignedshort"},
                                             {"long int", "long"},
                                             {"short int", "short"},
                                             {" ", ""}};
  std::string name{spelled};
  for (const auto& [from, to] : changes)
    for (std::size_t at = 0; (at = name.find(from, at)) != name.npos; at += to.size())
      name.replace(at, from.size(), to);
  for (std::size_t scope = 0; (scope = name.find("::")) != name.npos;) {
    const std::size_t start = name.find_last_of("<,", scope) + 1;
    name.erase(start, scope + 2 - start);
  }
  return name;
}

}  // namespace wick::detail
