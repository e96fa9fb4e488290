// The parts of a message without their types, so that one function writes every failure. A function for each list of
// types would be a tenth of a small runtime.
#pragma once

#include <wick/core/text.hpp>

namespace wick::detail {

/// Refers to the parts, so it lives no longer than the expression that lists them.
class MessageParts {
  union Word {
    const void* address;
    void (*write)(Text&, const void*);
    std::uint64_t bits;
  };

  /// A part of kind `other` takes a second word, for the function that writes it.
  enum Kind : std::uint8_t { letters = 1, view, letter, natural, integer, other };
  static constexpr int kind_bits = 3;
  static constexpr std::size_t most_parts = 64 / kind_bits;

  template <class Part>
  static constexpr Kind kind_of = std::is_convertible_v<const Part&, const char*>           ? letters
                                  : std::is_same_v<Part, std::string_view>                  ? view
                                  : std::is_same_v<Part, char>                              ? letter
                                  : !std::is_integral_v<Part> || std::is_same_v<Part, bool> ? other
                                  : std::is_signed_v<Part>                                  ? integer
                                                                                            : natural;

  static constexpr std::uint64_t packed(std::initializer_list<Kind> kinds) {
    std::uint64_t all = 0;
    for (int index = 0; const Kind kind : kinds) all |= std::uint64_t{kind} << kind_bits * index++;
    return all;
  }

  /// What a part is held as, so that messages which differ only in their text or the widths of numbers share a class.
  template <class Part, Kind Is = kind_of<Part>>
  using Held = std::conditional_t<
      Is == letters, const char*,
      std::conditional_t<Is == natural, std::uint64_t, std::conditional_t<Is == integer, i64, Part>>>;

  template <class... Parts>
  class Words {
   public:
    [[gnu::always_inline]] explicit Words(const Parts&... parts) {
      [[maybe_unused]] Word* next = words_;
      (put(next, parts), ...);
    }
    [[gnu::always_inline]] operator MessageParts() const { return {kinds, words_}; }

   private:
    static_assert(sizeof...(Parts) <= most_parts, "a message has too many parts");
    static constexpr std::uint64_t kinds = packed({kind_of<Parts>...});

    Word words_[((kind_of<Parts> == other ? 2 : 1) + ... + (sizeof...(Parts) == 0 ? 1 : 0))];
  };

 public:
  /// Holds the words, and converts to `MessageParts`.
  template <class... Parts>
  using List = Words<Held<Parts>...>;

  WICK_COLD friend Text& operator<<(Text& text, MessageParts parts) {
    for (const Word* word = parts.words_; parts.kinds_ != 0; parts.kinds_ >>= kind_bits, ++word) {
      switch (parts.kinds_ % (1U << kind_bits)) {
        case letters: text << static_cast<const char*>(word->address); break;
        case view: text << *static_cast<const std::string_view*>(word->address); break;
        case letter: text << static_cast<char>(word->bits); break;
        case natural: text << word->bits; break;
        case integer: text << static_cast<i64>(word->bits); break;
        default: word[1].write(text, word->address); ++word;
      }
    }
    return text;
  }

 private:
  MessageParts(std::uint64_t kinds, const Word* words) : kinds_{kinds}, words_{words} {}

  template <class Part>
  static void write(Text& text, const void* part) {
    text << *static_cast<const Part*>(part);
  }

  template <class Part>
  [[gnu::always_inline]] static void put(Word*& next, const Part& part) {
    constexpr Kind kind = kind_of<Part>;
    if constexpr (kind == letters) next++->address = part;
    else if constexpr (kind == view || kind == other) next++->address = &part;
    else next++->bits = static_cast<std::uint64_t>(part);
    if constexpr (kind == other) next++->write = write<Part>;
  }

  std::uint64_t kinds_;  ///< The first part's is in the lowest bits.
  const Word* words_;
};

}  // namespace wick::detail
