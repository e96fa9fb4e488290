// Telling what a file is from its first bytes. Names mislead: `.pt` files hold safetensors, and failed downloads hold
// web pages.
#pragma once

#include <wick/io/source.hpp>

WICK_BEGIN_COMPACT
namespace wick::detail::io {

enum class Format : std::uint8_t { safetensors, npy, zip, pickle, tar, json, text, unknown };

inline constexpr char npy_magic[] = "\x93NUMPY";

/// Throws for the files that stand in for data: an empty one, a Git LFS pointer, a web page.
inline Format format_of(const Source& source) {
  if (source.size() == 0) source.fail("the file is empty");
  const std::string bytes = source.start(1024);
  const std::string_view start = bytes;

  // Safetensors has no magic number. It starts with a length, whose low bytes can look like anybody's, so it goes
  // first. The high four are zero, as in no other format that has JSON's first letter after them.
  const std::size_t first_letter = start.find_first_not_of(" \t\r\n", 8);
  const bool has_header = start.size() > 8 && (first_letter == std::string_view::npos || start[first_letter] == '{');
  if (has_header && little_endian(start.substr(4, 4)) == 0) return Format::safetensors;

  if (start.starts_with(npy_magic)) return Format::npy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) return Format::zip;
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5) return Format::pickle;
  if (start.size() > 262 && start.substr(257, 5) == "ustar") return Format::tar;
  if (start.starts_with("version https://git-lfs"))
    source.fail("this is a Git LFS pointer and not the data; fetch that with `git lfs pull`");
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    source.fail("this is UTF-16 text; if it is the index of a sharded checkpoint, save it as UTF-8");
  if (start.substr(0, 64).find('\0') == std::string_view::npos) {
    const std::string_view text = start.substr(std::min(start.find_first_not_of(" \t\r\n\xef\xbb\xbf"), start.size()));
    if (text.starts_with('<')) source.fail("this is an HTML or XML page and not the data; download the file again");
    if (text.starts_with('{')) return Format::json;
    const auto is_ascii = [](char letter) {
      return (letter >= ' ' && letter <= '~') || (letter >= '\t' && letter <= '\r');
    };
    if (text.size() > 8 && ranges::all_of(text.substr(0, 8), is_ascii)) return Format::text;
  }
  return has_header ? Format::safetensors : Format::unknown;
}

/// Throws for a file that is not in the `wanted` format, and says what it is instead.
[[noreturn]] inline void refuse(const Source& source, Format format, std::string_view wanted) {
  const char* const descriptions[] = {
      "a safetensors checkpoint, which load_weights and Checkpoint read",
      "a lone NumPy array, which load_npy reads",
      "a zip archive, as torch.save and numpy.savez write",
      "a pickle, as old versions of torch.save write",
      "a tar archive; unpack it, or if torch.save wrote it before 2018, load it in Python and save it again",
      "JSON text",
      "text in no format that wick knows; an index is JSON, and starts with {",
      source.size() <= 8 ? "truncated: too short to hold a header" : "in no format that wick knows"};
  source.fail("expected ", wanted, ", but the file is ", descriptions[static_cast<int>(format)]);
}

}  // namespace wick::detail::io
WICK_END_COMPACT
