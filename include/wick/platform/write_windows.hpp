// Writing a file on Windows, by the rules of write_posix.hpp.
//
// A function that returns a `Word` gives zero or a Windows error code.
#pragma once

#ifdef _WIN32

#include <wick/core/list.hpp>
#include <wick/platform/names_windows.hpp>
#include <wick/platform/path.hpp>

namespace wick::detail::windows {

using Parts = List<std::string_view>;

inline Word error_if(bool has_failed) { return has_failed ? last_error() : 0; }

/// Also waits until the disk has them.
WICK_LAZY Word write_parts(const OpenFile& file, const Parts& parts) {
  for (std::string_view rest : parts) {
    for (Word count = 0; !rest.empty(); rest.remove_prefix(count)) {
      const auto wanted = static_cast<Word>(rest.substr(0, largest_step).size());
      if (write_bytes(file.get(), rest.data(), wanted, &count, nullptr) == 0) return last_error();
      if (count == 0) return error::disk_full;
    }
  }
  return error_if(file.is_on_disk() && flush_file(file.get()) == 0);
}

/// The access control list as a security descriptor, or nothing on a file system that has none.
WICK_LAZY std::string security_of(const OpenFile& file) {
  constexpr Word access_list = 4;
  Word size = 0;
  get_security(file.get(), access_list, nullptr, 0, &size);
  std::string bytes(size, '\0');
  return size != 0 && get_security(file.get(), access_list, bytes.data(), size, &size) != 0 ? bytes : std::string{};
}

/// Gives an open file the name `path` in one step, in place of any file that has it.
WICK_LAZY Word rename_over(const OpenFile& file, const std::string& path) {
  const WidePath target{path.c_str()};
  if (!target.get()) return last_error();
  const std::wstring_view name = target.get();
  /// FILE_RENAME_INFO
  struct Request {
    Word flags;
    Handle folder;
    Word name_bytes;
    wchar_t name[1];
  };
  constexpr Word replaces = 1;
  constexpr Word even_if_open = 2;
  Request request{replaces | even_if_open, nullptr, static_cast<Word>(name.size() * sizeof(wchar_t)), {}};
  std::string bytes(sizeof request + request.name_bytes, '\0');
  std::memcpy(&bytes[offsetof(Request, name)], name.data(), request.name_bytes);
  const auto ask = [&](int kind) {
    std::memcpy(bytes.data(), &request, offsetof(Request, name));
    return set_information(file.get(), kind, bytes.data(), static_cast<Word>(bytes.size())) != 0;
  };
  // Only NTFS since Windows 10 knows the newer request, which can replace a file that someone has open.
  constexpr int newer = 22;
  constexpr int older = 3;
  if (ask(newer)) return 0;
  request.flags = replaces;
  if (ask(older)) return 0;
  // The old file could be written, so this is how Windows says that it is open.
  return last_error() == error::denied ? Word{error::in_use} : last_error();
}

/// Writes a new file beside `path`, and renames it once the disk has all of it. `denied` means that the folder takes no
/// new file.
WICK_LAZY Word replace_file(const std::string& path, std::string security, const Parts& parts) {
  constexpr std::size_t longest_stem = 230;  // A name has at most 255 letters.
  const std::string_view folder = folder_of(path);
  const std::string stem = path.size() - folder.size() <= longest_stem ? path : std::string{folder};
  for (int attempt = 0;; ++attempt) {
    const WidePath partial{(stem + ".partial" + std::to_string(attempt)).c_str()};
    const OpenFile file{partial, may::write | may::remove, Opening::fresh,
                        security.empty() ? nullptr : security.data()};
    if (!file && (last_error() == error::exists || last_error() == error::is_folder)) continue;
    if (!file) return last_error();

    // Also when memory runs out.
    struct Unfinished {
      const wchar_t* path;
      ~Unfinished() {
        if (path) delete_file(path);
      }
    } unfinished{partial.get()};
    if (const Word failure = write_parts(file, parts); failure != 0) return failure;
    if (const Word failure = rename_over(file, path); failure != 0) return failure;
    unfinished.path = nullptr;
    return error_if(flush_file(file.get()) == 0);
  }
}

WICK_LAZY Word write_file(const std::string& path, const Parts& parts) {
  const WidePath wide{path.c_str()};
  OpenFile old{wide, may::write | may::read_security};
  if (!old) return last_error() == error::no_file ? replace_file(path, {}, parts) : last_error();
  if (!old.is_on_disk()) return write_parts(old, parts);

  if (old.information().links <= 1) {
    const std::string name = final_path(old);
    std::string security = security_of(old);
    old.close();
    const Word failure = replace_file(name.empty() ? path : name, std::move(security), parts);
    if (failure != error::denied) return failure;
  }
  const OpenFile file{wide, may::write};
  return file && set_end_of_file(file.get()) != 0 ? write_parts(file, parts) : last_error();
}

}  // namespace wick::detail::windows

#endif
