// Stepping through the text of a file's header. JSON and NumPy's Python literals share these tokens.
#pragma once

#include <wick/io/source.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

/// Borrows `source` and `text`. All but `take` skip white space first.
class Scanner {
 public:
  /// `what` is what errors call the text.
  Scanner(const Source& source, std::string_view text, const char* what = "header")
      : source_{source}, text_{text}, what_{what} {}

  template <class... Parts>
  [[noreturn, gnu::always_inline]] void fail(const Parts&... parts) const {
    fail_with(MessageParts::List<Parts...>{parts...});
  }

  /// The next character, which stays unread, or zero at the end.
  char peek() {
    position_ = std::min(text_.find_first_not_of(" \t\n\r", position_), text_.size());
    return position_ < text_.size() ? text_[position_] : '\0';
  }

  char take() {
    if (position_ == text_.size()) fail("the text ends early");
    return text_[position_++];
  }

  /// Reads `token` if it comes next.
  bool accept(std::string_view token) {
    peek();
    if (!text_.substr(position_).starts_with(token)) return false;
    position_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail("expected ", token);
  }

  /// Steps to the next item between `open` and `close`, or is false at the end. Python allows a comma after the last.
  bool next_item(const char* open, const char* close, bool& has_begun, bool is_python) {
    if (!std::exchange(has_begun, true)) return expect(open), !accept(close);
    if (!accept(",")) return expect(close), false;
    if (!is_python && peek() == close[0]) fail("JSON allows no comma before the ", close);
    return !accept(close);
  }

  void expect_end() {
    peek();
    if (position_ != text_.size()) fail("expected the end");
  }

  /// Reads as many characters as are in `set`.
  std::string_view take_any_of(std::string_view set) {
    peek();
    const std::string_view rest = text_.substr(position_);
    const std::string_view run = rest.substr(0, rest.find_first_not_of(set));
    position_ += run.size();
    return run;
  }

  /// Reads a list of integers from 0 to 2^63 - 1.
  List<i64> sizes(const char* open, const char* close, bool is_python) {
    List<i64> all;
    for (bool has_begun = false; next_item(open, close, has_begun, is_python);) {
      const std::string_view digits = take_any_of("0123456789");
      if (digits.empty()) fail("expected a size");
      for (i64& value = all.push_back(0); const char digit : digits)
        if (!append_digit(value, digit - '0')) fail("a size is too large");
      if (is_python) accept("L");  // Python 2 marked long integers.
    }
    return all;
  }

 private:
  [[noreturn]] WICK_COLD void fail_with(MessageParts parts) const {
    const std::string_view before = text_.substr(0, position_);
    source_.fail("damaged ", what_, ": ", parts, " at line ", 1 + ranges::count(before, '\n'), ", column ",
                 position_ - before.rfind('\n'));
  }

  const Source& source_;
  std::string_view text_;
  const char* what_;
  std::size_t position_ = 0;
};

}  // namespace wick::detail::io
WICK_END_COMPACT
