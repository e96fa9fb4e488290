// JSON, for small headers. The reader builds no document: the caller asks for what it expects and skips the rest.
#pragma once

#include <wick/io/scanner.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

class JsonReader : public Scanner {
 public:
  /// Skipped values may nest this deep.
  static constexpr int max_depth = 64;

  using Scanner::Scanner;

  /// Steps through an object. After each step that is true, the caller reads or skips one value.
  class Members {
   public:
    std::string key;

    explicit Members(JsonReader& json) : json_{json} {}

    bool next() {
      if (!json_.next_item("{", "}", has_begun_, false)) return false;
      key = json_.string();
      json_.expect(":");
      return true;
    }
    bool is(std::string_view wanted) const { return key == wanted; }

   private:
    JsonReader& json_;
    bool has_begun_ = false;
  };

  /// Reads a string, as UTF-8.
  std::string string() {
    expect("\"");
    std::string text;
    for (char letter = take(); letter != '"'; letter = take()) {
      if (static_cast<unsigned char>(letter) < ' ') fail("a control character is in a string");
      if (letter == '\\') unescape(text);
      else text += letter;
    }
    return text;
  }

  /// Steps over one value of any type.
  void skip(int depth = 0) {
    if (depth == max_depth) fail("values nest more than ", max_depth, " deep");
    const char first = peek();
    if (first == '{') {
      for (Members members{*this}; members.next();) skip(depth + 1);
    } else if (first == '[') {
      for (bool has_begun = false; next_item("[", "]", has_begun, false);) skip(depth + 1);
    } else if (first == '"') {
      string();
    } else {
      // The last three are not JSON, but Python writes and reads them.
      for (const char* word : {"true", "false", "null", "NaN", "Infinity", "-Infinity"})
        if (accept(word)) return;
      if (take_any_of("0123456789+-.eE").empty()) fail("expected a value");
    }
  }

 private:
  void unescape(std::string& text) {
    const char letter = take();
    if (letter == 'u') return append_utf8(text, code_point());
    const std::size_t index = std::string_view{R"("\/bfnrt)"}.find(letter);
    if (index == std::string_view::npos) fail("an escape is unknown");
    text += "\"\\/\b\f\n\r\t"[index];
  }

  /// Reads what follows `\u`. A character beyond U+FFFF is written as two escapes, a high and a low surrogate.
  unsigned code_point() {
    const unsigned high = code_unit();
    if (high < 0xd800 || high > 0xdfff) return high;
    const unsigned low = high < 0xdc00 && take() == '\\' && take() == 'u' ? code_unit() : 0;
    if (low < 0xdc00 || low > 0xdfff) fail("a surrogate has no partner");
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
  }

  unsigned code_unit() {
    unsigned value = 0;
    for (int i = 0; i < 4; ++i) {
      const std::size_t digit = std::string_view{"0123456789abcdefABCDEF"}.find(take());
      if (digit == std::string_view::npos) fail("expected a hexadecimal digit");
      value = 16 * value + static_cast<unsigned>(digit < 16 ? digit : digit - 6);
    }
    return value;
  }

  static void append_utf8(std::string& text, unsigned code) {
    constexpr unsigned first_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(first_bits[following] | code >> (6 * following));
    while (following-- > 0) text += static_cast<char>(0x80 | (code >> (6 * following) & 0x3f));
  }
};

}  // namespace wick::detail::io
WICK_END_COMPACT
