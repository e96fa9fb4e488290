// Writing a file on POSIX. A new file is renamed over the old one, so that a failure leaves that whole, unless anyone
// could tell the new one apart by more than its contents. Then the old one is written in place.
//
// A function that returns an `int` gives zero or an `errno` value.
#pragma once

#if defined(__unix__) || defined(__APPLE__)

#include <cerrno>
#include <cstdio>
#include <optional>
#include <string>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <wick/core/list.hpp>
#include <wick/core/ranges.hpp>
#include <wick/platform/path.hpp>

namespace wick::detail::posix {

using Parts = List<std::string_view>;
using FileStatus = struct ::stat;

inline int error_if(bool has_failed) { return has_failed ? errno : 0; }

/// An open file that closes itself.
class Descriptor {
 public:
  Descriptor(const std::string& path, int flags, mode_t mode = 0) {
    do number_ = ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode);
    while (number_ < 0 && errno == EINTR);
    error_ = error_if(number_ < 0);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int number() const { return number_; }
  /// Why it did not open.
  int error() const { return error_; }

  /// Waits until the disk has what was written. A pipe, a device and some file systems have no such thing to wait for.
  int synchronize() const {
    return error_if(::fsync(number_) != 0 && errno != EINVAL && errno != ENOTSUP && errno != EROFS);
  }

  int write(const Parts& parts) const {
    constexpr std::size_t largest_step = 1 << 30;  // macOS refuses more than an int can count.
    for (std::string_view rest : parts) {
      while (!rest.empty()) {
        const ssize_t count = ::write(number_, rest.data(), std::min(rest.size(), largest_step));
        if (count > 0) rest.remove_prefix(static_cast<std::size_t>(count));
        else if (count == 0) return EIO;
        else if (errno != EINTR) return errno;
      }
    }
    return synchronize();
  }

 private:
  int number_ = -1;
  int error_ = 0;
};

/// Removes a file unless `path` was cleared, also when memory runs out.
struct Unfinished {
  const char* path;

