// Listing a folder. <filesystem> would add a second to each file that loads weights.
#pragma once

#include <cerrno>

#include <dirent.h>

#include <wick/core/name_map.hpp>

namespace wick::detail {

/// Adds the names in a folder to `names`, and returns zero or an `errno` value, which for a file is `ENOTDIR`.
inline int list_folder(const std::string& path, NameMap<std::string>& names) {
  struct Folder {
    DIR* handle;
    ~Folder() {
      if (handle) ::closedir(handle);
    }
  } const folder{::opendir(path.c_str())};
  if (!folder.handle) return errno;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this handle.
  while (const dirent* entry = (errno = 0, ::readdir(folder.handle))) names[entry->d_name];
  return errno;
}

}  // namespace wick::detail
