// `File` on Windows. The C library's files would read paths in the local code page, count in 32 bits, and keep others
// from replacing them.
#pragma once

#ifdef _WIN32

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <wick/platform/windows.hpp>

namespace wick::detail::windows {

namespace error {
enum : Word {
  no_file = 2,
  no_path = 3,
  denied = 5,
  no_memory = 8,
  no_more_files = 18,
  read_only = 19,
  in_use = 32,
  locked = 33,
  end_of_file = 38,
  exists = 80,
  disk_full = 112,
  bad_name = 123,
  cannot_seek = 132,
  long_name = 206,
  is_folder = 336,
  not_unicode = 1113,
};
}

/// In the words of POSIX where it has some, so that a message is the same on every system.
WICK_COLD inline const char* describe_error(Word code) {
  switch (code) {
    case error::no_file:
    case error::no_path: return "No such file or directory";
    case error::denied: return "Permission denied";
    case error::no_memory: return "Cannot allocate memory";
    case error::read_only: return "Read-only file system";
    case error::in_use:
    case error::locked: return "The file is in use";
    case error::disk_full: return "No space left on device";
    case error::bad_name: return "Invalid file name";
    case error::cannot_seek: return "Illegal seek";
    case error::long_name: return "File name too long";
    case error::is_folder: return "Is a directory";
    case error::not_unicode: return "The path is not UTF-8";
    default: break;
  }
  static thread_local constinit char text[32]{};
  static_cast<void>(std::snprintf(text, sizeof text, "Windows error %lu", code));
  return text;
}

inline constexpr unsigned utf8 = 65001;
/// A read or write counts its bytes in a `Word`.
inline constexpr std::size_t largest_step = 1 << 30;

/// A UTF-8 path as Windows takes it: in UTF-16, absolute, and marked with `\\?\` if it is too long to go without.
class WidePath {
 public:
  explicit WidePath(const char* path) {
    constexpr Word strictly = 8;
    if (*path == '\0') set_last_error(error::no_path);
    const int count = *path == '\0' ? 0 : to_wide(utf8, strictly, path, -1, nullptr, 0);
    if (count == 0 || !allocate(given_, static_cast<std::size_t>(count))) return;
    to_wide(utf8, strictly, path, -1, given_, count);

    constexpr std::size_t mark_room = 6;
    const Word room = get_full_path(given_, 0, nullptr, nullptr);
    if (room == 0 || !allocate(full_, mark_room + room)) return;
    wchar_t* const full = full_ + mark_room;
    const Word length = get_full_path(given_, room, full, nullptr);
    if (length == 0 || length >= room) return;

    constexpr Word longest_plain = 259;
    const bool is_remote = full[0] == L'\\';
    if (length <= longest_plain || (is_remote && (full[2] == L'?' || full[2] == L'.'))) text_ = full;
    else if (is_remote) text_ = static_cast<wchar_t*>(std::memcpy(full - 6, LR"(\\?\UNC)", 7 * sizeof(wchar_t)));
    else text_ = static_cast<wchar_t*>(std::memcpy(full - 4, LR"(\\?\)", 4 * sizeof(wchar_t)));
  }
  WidePath(const WidePath&) = delete;
  WidePath& operator=(const WidePath&) = delete;
  ~WidePath() {
    const Word cause = last_error();
    std::free(given_);
    std::free(full_);
    set_last_error(cause);
  }

  /// Null after a failure, whose cause is the last error.
  const wchar_t* get() const { return text_; }

 private:
  /// From where `fopen` takes its memory, since a runtime without a heap has no `new`.
  static bool allocate(wchar_t*& text, std::size_t count) {
    text = static_cast<wchar_t*>(std::malloc(count * sizeof(wchar_t)));
    if (!text) set_last_error(error::no_memory);
    return text != nullptr;
  }

  wchar_t* given_ = nullptr;
  wchar_t* full_ = nullptr;
  const wchar_t* text_ = nullptr;
};

namespace may {
enum : Word { ask = 0, remove = 0x10000, read_security = 0x20000, write = 0x40000000, read = 0x80000000 };
}
enum class Opening : Word { fresh = 1, existing = 3 };

/// An open file, folder or device that closes itself. Others may read, write and replace it meanwhile, as on POSIX.
class OpenFile {
 public:
  OpenFile(const WidePath& path, Word access, Opening opening = Opening::existing, void* security = nullptr) {
    constexpr Word share_all = 7;
    constexpr Word folders_too = 0x02000000;
    if (!path.get()) return;
    SecurityAttributes attributes{.descriptor = security};
    Handle handle = create_file(path.get(), access, share_all, &attributes, static_cast<Word>(opening),
                                access == may::ask ? folders_too : 0, nullptr);
    if (is_valid(handle)) handle_ = handle;
    else if (access != may::ask && last_error() == error::denied)
      set_last_error(OpenFile{path, may::ask}.is_folder() ? error::is_folder : error::denied);
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(); }

  Handle get() const { return handle_; }
  explicit operator bool() const { return handle_ != nullptr; }
  void close() {
    if (handle_) close_handle(handle_);
    handle_ = nullptr;
  }

  /// Zeros where they are not known.
  FileInformation information() const {
    FileInformation found{};
    return handle_ && get_information(handle_, &found) != 0 ? found : FileInformation{};
  }
  bool is_folder() const { return (information().attributes & 0x10) != 0; }
  /// False for a pipe or a device.
  bool is_on_disk() const { return get_file_type(handle_) == 1; }

 private:
  Handle handle_ = nullptr;
};

}  // namespace wick::detail::windows

namespace wick::detail {

using windows::describe_error;
inline const char* system_error() { return describe_error(windows::last_error()); }

/// See file.hpp for what each member does.
class File {
 public:
  File() : File{""} {}
  explicit File(const char* path) : file_{windows::WidePath{path}, windows::may::read} {
    if (!file_ || file_.is_on_disk()) return;
    file_.close();
    windows::set_last_error(windows::error::cannot_seek);
  }

  explicit operator bool() const { return static_cast<bool>(file_); }

  std::int64_t size() const {
    windows::FileInformation found{};
    if (windows::get_information(file_.get(), &found) == 0) return -1;
    return static_cast<std::int64_t>(std::uint64_t{found.size_high} << 32 | found.size_low);
  }

  std::int64_t read(std::size_t offset, std::size_t count, void* into) const {
    std::size_t done = 0;
    while (done < count) {
      const auto wanted =
          static_cast<windows::Word>(count - done < windows::largest_step ? count - done : windows::largest_step);
      windows::Overlapped place{.offset = offset + done};
      windows::Word step = 0;
      if (windows::read_bytes(file_.get(), static_cast<char*>(into) + done, wanted, &step, &place) == 0 &&
          windows::last_error() != windows::error::end_of_file)
        return -1;
      if (step == 0) break;
      done += step;
    }
    return static_cast<std::int64_t>(done);
  }

  std::int64_t read_shared(std::size_t offset, std::size_t count, void* into) const {
    return read(offset, count, into);
  }

  std::uint64_t time_of_writing() const {
    const windows::FileInformation found = file_.information();
    return (std::uint64_t{found.written[1]} << 32 | found.written[0]) * 100;
  }

 private:
  windows::OpenFile file_;
};

}  // namespace wick::detail

#endif