  ~Unfinished() {
    if (path) ::unlink(path);
  }
};

/// The name at the end of the links that start at `path`, whether or not it exists. There is none if one of them is in
/// /proc, as `/dev/fd/3` and `/dev/stdout` are on Linux: it stands for an open file, whatever name that has.
WICK_LAZY std::optional<std::string> follow_links(std::string path) {
  constexpr int max_links = 40;
  FileStatus proc{};
  const bool has_proc = ::lstat("/proc/self", &proc) == 0;
  for (int count = 0; count <= max_links; ++count) {
    FileStatus link{};
    if (::lstat(path.c_str(), &link) != 0 || !S_ISLNK(link.st_mode)) return path;
    std::string target(4096, '\0');
    const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
    if (length <= 0 || (has_proc && link.st_dev == proc.st_dev)) break;
    target.resize(static_cast<std::size_t>(length));
    path = target.starts_with('/') ? target : std::string{folder_of(path)} + target;
  }
  return std::nullopt;
}

#ifdef __linux__

/// What `read(buffer, size)` gives. No extended attribute is longer than this, and no list of their names.
template <class Read>
std::optional<std::string> attribute_text(const Read& read) {
  std::string text(1 << 16, '\0');
  const ssize_t length = read(text.data(), text.size());
  if (length < 0) return std::nullopt;
  return text.substr(0, static_cast<std::size_t>(length));
}

/// Extended attributes hold access control lists and security labels.
WICK_LAZY int copy_extended_attributes(int from, int to) {
  // A new file inherits the folder's default list, which the old one may not have.
  ::fremovexattr(to, "system.posix_acl_access");
  const auto names = attribute_text([&](char* text, std::size_t size) { return ::flistxattr(from, text, size); });
  if (!names) return error_if(errno != ENOTSUP);
  for (std::size_t start = 0; start < names->size(); start = names->find('\0', start) + 1) {
    const char* name = names->c_str() + start;
    const auto value_in = [name](int file) {
      return attribute_text([&](char* text, std::size_t size) { return ::fgetxattr(file, name, text, size); });
    };
    const std::optional<std::string> value = value_in(from);
    if (!value || (value != value_in(to) && ::fsetxattr(to, name, value->data(), value->size(), 0) != 0)) return errno;
  }
  return 0;
}

/// Fails, and leaves the file as it was, if it has no room to hold `parts`.
WICK_LAZY int check_room(int file, off_t old_size, const Parts& parts) {
  off_t size = 0;
  for (const std::string_view part : parts) size += static_cast<off_t>(part.size());
  const int error = size > old_size ? ::posix_fallocate(file, old_size, size - old_size) : 0;
  if (error != ENOSPC && error != EDQUOT && error != EFBIG) return 0;
  return ::ftruncate(file, old_size) == 0 ? error : errno;
}

#else

WICK_LAZY int copy_extended_attributes(int /*from*/, int /*to*/) { return 0; }
WICK_LAZY int check_room(int /*file*/, off_t /*old_size*/, const Parts& /*parts*/) { return 0; }

#endif

/// Gives `to` the owner, the group and the permissions of `from`.
WICK_LAZY int copy_access(int from, int to) {
  FileStatus wanted{};
  FileStatus present{};
  if (::fstat(from, &wanted) != 0 || ::fstat(to, &present) != 0) return errno;
  const bool has_owner = present.st_uid == wanted.st_uid && present.st_gid == wanted.st_gid;
  if (!has_owner && ::fchown(to, wanted.st_uid, wanted.st_gid) != 0) return errno;
  if (const int error = copy_extended_attributes(from, to); error != 0) return error;
  return error_if(::fchmod(to, wanted.st_mode & 07777) != 0);
}

/// Writes a new file beside `path`, like `old` unless that is null, and renames it once the disk has all of it.
WICK_LAZY int replace_file(const std::string& path, const Descriptor* old, const Parts& parts) {
  const std::string folder{folder_of(path)};
  const std::string parent_path = folder + '.';  // Nothing may run out of memory after the rename.
  std::string stem = path;
  for (int attempt = 0;; ++attempt) {
    const std::string partial = stem + ".partial" + std::to_string(attempt);
    // Two writers never share a file, and nobody opens it who may not open the old one.
    const Descriptor file{partial, O_WRONLY | O_CREAT | O_EXCL, static_cast<mode_t>(old ? 0600 : 0666)};
    if (file.error() == EEXIST) continue;
    if (file.error() == ENAMETOOLONG && std::exchange(stem, folder) != folder) continue;
    if (file.error() != 0) return file.error();

    Unfinished unfinished{partial.c_str()};
    int error = old ? copy_access(old->number(), file.number()) : 0;
    if (error == 0) error = file.write(parts);
    if (error == 0) error = error_if(std::rename(partial.c_str(), path.c_str()) != 0);
    if (error != 0) return error;
    unfinished.path = nullptr;
    // The new name is in the folder, which can be synced only by those who may read it.
    const Descriptor parent{parent_path, O_RDONLY};
    return parent.error() == 0 ? parent.synchronize() : 0;
  }
}

/// Whether `replace_file` was not allowed, by the folder, the file's owner or a mount, as opposed to having broken
/// down.
WICK_LAZY bool is_refusal(int error) {
  constexpr int refusals[] = {EACCES, EPERM, EROFS, EBUSY, EXDEV, ENOENT, ENOTSUP, EINVAL};
  return ranges::find(refusals, error) != std::end(refusals);
}

WICK_LAZY int write_file(const std::string& path, const Parts& parts) {
  // This is refused where `fopen` is, and changes nothing.
  const Descriptor old{path, O_WRONLY};
  const std::optional<std::string> name = follow_links(path);
  if (old.error() == ENOENT && name) return replace_file(*name, nullptr, parts);
  if (old.error() != 0) return old.error();

  FileStatus status{};
  if (::fstat(old.number(), &status) != 0) return errno;
  if (!S_ISREG(status.st_mode)) return old.write(parts);
  // A file that has just lost its name to another writer has no links, and is no reason to write in place.
  if (name && status.st_nlink <= 1) {
    if (const int error = replace_file(*name, &old, parts); !is_refusal(error)) return error;
  }
  if (const int error = check_room(old.number(), static_cast<off_t>(status.st_size), parts); error != 0) return error;
  // Emptied first, a file whose writing is cut short is seen to be truncated, and is never half old and half new.
  return ::ftruncate(old.number(), 0) == 0 ? old.write(parts) : errno;
}

}  // namespace wick::detail::posix

#endif
