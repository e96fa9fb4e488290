// What saving does to the file that is there, and to its owner, links and permissions.
#include <csignal>
#include <cstdio>
#include <functional>
#include <string>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <wick/platform/file.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"

namespace {

namespace fs = std::filesystem;
using namespace wick;
using namespace wick::test;

using Save = std::function<void(const fs::path&)>;

constexpr uid_t nobody = 65534;

/// Calls `check(save, bytes, folder)` for each function that writes a file, with what it writes and an empty folder.
void for_each_writer(const std::function<void(const Save&, const std::string&, const TemporaryFolder&)>& check) {
  nn::Linear layer{8, 8};
  initialize(layer);
  const Instance instance{compile(layer, spec<float, 8>, CompileOptions{.optimize = false})};
  const Save writers[] = {[&](const fs::path& path) { save_weights(layer, path); },
                          [&](const fs::path& path) { save_weights(instance, path); },
                          [&](const fs::path& path) { save_npy(path, layer.weight); },
                          [&](const fs::path& path) { instance.program().save(path); }};
  for (const Save& save : writers) {
    CAPTURE(&save - writers);
    const TemporaryFolder folder;
    fs::permissions(folder.path(), fs::perms::all);
    save(folder.path() / "sample");
    const std::string bytes = read_file(folder.path() / "sample");
    REQUIRE(bytes.size() > 256);
    fs::remove(folder.path() / "sample");
    check(save, bytes, folder);
    for (const fs::directory_entry& entry : fs::directory_iterator{folder.path()})
      CHECK(!mentions(entry.path().filename().string(), "partial"));
  }
}

/// Root may write anything, so for its lifetime root acts as another user.
class Unprivileged {
 public:
  Unprivileged() { REQUIRE((!is_root_ || seteuid(nobody) == 0)); }
  Unprivileged(const Unprivileged&) = delete;
  Unprivileged& operator=(const Unprivileged&) = delete;
  ~Unprivileged() { CHECK((!is_root_ || seteuid(0) == 0)); }

