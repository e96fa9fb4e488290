// JSON, for small headers. The reader builds no document: the caller asks for what it expects and skips the rest.
#pragma once

#include <string>

#include <wick/io/scanner.hpp>

namespace wick::detail::io {

class JsonReader : public Scanner {
 public:
  /// Skipped values may nest this deep.
  static constexpr int max_depth = 64;

  using Scanner::Scanner;

  /// Calls `read_value(key)` for each member of an object.
  template <class Function>
  void object(const Function& read_value) {
    sequence("{", "}", [&] {
      const std::string key = string();
      expect(":");
      read_value(key);
    });
  }

  /// Calls `read_value()` for each item of an array.
  template <class Function>
  void array(const Function& read_value) {
    sequence("[", "]", read_value);
  }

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
    switch (peek()) {
      case '{': object([&](const std::string&) { skip(depth + 1); }); break;
      case '[': array([&] { skip(depth + 1); }); break;
      case '"': string(); break;
      default:
        // The last three are not JSON, but Python writes and reads them.
        for (const std::string_view word : {"true", "false", "null", "NaN", "Infinity", "-Infinity"})
          if (accept(word)) return;
        if (take_any_of("0123456789+-.eE").empty()) fail("expected a value");
    }
  }

 private:
  template <class Function>
  void sequence(std::string_view open, std::string_view close, const Function& read_item) {
    expect(open);
    if (accept(close)) return;
    read_item();
    while (accept(",")) {
      if (peek() == close[0]) fail("JSON allows no comma before the ", close);
      read_item();
    }
    expect(close);
  }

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
