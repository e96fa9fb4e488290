// The fuzz target for the readers of exported models.
#pragma once

#include <wick/import/imported.hpp>

#include "fuzz/readers.hpp"

namespace wick::test::fuzz {

/// A fuzzer cannot lengthen an entry of a zip archive, so it may also give the entries in a row, each as this, its
/// name, a line feed and its bytes.
inline constexpr std::string_view entry_mark = "@ENTRY@";

inline std::string zip_of_entries(std::string_view text) {
  const auto number = [](std::size_t value, std::size_t width) {
    return std::string{reinterpret_cast<const char*>(&value), width};
  };
  std::string archive;
  std::string directory;
  while (text.starts_with(entry_mark)) {
    text.remove_prefix(entry_mark.size());
    const std::string_view entry = text.substr(0, text.find(entry_mark));
    const std::string name{entry.substr(0, entry.find('\n'))};
    const std::string_view bytes = entry.substr(std::min(entry.size(), name.size() + 1));
    const std::string sizes = number(bytes.size(), 4) + number(bytes.size(), 4) + number(name.size(), 4);
    directory += "PK\1\2" + std::string(16, '\0') + sizes + std::string(10, '\0') + number(archive.size(), 4) + name;
    archive += "PK\3\4" + std::string(14, '\0') + sizes + name + std::string{bytes};
    text.remove_prefix(entry.size());
  }
  return archive + directory + "PK\5\6" + std::string(8, '\0') + number(directory.size(), 4) +
         number(archive.size(), 4) + number(0, 2);
}

inline bool import_model(std::string_view bytes) {
  try {
    const std::string file =
        bytes.starts_with(entry_mark) ? zip_of_entries(bytes) : with_zip_checksums(std::string{bytes});
    return !detail::importer::import_bytes(file).describe().empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace wick::test::fuzz
