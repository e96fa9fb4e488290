// Turning the bytes of tokens into whole characters.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace chat {

/// Holds back the start of a character until its end comes. Bytes that are not UTF-8 become U+FFFD.
class Utf8Stream {
 public:
  std::string add(std::string_view bytes) {
    std::string text;
    for (const char each : bytes) {
      if (!held_.empty() && !continues(static_cast<unsigned char>(each))) text += finish();
      held_ += each;
      const int lead = first();
      const std::size_t length = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
      if (lead >= 0x80 && (lead < 0xc2 || lead > 0xf4)) text += finish();
      if (held_.size() == length) text += std::exchange(held_, {});
    }
    return text;
  }

  /// Gives up on a character that has not ended.
  std::string finish() { return std::exchange(held_, {}).empty() ? "" : "\xef\xbf\xbd"; }

 private:
  int first() const { return static_cast<unsigned char>(held_[0]); }

  /// The limits on a second byte exclude overlong forms, surrogates and what is above U+10FFFF.
  bool continues(int byte) const {
    const int lead = held_.size() == 1 ? first() : 0;
    const int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    const int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    return byte >= lowest && byte <= highest;
  }

  std::string held_;
};

}  // namespace chat
