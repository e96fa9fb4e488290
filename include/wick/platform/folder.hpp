// Listing a folder. <filesystem> would add a second to each file that loads weights.
#pragma once

#include <cerrno>

#ifndef _WIN32
#include <dirent.h>
#endif

#include <wick/core/name_map.hpp>
#include <wick/platform/names_windows.hpp>

namespace wick::detail {

/// Adds the names in a folder to `names`. False for a file, and for a folder that cannot be read.
inline bool list_folder(const std::string& path, NameMap<std::string>& names) {
#ifdef _WIN32
  const windows::WidePath pattern{(path + "/*").c_str()};
  if (path.empty() || !pattern.get()) return false;
  windows::FoundFile entry{};
  struct Search {
    windows::Handle handle;
    ~Search() {
      if (windows::is_valid(handle)) windows::find_close(handle);
    }
  } const search{windows::find_first(pattern.get(), &entry)};
  if (!windows::is_valid(search.handle)) return false;
  do names[windows::narrow(entry.name)];
  while (windows::find_next(search.handle, &entry) != 0);
  return windows::last_error() == windows::error::no_more_files;
#else
  struct Folder {
    DIR* handle;
    ~Folder() {
      if (handle) ::closedir(handle);
    }
  } const folder{::opendir(path.c_str())};
  if (!folder.handle) return false;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this handle.
  while (const dirent* entry = (errno = 0, ::readdir(folder.handle))) names[entry->d_name];
  return errno == 0;
#endif
}

}  // namespace wick::detail
