// The names that Windows gives for files, in UTF-8.
#pragma once

#ifdef _WIN32

#include <string>

#include <wick/platform/file_windows.hpp>

namespace wick::detail::windows {

WICK_LAZY std::string narrow(const wchar_t* name) {
  const int count = to_narrow(utf8, 0, name, -1, nullptr, 0, nullptr, nullptr);
  std::string text(static_cast<std::size_t>(count > 0 ? count - 1 : 0), '\0');
  to_narrow(utf8, 0, name, -1, text.data(), count, nullptr, nullptr);
  return text;
}

/// The absolute path of an open file once links are followed, or nothing.
WICK_LAZY std::string final_path(const OpenFile& file) {
  std::wstring wide(1 << 15, L'\0');
  const Word length = get_final_path(file.get(), wide.data(), static_cast<Word>(wide.size()), 0);
  if (length == 0 || length >= wide.size()) return {};
  const std::string marked = narrow(wide.c_str());
  return marked.starts_with(R"(\\?\UNC\)") ? '\\' + marked.substr(7) : marked.substr(4);
}

}  // namespace wick::detail::windows

#endif