 private:
  bool is_root_ = geteuid() == 0;
};

struct stat status_of(const fs::path& path) {
  struct stat status{};
  REQUIRE(stat(path.c_str(), &status) == 0);
  return status;
}

/// The error of a save on a disk that has room for 100 bytes in a file.
std::string error_without_room(const Save& save, const fs::path& path) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  std::string error = error_of([&] { save(path); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  return error;
}

}  // namespace

TEST_CASE("V15: a read-only file is refused and kept") {
  for_each_writer([](const Save& save, const std::string&, const TemporaryFolder& folder) {
    const Unprivileged user;
    const fs::path path = folder.write("best", "precious");
    fs::permissions(path, fs::perms::owner_read);
    CHECK_ERROR("Permission denied", save(path));
    CHECK(read_file(path) == "precious");
  });
}

TEST_CASE("V15: a file is replaced at once, and keeps its owner, permissions and extended attributes") {
  for_each_writer([](const Save& save, const std::string& bytes, const TemporaryFolder& folder) {
    const fs::path path = folder.write("model", "old");
    REQUIRE((geteuid() != 0 || chown(path.c_str(), nobody, nobody) == 0));
    REQUIRE(chmod(path.c_str(), 0640) == 0);
#ifdef __linux__
    const bool has_note = setxattr(path.c_str(), "user.note", "x", 1, 0) == 0;
#endif
    const struct stat before = status_of(path);
    CHECK_CONTAINS(error_without_room(save, path), "too large");
    CHECK(read_file(path) == "old");

    std::ifstream reader{path};
    save(path);
    CHECK((read_file(path) == bytes));
    CHECK(reader.get() == 'o');
    const struct stat after = status_of(path);
    CHECK(std::tuple{after.st_uid, after.st_gid, after.st_mode} ==
          std::tuple{before.st_uid, before.st_gid, before.st_mode});
#ifdef __linux__
    if (has_note) CHECK(getxattr(path.c_str(), "user.note", nullptr, 0) == 1);
#endif
    save(folder.path() / "new");
    CHECK(status_of(folder.path() / "new").st_mode == status_of(folder.write("by fopen", "")).st_mode);
  });
}

TEST_CASE("V15: a user who may write another's file does not take it" * doctest::skip(geteuid() != 0)) {
  for_each_writer([](const Save& save, const std::string& bytes, const TemporaryFolder& folder) {
    const fs::path path = folder.write("shared", "old");
    REQUIRE(chmod(path.c_str(), 0666) == 0);
    const Unprivileged user;
    save(path);
    CHECK((read_file(path) == bytes));
    CHECK(status_of(path).st_uid == 0);
  });
}

TEST_CASE("V15: links are followed to a file that is not there yet, and a name may be as long as any") {
  for_each_writer([](const Save& save, const std::string& bytes, const TemporaryFolder& folder) {
    const fs::path& at = folder.path();
    fs::create_directory(at / "runs");
    fs::create_symlink("runs/last", at / "latest");
    fs::create_symlink("../target", at / "runs/last");
    save(at / "latest");
    CHECK((fs::is_symlink(at / "latest") && fs::is_symlink(at / "runs/last")));
    CHECK((read_file(at / "target") == bytes));
    fs::create_symlink("loop", at / "loop");
    CHECK_ERROR("symbolic links", save(at / "loop"));

    for (const std::size_t length : {250U, 255U, 255U}) {
      save(at / std::string(length, 'n'));
      CHECK((read_file(at / std::string(length, 'n')) == bytes));
    }
    CHECK_ERROR("too long", save(at / std::string(256, 'n')));
  });
}

TEST_CASE("V41: a descriptor's file, with or without a name, and a pipe get the bytes") {
  const auto path_of = [](int descriptor) { return "/dev/fd/" + std::to_string(descriptor); };
  const auto rest_of = [](int descriptor) {
    std::string bytes(1 << 14, '\0');
    return bytes.substr(0, static_cast<std::size_t>(read(descriptor, bytes.data(), bytes.size())));
  };
  for_each_writer([&](const Save& save, const std::string& bytes, const TemporaryFolder& folder) {
    const detail::File named{std::fopen(folder.write("named", std::string(10'000, 'x')).c_str(), "r+")};
    fs::create_symlink(path_of(fileno(named.get())), folder.path() / "link");
    save(folder.path() / "link");
    CHECK((rest_of(fileno(named.get())) == bytes));

    const detail::File nameless{std::tmpfile()};
    save(path_of(fileno(nameless.get())));
    CHECK((rest_of(fileno(nameless.get())) == bytes));

    int ends[2];
    REQUIRE(pipe(ends) == 0);
    save(path_of(ends[1]));
    close(ends[1]);
    CHECK((rest_of(ends[0]) == bytes));
    close(ends[0]);
  });
}

TEST_CASE("V41: a file with a second name, or in a folder that cannot be written, is written in place") {
  for_each_writer([](const Save& save, const std::string& bytes, const TemporaryFolder& folder) {
    const Unprivileged user;
    const fs::path first = folder.write("first", "precious");
    fs::create_hard_link(first, folder.path() / "second");
#ifdef __linux__
    CHECK_CONTAINS(error_without_room(save, first), "too large");
    CHECK(read_file(first) == "precious");
#endif
    save(first);
    CHECK((read_file(folder.path() / "second") == bytes));

    const fs::path locked = folder.path() / "locked";
    fs::create_directory(locked);
    const fs::path inside = folder.write("locked/model", std::string(10'000, 'x'));
    fs::permissions(locked, fs::perms::owner_read | fs::perms::owner_exec);
    save(inside);
    CHECK((read_file(inside) == bytes));
    CHECK_ERROR("Permission denied", save(locked / "new"));
    fs::permissions(locked, fs::perms::owner_all);
  });
}

TEST_CASE("V41: an open checkpoint refuses to read a file that has been written in place") {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "first";
  nn::Linear layer{2, 2};
  initialize(layer);
  save_weights(layer, path);
  fs::create_hard_link(path, folder.path() / "second");
  // File times are coarse.
  fs::last_write_time(path, fs::last_write_time(path) - std::chrono::seconds{10});
  const Checkpoint file = Checkpoint::open(path);
  save_weights(layer, path);
  CHECK_ERROR("written after it was opened", file["weight"]);
}
